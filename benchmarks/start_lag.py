"""From a pod's readiness to the hub's, and from a start on a full pool to its answer."""

import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.figures import Figure
from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from tests.support.hubs import running_hub, with_hubslice

STARTS = 20
AS_IN_THE_CHART = 'c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 0}\n'
SLOW_PULL = 'c.KubeSpawner.extra_annotations = {"local.hubslice/pull-seconds": "12"}\n'
THREE_SLICES = {
    "pools": {"a100": {"gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {"slice": {"pool": "a100", "gpu": {"mig": "1g.10gb"}}},
}


def _median_lag(hub):
    pod_ready = {}

    def watch():
        for event in hub.kube.watch(hub.in_namespace("pods"), timeoutSeconds=120):
            pod = event["object"]
            if any(status["ready"] for status in pod["status"].get("containerStatuses", ())):
                pod_ready.setdefault(pod["metadata"]["name"], time.monotonic())
            if len(pod_ready) == STARTS:
                return

    def start(number):
        time.sleep(number * 0.4)
        user = hub.user()
        hub.start(user).raise_for_status()
        assert hub.progress(user)[-1]["ready"]
        return time.monotonic() - pod_ready[f"jupyter-{user}"]

    threading.Thread(target=watch, daemon=True).start()
    with ThreadPoolExecutor(STARTS) as pool:
        return statistics.median(pool.map(start, range(STARTS)))


def _slowest_refusal(hub):
    def start(user):
        began = time.monotonic()
        hub.start(user, "slice")
        return hub.progress(user)[-1].get("failed") and time.monotonic() - began

    with ThreadPoolExecutor(12) as pool:
        refusals = list(filter(None, pool.map(start, [hub.user() for _ in range(12)])))
    assert len(refusals) == 9
    return max(refusals)


def run():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with ControlPlane(directory) as plane, NodeAgent(plane, directory):
            add_node(plane.api, node("one", resources={"nvidia.com/mig-1g.10gb": 3}))

            def measure(action, name, config):
                with running_hub(plane, directory / name, AS_IN_THE_CHART + config) as hub:
                    return action(hub)

            ours = measure(_median_lag, "ours", SLOW_PULL + with_hubslice())
            stock = measure(_median_lag, "stock", SLOW_PULL)
            refusal = measure(_slowest_refusal, "full", with_hubslice(THREE_SLICES))
    return [
        Figure(
            "Pod ready to hub ready, for pods that take 12 s (median)",
            f"{ours * 1000:.0f} ms",
            f"{stock * 1000:.0f} ms",
            f"10 times shorter (is {stock / ours:.0f})",
            stock / ours >= 10,
        ),
        Figure(
            "Twelve go for three slices: the slowest refusal",
            f"{refusal:.2f} s",
            "",
            "under 1 s",
            refusal < 1,
        ),
    ]
