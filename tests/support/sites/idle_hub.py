"""A hub that stops idle servers, and whose clock the tests move on."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import env_of, running_hub, with_hubslice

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

    def status(self, token=None):
        return self.call("GET", "status", token).raise_for_status().json()

    def warning(self):
        # Tests poll this, which would use up the calls that the pod's own token may make.
        notices = self.status(self.hub.local.admin_token)["notices"]
        return next((n["message"] for n in notices if n["kind"] == "warning"), "")

    def model(self):
        return self.hub.client.get(f"/users/{self.user}").json()["servers"].get(self.name)
