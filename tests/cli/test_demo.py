import json
import signal
import socket
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest
from typer.testing import CliRunner

from hubslice_cli import main
from hubslice_cli.demo.directory import claimed
from hubslice_cli.local.kube_api import KubeApi
from hubslice_cli.local.ports import free_port
from tests.support.local_cluster import Namespace, alive, eventually, listening_addresses, those

HUBSLICE = Path(sysconfig.get_path("scripts")) / "hubslice"


class Demo:
    def __init__(self, directory, port):
        self.ready_file = directory / "demo.json"
        command = [HUBSLICE, "demo", "--dir", directory, "--port", str(port)]
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # The tests themselves may run under nohup, which the demo would respect.
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        )

    def read_until(self, text):
        output = ""
        while text not in output:
            line = self.process.stdout.readline()
            assert line, output
            output += line
        return output

    def wait_until_ready(self):
        self.welcome = self.read_until("Ctrl-C")
        eventually(self.ready_file.exists)
        self.access = json.loads(self.ready_file.read_text())

    def request(self, method, path, **options):
        headers = {"Authorization": f"token {self.access['admin_token']}"}
        url = self.access["url"] + path
        answer = httpx.request(method, url, headers=headers, timeout=60, trust_env=False, **options)
        return answer.raise_for_status()

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def assert_stops_cleanly_on(self, number):
        family = self.family()
        self.process.send_signal(number)
        output, _ = self.process.communicate(timeout=60)
        assert self.process.returncode == 0, output
        assert "Traceback" not in output
        eventually(lambda: not alive(family), timeout=2)
        assert not self.ready_file.exists()


@pytest.fixture
def start_demo(tmp_path):
    # Deeper than a unix socket's path may be, and with spaces.
    directory, port, demos = tmp_path / ("deep " * 25) / "my demo", free_port(), []

    def start():
        demos.append(Demo(directory, port))
        return demos[-1]

    yield start
    for demo in demos:
        with demo.process:
            demo.process.kill()


@pytest.mark.cluster
def test_a_run_after_a_killed_one_keeps_notebooks_and_forgets_servers(start_demo):
    first = start_demo()
    first.wait_until_ready()
    assert first.access.keys() == {"url", "kubeconfig", "password", "admin_token"}
    assert first.ready_file.stat().st_mode & 0o777 == 0o600
    assert first.access["url"] in first.welcome
    assert first.access["password"] in first.welcome
    (team,) = first.request("GET", "/hub/api/hubslice/teams").json()["teams"]
    members = first.request("GET", f"/hub/api/groups/{team['group']}").json()["users"]
    assert set(team["leads"]) < set(members)
    assert all(name in first.welcome for name in members)

    first.request("POST", "/hub/api/users/ann")
    first.request("POST", "/hub/api/users/ann/server", json={"profile": "slice"})
    eventually(lambda: first.request("GET", "/hub/api/users/ann").json()["server"])
    first.request("PUT", "/user/ann/api/contents/kept.ipynb", json={"type": "notebook"})
    with closing(KubeApi.from_kubeconfig(first.access["kubeconfig"])) as api:
        assert Namespace(api, "default").get("jupyter-ann")["spec"]["nodeName"] == "a100-1"
    gpus = eventually(lambda: first.request("GET", "/user/ann/hubslice/usage").json()["gpus"])
    assert "MIG 1g.10gb (simulated)" in gpus[0]["name"]

    family = first.family()
    assert {address.ip.split(".")[0] for address in listening_addresses(family)} == {"127"}
    first.process.kill()
    eventually(lambda: not alive(family), timeout=5)

    second = start_demo()
    second.wait_until_ready()
    assert second.access == first.access
    assert second.request("GET", "/hub/api/users/ann").json()["server"] is None
    second.request("POST", "/hub/api/users/ann/server", json={"profile": "small"})
    eventually(lambda: second.request("GET", "/hub/api/users/ann").json()["server"])
    second.request("GET", "/user/ann/api/contents/kept.ipynb")
    second.assert_stops_cleanly_on(signal.SIGINT)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("number", "program"),
    [(signal.SIGHUP, "kube-apiserver"), (signal.SIGTERM, "configurable-http-proxy")],
)
def test_a_signal_during_start_up_leaves_nothing(start_demo, number, program):
    demo = start_demo()
    demo.read_until("Starting Kubernetes")
    eventually(lambda: those(demo.family(), lambda each: program in " ".join(each.cmdline())))
    demo.assert_stops_cleanly_on(number)


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Runs a demo that must not start, and returns its message."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers

    def run(*args):
        result = CliRunner().invoke(main.app, ["demo", "--dir", str(tmp_path), *map(str, args)])
        assert isinstance(result.exception, SystemExit)
        assert result.exit_code == 1
        return result.output

    return run


def test_a_busy_port_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert f"Port {port} is already in use" in refusal("--port", port)


def test_a_second_demo_leaves_the_first_ones_folder_alone(refusal, tmp_path):
    with claimed(tmp_path):
        (tmp_path / "demo.json").touch()
        assert f"Another demo is running in {tmp_path}" in refusal()
    assert (tmp_path / "demo.json").exists()


def test_someone_elses_files_are_not_overwritten(refusal, tmp_path):
    (tmp_path / "control-plane").mkdir()
    assert "holds 'control-plane', which the demo did not make" in refusal()


def test_a_bad_catalog_is_refused_before_anything_starts(refusal, tmp_path):
    catalog = tmp_path / "catalog.yaml"
    catalog.write_text("templates: {small: {cpus: 1}}")
    assert "cpus" in refusal("--catalog", catalog)
    assert not (tmp_path / "control-plane").exists()


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setattr(main, "find_spec", lambda module: module != "rattler")
    assert 'rattler.\nInstall HubSlice with its "demo" extra' in refusal()
