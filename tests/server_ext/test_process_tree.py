import subprocess
import sys
from contextlib import contextmanager

import psutil

from hubslice.usage.process_tree import ProcessTree
from tests.server_ext.servers import eventually

MIB = 2**20
PRELUDE = """
import os, time
def checkpoint(): print(os.getpid(), flush=True); os.read(0, 1)
def burn():
    while time.process_time() < 0.2: pass
"""


@contextmanager
def script(code):
    """Yield the script's tree, and a function that runs it to its next checkpoint."""
    command = [sys.executable, "-S", "-c", PRELUDE + code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as it:

        def advance():
            it.stdin.write(b"\n")
            return int(it.stdout.readline())

        it.stdout.readline()
        try:
            yield ProcessTree(psutil.Process(it.pid)), advance
        finally:
            it.kill()  # The others end when their input closes.


def test_memory_shared_by_forked_workers_counts_once():
    code = """
data = b"x" * (100 * 2**20)
for _ in range(3):
    if not os.fork(): os.read(0, 1); os._exit(0)
checkpoint()
"""
    with script(code) as (tree, _):
        tree.cpu_seconds()
        assert 100 * MIB < tree.memory_used() < 130 * MIB


def test_a_child_that_came_and_went_between_readings_is_counted():
    code = """
checkpoint()
if not os.fork(): burn(); os._exit(0)
os.wait()
checkpoint()
"""
    with script(code) as (tree, advance):
        before = tree.cpu_seconds()
        advance()
        assert 0.15 < tree.cpu_seconds() - before < 0.3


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
        before = tree.cpu_seconds()
        orphan = psutil.Process(advance())
        with_orphan = tree.cpu_seconds()
        assert with_orphan - before > 0.15
        advance()
        eventually(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)
        assert tree.cpu_seconds() >= with_orphan - 1e-9
