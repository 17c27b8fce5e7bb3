import os
import subprocess
import sys

import psutil
import pytest

from hubslice_cli.local.errors import LocalClusterError
from hubslice_cli.local.process import Process
from tests.support.local_cluster import alive, eventually

# An orphan in a session of its own: neither its parent nor its process group leads to it.
DAEMON = "(setsid sleep 600 & echo $! > daemon.tmp; mv daemon.tmp daemon)"


def shell(script, tmp_path):
    log_path = tmp_path / "log"
    return Process("Job", ["sh", "-c", script], cwd=tmp_path, env=os.environ, log_path=log_path)


def daemon_in(tmp_path):
    eventually((tmp_path / "daemon").exists)
    return psutil.Process(int((tmp_path / "daemon").read_text()))


def test_stop_asks_first_and_ends_daemons_too(tmp_path):
    process = shell(f"trap 'exit 7' TERM; {DAEMON}; sleep 600 & wait", tmp_path)
    daemon = daemon_in(tmp_path)
    process.stop(grace=30)
    assert process.wait() == 7
    assert not alive([daemon])


def test_a_process_that_ignores_sigterm_is_killed(tmp_path):
    process = shell("trap '' TERM; echo $$; sleep 600", tmp_path)
    process.wait_until(process.output)
    assert process.pid == int(process.output())
    process.stop(grace=0.1)
    assert process.wait() == 137


def test_nothing_outlives_an_owner_that_is_killed(tmp_path):
    script = f"""
import os, pathlib, time
from hubslice_cli.local.process import Process
command = ["sh", "-c", "{DAEMON}; sleep 600"]
kept = Process("Job", command, cwd=".", env=os.environ, log_path=pathlib.Path("log"))
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as owner:
        try:
            family = [daemon_in(tmp_path), *psutil.Process(owner.pid).children(recursive=True)]
        finally:
            owner.kill()
    eventually(lambda: not alive(family))


def test_an_early_exit_quotes_this_runs_log(tmp_path):
    (tmp_path / "log").write_text("an older run\n")
    process = shell("echo no such setting; exit 3", tmp_path)
    with pytest.raises(LocalClusterError, match=r"Job exited with code 3.*:\nno such setting$"):
        process.wait_until(lambda: False)
    process.stop()
