"""Reports, idle reclaim and the chart's culler on the real hub, whose clock the tests move on."""

import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import node
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import env_of, eventually, log_in, running_hub, screenshot, with_hubslice
from tests.support.server_ext.terminals import terminal

pytestmark = pytest.mark.cluster

SLICE = {"pool": "a100", "gpu": {"mig": "1g.10gb"}, "idle": {"after_minutes": 10, "max_keeps": 2}}
REAL_SERVER = {
    "idle": 0.02,
    "environment": {"JUPYTERHUB_ACTIVITY_INTERVAL": "1"},
    "kubespawner_override": {
        "cmd": [sys.executable, "-m", "jupyterhub.singleuser"],
        "args": ["--HubSliceExtension.work_interval=1", "--HubSliceExtension.sample_interval=0.2"],
    },
}
CATALOG = {
    "pools": {
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "t4": {"labels": {"pool": "t4"}, "gpu": {"model": "T4", "replicas": 4}},
    },
    "templates": {
        "slice": SLICE,
        "shared": SLICE | {"pool": "t4", "gpu": 1},
        "real": SLICE | REAL_SERVER,
    },
}
CONFIG = """
import pathlib, time
from hubslice_spawner import app
from hubslice_spawner.cluster import dcgm
from hubslice_spawner.workloads import stop_controller, usage
app._now = lambda: int(time.time()) + pathlib.Path({clock!r}).stat().st_size * 60
usage._BRISK_SECONDS, dcgm.FRESH_SECONDS, stop_controller._RECHECK_SECONDS = 8, 0, 1
c.HubSlice.prometheus_url = {prometheus!r}
c.JupyterHub.activity_resolution = 0
"""
UNMEASURED = {"seconds": 60, "cpu": 0.01, "memory": 10**9, "input": False}
IDLE = UNMEASURED | {"gpu": 0, "gpu_peak": 0}
CULL_SECONDS = 10


