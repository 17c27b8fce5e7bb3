"""A hub with teams and budgets, and the receivers of its notices."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import running_hub, with_hubslice

SECOND = 1 / 3600
SLICE = {"pool": "a100", "cpu": 1, "memory": "1Gi", "gpu": {"mig": "1g.10gb"}}
CATALOG = {
    "time_zone": "Europe/Berlin",
    "currency": "EUR",
    "pools": {
        "a100": {
            "labels": {"pool": "a100"},
            "gpu": {"model": "A100-80GB", "mig": "mixed"},
            "rates": {"gpu": "2.80"},
        }
    },
    "templates": {
        "small": {"cpu": 1, "memory": "1Gi"},
        "slice": SLICE,
        "hour": SLICE | {"max_hours": 1, "extend_to_hours": 2.5},
        "brief": {
            "max_hours": 3 * SECOND,
            "before_stop": {"command": "sleep 2; echo saved > checkpoint", "grace": 60},
        },
    },
    "quotas": {
        "default": {"servers": 3},
        "groups": {
            "sliced": {"slices": {"1g.10gb": 1}},
            "pooled": {"gpus_by_pool": {"a100": "2/7"}},
        },
    },
    "teams": {
        "three": {"gpus": "3/7"},
        "vision": {"group": "cv", "gpu_hours": 100, "per": "week", "when_spent": "stop"}
        | {"cost_center": "4711", "leads": ["ann"]},
        "poor": {"cpu_hours": "0.001", "per": "month", "when_spent": "stop"},
    },
}
AFTERWARDS = """
# As a hub's own config might, after configure().
c.JupyterHub.services = [s for s in c.JupyterHub.services if s["name"] != "hubslice"]
c.JupyterHub.load_roles = []
"""


@pytest.fixture(scope="module")
def receivers():
    """One that answers, and one that never does."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append((self.path, body["message"]))
            self.send_response(200)
            self.end_headers()

    with (
        HTTPServer(("127.0.0.1", 0), Handler) as live,
        socket.create_server(("127.0.0.1", 0)) as dead,
    ):
        threading.Thread(target=live.serve_forever).start()
        ports = dead.getsockname()[1], live.server_port
        yield [f"json://127.0.0.1:{port}/{{user}}" for port in ports], received
        live.shutdown()


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory, receivers):
    slices = {"nvidia.com/mig-1g.10gb": 56}
    add_nodes(node("big", cpu=256, memory="512Gi", labels={"pool": "a100"}, resources=slices))
    config = with_hubslice(CATALOG) + AFTERWARDS + f"c.HubSlice.notify_urls = {receivers[0]!r}"
    with running_hub(plane, tmp_path_factory.mktemp("hub"), config) as hub:
        yield hub


def status(hub, user):
    return hub.client.get(f"/hubslice/users/{user}/status").raise_for_status().json()
