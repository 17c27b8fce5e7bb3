import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from hubslice.measure.process_tree import ProcessTree
from hubslice.measure.shared_pages import SharedPages
from tests.support.server_ext.servers import eventually

MIB = 2**20
PRELUDE = """
import os, time
def checkpoint(): print(os.getpid(), flush=True); os.read(0, 1)
def burn():
    while time.process_time() < 0.2: pass
"""


@contextmanager
def script(code):
    """Yield the script's tree, and a function that runs it to its next checkpoint.

    The tree's clock stands still, so only its first reading may walk the page tables.
    """
    command = [sys.executable, "-S", "-c", PRELUDE + code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as it:

        def advance():
            it.stdin.write(b"\n")
            return int(it.stdout.readline())

        it.stdout.readline()
        try:
            yield ProcessTree(psutil.Process(it.pid), SharedPages(clock=lambda: 0)), advance
        finally:
            it.kill()  # The others end when their input closes.


def seconds(tree):
    tree.refresh()
    return tree.cpu_seconds()


def memory(tree):
    tree.refresh()
    return tree.memory_used()


def test_between_walks_memory_follows_growth_and_workers_that_come_and_go(monkeypatch):
    code = """
import signal
def fork():
    if not (pid := os.fork()): time.sleep(20); os._exit(0)
    return pid
def end(workers):
    for pid in workers: os.kill(pid, signal.SIGKILL); os.waitpid(pid, 0)
if os.fork(): os.wait(); os._exit(0)
data = b"x" * (100 * 2**20)
workers = [fork() for _ in range(3)]; checkpoint()
end(workers); checkpoint()
more = b"x" * (100 * 2**20); checkpoint()
workers = [fork() for _ in range(3)]; checkpoint()
end(workers); print(os.getpid(), flush=True)
"""
    with script(code) as (tree, advance):
        readings = [memory(tree)]
        monkeypatch.setattr(psutil.Process, "memory_full_info", lambda _: pytest.fail("walked"))
        for _ in range(3):
            kernel = advance()
            readings.append(memory(tree))
            assert kernel in tree.branches
        advance()
        assert readings == pytest.approx([n * MIB for n in (110, 110, 210, 210)], abs=15 * MIB)


def test_memory_shared_by_forked_workers_counts_once():
    code = """
data = b"x" * (100 * 2**20)
for _ in range(3):
    if not os.fork(): os.read(0, 1); os._exit(0)
checkpoint()
"""
    with script(code) as (tree, _):
        assert 100 * MIB < memory(tree) < 130 * MIB


def test_a_child_that_came_and_went_between_readings_is_counted():
    code = """
checkpoint()
if not os.fork(): burn(); os._exit(0)
os.wait()
checkpoint()
"""
    with script(code) as (tree, advance):
        before = seconds(tree)
        advance()
        assert 0.15 < seconds(tree) - before < 0.3


def test_an_orphan_is_followed_and_its_time_outlives_it():
    code = """
wake, parent_gone = os.pipe()
if not os.fork():
    if not os.fork():
        os.read(wake, 1); burn(); checkpoint(); print(os.getpid(), flush=True); os._exit(0)
    checkpoint(); os._exit(0)
os.wait(); os.write(parent_gone, b"!"); time.sleep(60)
"""
    with script(code) as (tree, advance):
        before = seconds(tree)
        orphan = psutil.Process(advance())
        with_orphan = seconds(tree)
        assert with_orphan - before > 0.15
        advance()
        eventually(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)
        assert seconds(tree) >= with_orphan - 1e-9
