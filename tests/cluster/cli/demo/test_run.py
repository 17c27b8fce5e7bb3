"""`hubslice demo`, from its start to its end."""

import json
import signal
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest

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


@pytest.mark.parametrize(
    ("number", "program"),
    [(signal.SIGHUP, "kube-apiserver"), (signal.SIGTERM, "configurable-http-proxy")],
)
def test_a_signal_during_start_up_leaves_nothing(start_demo, number, program):
    demo = start_demo()
    demo.read_until("Starting Kubernetes")
    eventually(lambda: those(demo.family(), lambda each: program in " ".join(each.cmdline())))
    demo.assert_stops_cleanly_on(number)