class Prometheus(BaseHTTPRequestHandler):
    """By DCGM's figures, the slices of the server's `idle_pods` do nothing."""

    def do_GET(self):
        name = {"__name__": "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "UUID": "GPU-1", "GPU_I_ID": "7"}
        result = [{"metric": name | pod, "value": [1, "0"]} for pod in self.server.idle_pods]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": {"result": result}}).encode())


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(
        node("a100", labels={"pool": "a100"}, resources={"nvidia.com/mig-1g.10gb": 14}),
        node("t4", labels={"pool": "t4"}, resources={"nvidia.com/gpu": 4}),
    )
    directory = tmp_path_factory.mktemp("idle")
    clock = directory / "minutes-ahead"  # a byte for each, so that it is never half written
    clock.touch()
    with ThreadingHTTPServer(("127.0.0.1", 0), Prometheus) as prometheus:
        prometheus.idle_pods = []
        threading.Thread(target=prometheus.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{prometheus.server_port}"
        config = CONFIG.format(clock=str(clock), prometheus=url) + with_hubslice(CATALOG)
        with running_hub(plane, directory, config) as hub:
            hub.clock, hub.idle_pods = clock, prometheus.idle_pods
            yield hub
        prometheus.shutdown()


class Server:
    """Speaks to the hub with its pod's own token."""

    def __init__(self, hub, template, name="", in_dcgm=False):
        self.hub, self.user, self.name = hub, hub.user(), name
        pod = hub.run(self.user, template, name)
        self.token = env_of(pod["spec"]["containers"][0])["JUPYTERHUB_API_TOKEN"]
        if in_dcgm:
            hub.idle_pods.append({"namespace": hub.namespace, "pod": pod["metadata"]["name"]})

    def call(self, method, route, token=None, **body):
        path = f"/hubslice/users/{self.user}/{route}?server={self.name}"
        headers = {"Authorization": f"token {token or self.token}"}
        return self.hub.client.request(method, path, headers=headers, **body)

    def report(self, *spans, **more):
        return self.call("POST", "usage", json={"spans": spans}, **more)

    def live(self, minutes, span=IDLE):
        for _ in range(minutes):
            os.truncate(self.hub.clock, self.hub.clock.stat().st_size + 1)
            self.report(span).raise_for_status()

    def keep(self):
        return self.call("POST", "keep", json={"server": self.name})

    def status(self):
        return self.call("GET", "status").raise_for_status().json()

    def warning(self):
        return next((n["message"] for n in self.status()["notices"] if n["kind"] == "warning"), "")

    def model(self):
        return self.hub.client.get(f"/users/{self.user}").json()["servers"].get(self.name)


def test_a_report_leaves_no_trace_in_the_hubs_database_or_log(hub):
    server = Server(hub, "slice")

    def activity():
        tokens = hub.client.get(f"/users/{server.user}/tokens").json()["api_tokens"]
        return [token["last_activity"] for token in tokens], server.model()["last_activity"]

    before = activity()
    assert server.report(IDLE | {"from_a_newer_image": 1}).json() == {"next_seconds": 8}
    assert activity() == before
    assert f"{server.user}/usage" not in hub.log
    hub.client.get("/user", headers={"Authorization": f"token {server.token}"}).raise_for_status()
    assert activity() != before, "a call of the hub's own is recorded"


def test_bad_reports_are_refused_by_name_and_then_by_rate(hub):
    server, other = Server(hub, "slice"), hub.user()
    assert server.report(IDLE, token=hub.token(other)).status_code == 403
    stopped = hub.client.post(f"/hubslice/users/{other}/usage", json={"spans": [IDLE]})
    assert stopped.status_code == 409
    assert server.call("POST", "usage", content=b" " * 20_000).status_code == 413
    not_a_number = b'{"spans": [{"seconds": 60, "cpu": NaN}]}'
    for refusal, named in [
        (server.call("POST", "usage", content=not_a_number), "cpu"),
        (server.report(IDLE | {"gpu": 45}), "gpu"),
        (server.report(IDLE | {"seconds": -60}), "seconds"),
        (server.report(*[IDLE] * 16), "at most 15"),
    ]:
        assert (refusal.status_code, named in refusal.json()["message"]) == (400, True)
    eventually(lambda: server.report(IDLE).status_code == 429)


def test_an_idle_server_is_warned_kept_up_to_the_cap_and_stopped(hub):
    server = Server(hub, "slice", "second")
    server.live(9)
    assert server.keep().json()["run"]["stop"] is None, "before a warning, none is used up"
    for keeps_left in (2, 1):
        server.live(11)
        assert server.status()["run"]["keeps_left"] == keeps_left
        assert "Keep it" in eventually(server.warning)
        assert [server.keep().json()["run"]["stop"] for _ in range(2)] == [None, None]
        eventually(lambda: not server.warning())
    server.live(11)
    assert "Keep it" not in eventually(server.warning)
    assert server.keep().status_code == 403

    server.live(10)
    eventually(lambda: "in 5 minutes" in server.warning())
    server.live(6)
    eventually(lambda: not server.model(), 30)
    with hub.logged_in(server.user) as browser:
        eventually(lambda: "was stopped because its GPU has been" in browser.get("/home").text)
    steps = hub.client.get("/hubslice/audit").json()["audit"]
    own = [step["action"] for step in steps if step["subject"] == server.user]
    assert own == ["stopped", "kept", "kept"]


@pytest.mark.parametrize(
    ("template", "span", "in_dcgm", "is_idle"),
    [
        ("slice", UNMEASURED, False, False),
        ("slice", UNMEASURED, True, True),
        ("shared", IDLE, True, False),
    ],
    ids=["a slice without utilisation", "the same with DCGM", "a time-shared card"],
)
def test_only_a_figure_of_its_own_shows_a_gpu_idle(hub, template, span, in_dcgm, is_idle):
    server = Server(hub, template, in_dcgm=in_dcgm)
    server.live(11, span)
    assert bool(server.status()["run"]["stop"]) is is_idle


@pytest.mark.browser
def test_keeping_it_on_the_hubs_home_page(hub):
    server = Server(hub, "slice", "second")
    server.live(11)
    eventually(server.warning)
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, server.user, hub.local.password, "/hub/home")
        expect(page.locator(".hs-notice")).to_contain_text("idle for over 10 minutes")
        assert axe_violations(page, ".hs-notice, form[action*=keep]") == []
        screenshot(page, "idle-home")
        page.get_by_role("button", name="Keep it: second").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("It is kept.")
        expect(page.locator("main")).to_contain_text("keep it idle once more")
        page.set_viewport_size({"width": 360, "height": 640})
        page.evaluate("document.documentElement.dataset.bsTheme = 'dark'")
        screenshot(page, "idle-kept-dark-narrow")
        assert axe_violations(page, "main") == []
        assert server.status()["run"]["stop"] is None

        server.live(11)
        page.reload()
        page.get_by_role("button", name="Keep it").click()
        expect(page.locator("main")).to_contain_text("cannot be kept idle again")


@pytest.mark.any_hub
def test_the_culler_spares_a_silent_job_and_stops_the_idle_server_beside_it(hub):
    busy, idle = (Server(hub, "real", in_dcgm=True) for _ in range(2))
    for server, job in [(busy, "timeout 200 sh -c 'while :; do :; done'"), (idle, "sleep 200")]:
        headers = {"Authorization": f"token {hub.token(server.user)}"}
        url = f"{hub.url}/user/{server.user}/"
        with (
            httpx.Client(base_url=url, headers=headers, trust_env=False) as client,
            terminal(client) as type_line,
        ):
            type_line(job)
    left_at = datetime.now(UTC)

    def only_one_looks_inactive():
        now = datetime.now(UTC)
        busy_at, idle_at = (
            datetime.fromisoformat(each.model()["last_activity"]) for each in (busy, idle)
        )
        silence = (now - max(idle_at, left_at)).total_seconds()
        return silence > CULL_SECONDS and (now - busy_at).total_seconds() < CULL_SECONDS / 2

    eventually(only_one_looks_inactive, 90)
    eventually(lambda: idle.status()["run"]["stop"], 30)
    assert busy.status()["run"]["stop"] is None

    options = [f"--url={hub.url}/hub/api", f"--timeout={CULL_SECONDS}", "--cull-every=1"]
    culler = subprocess.Popen(
        [sys.executable, "-m", "jupyterhub_idle_culler", *options],
        env={"JUPYTERHUB_API_TOKEN": hub.local.admin_token},
    )
    try:
        eventually(lambda: not idle.model(), 60)
        assert busy.model()["ready"]
    finally:
        culler.kill()
        culler.wait()
