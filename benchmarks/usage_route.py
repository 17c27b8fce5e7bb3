"""The usage route's speed, the sampler's cost and the extension's share of the server's start.

One real server runs both HubSlice and jupyter-resource-usage, with real kernels. Having no cgroup
of its own, it measures its process tree, which is the slower of our two ways.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path

import psutil

from benchmarks.figures import Figure, medians_ms
from tests.support.server_ext.driver import build_fake_driver
from tests.support.server_ext.kernels import notebook_kernel
from tests.support.server_ext.servers import plain_server

OURS, PEERS, EMPTY = "/hubslice/usage", "/api/metrics/v1", "/api/status"
PROCESS_TREE = "--HubSliceExtension.measure=processes"
WITHOUT_US = "--ServerApp.jpserver_extensions=hubslice=False"
HELD_BYTES = 4 * 2**30
INTERVAL = 2
WATCH_SECONDS = 60
# All that the extension does before the server listens, given the modules that the server loads.
TIME_THE_START = """
import sys, time
from jupyter_server.serverapp import ServerApp
server = ServerApp(jpserver_extensions=dict.fromkeys(sys.argv[1:], False))
server.initialize([], find_extensions=False, new_httpserver=False)
began = time.perf_counter()
manager = server.extension_manager
assert manager.add_extension(sys.argv[1], enabled=True)
manager.link_extension(sys.argv[1])
manager.load_extension(sys.argv[1])
print(1000 * (time.perf_counter() - began))
"""


def run() -> list[Figure]:
    if not find_spec("jupyter_resource_usage"):
        sys.exit("Install the `bench` dependency group, which has jupyter-resource-usage.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        environment = build_fake_driver(Path(folder)) | {"FAKE_GPUS": "g"}
        measured, bare = (
            _Server(running, Path(folder, name), environment, option)
            for name, option in [("measured", PROCESS_TREE), ("bare", WITHOUT_US)]
        )
        for server in (measured, bare):
            server.add_kernels(10, HELD_BYTES // 10)
        assert bare.client.get(OURS).status_code == 404
        ours, peers, empty = measured.time_routes()
        # Jupyter itself takes CPU time to mind its kernels, so a twin without us runs beside it.
        with_us, baseline = _watching_costs({measured: OURS, bare: EMPTY})
        [with_peer] = _watching_costs({bare: PEERS})
        cost, peers_cost = with_us - baseline, with_peer - baseline
        measured.add_kernels(20, 0)
        ours_30, peers_30, empty_30 = measured.time_routes()
        assert len(json.loads(measured.get(OURS))["kernels"]) == 30
    start, peers_start = _start_ms("hubslice"), _start_ms("jupyter_resource_usage")
    return [
        Figure(
            "Usage route, 10 kernels holding 4 GiB",
            f"{ours:.2f} ms, {peers / ours:.0f} times faster (an empty route: {empty:.2f} ms)",
            f"{peers:.1f} ms",
            "15 times faster",
            peers >= 15 * ours,
        ),
        Figure(
            "Usage route, 30 kernels",
            f"{ours_30:.2f} ms (an empty route: {empty_30:.2f} ms)",
            f"{peers_30:.1f} ms",
            "flat: within 25% of 10 kernels, against the empty route",
            ours_30 / empty_30 <= 1.25 * ours / empty,
        ),
        Figure(
            "Sampler, while 10 kernels are watched every 2 s",
            f"{cost:.2f}% of a core, on top of Jupyter's own {baseline:.2f}%",
            f"{peers_cost:.2f}%",
            "under 0.5%",
            cost < 0.5,
        ),
        Figure(
            "Added to the server's start",
            f"{start:.0f} ms",
            f"{peers_start:.0f} ms",
            "under 100 ms",
            start < 100,
        ),
    ]


class _Server:
    def __init__(self, running, home, environment, option):
        home.mkdir()
        self._running = running
        self.client = running.enter_context(
            plain_server(home, environment, option, interval=INTERVAL)
        )
        self._process = psutil.Process(self.client.pid)
        # httpx would add about as much time as our route takes.
        self._connection = HTTPConnection(self.client.base_url.host, self.client.base_url.port)

    def add_kernels(self, count, each_holds):
        for _ in range(count):
            kernel = notebook_kernel(self.client, f"{uuid.uuid4()}.ipynb")
            self._running.enter_context(kernel)(f"held = b'x' * {each_holds}")

    def get(self, path):
        login = {"Authorization": self.client.headers["Authorization"]}
        self._connection.request("GET", path, headers=login)
        response = self._connection.getresponse()
        assert response.status == 200, (path, response.status)
        return response.read()

    def time_routes(self):
        return medians_ms(*(partial(self.get, path) for path in (OURS, PEERS, EMPTY)), rounds=200)

    def cpu_seconds(self):
        times = self._process.cpu_times()
        return times.user + times.system


def _watching_costs(paths):
    """Each server's whole CPU use, in percent of a core, while its path is polled."""
    began, before = time.monotonic(), {server: server.cpu_seconds() for server in paths}
    for _ in range(WATCH_SECONDS // INTERVAL):
        for server, path in paths.items():
            server.get(path)
        time.sleep(INTERVAL)
    passed = time.monotonic() - began
    return [100 * (server.cpu_seconds() - before[server]) / passed for server in paths]


def _start_ms(extension):
    command = [sys.executable, "-c", TIME_THE_START, extension]
    runs = (subprocess.run(command, capture_output=True, check=True) for _ in range(7))
    return statistics.median(float(each.stdout) for each in runs)
