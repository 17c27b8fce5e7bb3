"""Real processes, in the orders and environments that containers and local hubs give them."""

import os
import subprocess
import sys

import psutil
import pytest

from hubslice.measure import ownership
from hubslice.measure.ownership import made_for

ANN = {"JUPYTERHUB_API_URL": "http://hub/hub/api", "JUPYTERHUB_SERVICE_PREFIX": "/user/ann/"}
BOB = ANN | {"JUPYTERHUB_SERVICE_PREFIX": "/user/bob/"}


@pytest.fixture
def start():
    started = []

    def start(environment):
        command = [sys.executable, "-S", "-c", "print(flush=True); input()"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=environment, **pipes))
        started[-1].stdout.readline()
        return psutil.Process(started[-1].pid)

    yield start
    for process in started:
        process.communicate(b"\n")


def pids(*processes):
    return {process.pid for process in processes}


def test_a_pod_is_its_own_despite_daemons_and_exec_sessions(start):
    init, daemon, server, session = (start(ANN) for _ in range(4))
    assert made_for(server, pids(init, daemon, server, session))


@pytest.mark.parametrize("founders", [{}, BOB], ids=["a local hub", "a hub inside a notebook"])
def test_a_local_process_shares_its_founders_cgroup(start, founders):
    founder, server = start(founders), start(ANN)
    assert not made_for(server, pids(founder, server))


def test_a_server_that_founded_its_cgroup_owns_it(start):
    server, later = start({}), start({})
    assert made_for(server, pids(server, later))


def test_a_terminals_cgroup_is_not_the_servers(start):
    server = start({})
    assert not made_for(server, {os.getpid(), server.pid})


@pytest.mark.parametrize("environment", [{}, ANN], ids=["no hub", "an init that runs as root"])
def test_without_marks_a_container_must_hold_only_the_servers_family(
    start, monkeypatch, environment
):
    def marks(process, read=ownership._marks):
        if process.pid == os.getpid():
            raise psutil.AccessDenied
        return read(process)

    monkeypatch.setattr(ownership, "CONTAINER_INIT", os.getpid())
    monkeypatch.setattr(ownership, "_marks", marks)
    stranger, server = start({}), start(environment)
    assert made_for(server, {os.getpid(), server.pid})
    assert not made_for(server, {os.getpid(), server.pid, stranger.pid})
