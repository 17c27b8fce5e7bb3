"""From a freed slice to the offer, with a short line and a long one."""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure, medians_ms
from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from tests.support.hubs import eventually, running_hub, with_hubslice

ROUNDS = 8
CATALOG = {
    "pools": {"mig": {"labels": {"pool": "mig"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        f"slice{cores}": {"pool": "mig", "cpu": cores, "gpu": {"mig": "1g.10gb"}, "max_hours": 4}
        for cores in range(1, 9)
    },
}


def _offers(hub, line):
    def held(user):
        return hub.client.get(f"/hubslice/users/{user}/status").json()["notices"]

    for _ in range(ROUNDS):
        holder = line.pop(0)
        pod = f"{hub.in_namespace('pods')}/{hub.pod(holder)['metadata']['name']}"
        began = time.monotonic()
        hub.kube.delete(pod, gracePeriodSeconds=0)
        eventually(lambda: held(line[0]))
        yield time.monotonic() - began
        hub.run(line[0], "slice1")
        time.sleep(0.5)


def run():
    figures = []
    with (
        tempfile.TemporaryDirectory() as folder,
        ControlPlane(Path(folder)) as plane,
        NodeAgent(plane, Path(folder)),
        running_hub(plane, Path(folder), with_hubslice(CATALOG)) as hub,
    ):
        slices = {"nvidia.com/mig-1g.10gb": 1}
        add_node(plane.api, node("mig", labels={"pool": "mig"}, resources=slices))
        line, visitor = [hub.user()], hub.user()
        eventually(lambda: hub.templates(visitor)["slice1"]["free"])
        hub.run(line[0], "slice1")
        for length in (20, 500):
            while len(line) <= length:
                line.append(hub.user())
                path = f"/hubslice/users/{line[-1]}/waitlist"
                hub.client.post(path, json={"template": "slice1"}).raise_for_status()
            (cards,) = medians_ms(lambda: hub.templates(visitor), rounds=30)
            times = list(_offers(hub, line))
            taken = f"{statistics.median(times):.2f} s, at worst {max(times):.2f} s"
            figures += [
                Figure(f"Freed slice to offer, {length} in line", taken, "", "1 s", max(times) < 1),
                Figure(
                    f"Eight full cards, {length} in line",
                    f"{cards:.1f} ms",
                    "",
                    "50 ms",
                    cards < 50,
                ),
            ]
    return figures
