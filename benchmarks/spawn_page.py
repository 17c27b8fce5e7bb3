"""Our live spawn page beside stock KubeSpawner's static one, on a large cluster."""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks import workloads
from benchmarks.figures import Figure, medians_ms
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node
from hubslice_config import load_catalog
from hubslice_config.profiles import compile_profiles
from tests.support.hubs import eventually, filler_pod, running_hub, with_hubslice

NODES, PODS = 1500, 8000
OTHERS = "/api/v1/namespaces/default/pods"


def _page_figures(ours, stock, templates):
    def visitors(count):
        for hub in (ours, stock):
            browsers = [stack.enter_context(hub.logged_in(hub.user())) for _ in range(count)]
            yield browsers

    def visit(browser):
        assert 'name="profile"' in browser.get("/spawn").text

    with ExitStack() as stack:
        again = medians_ms(*(lambda b=b: visit(b) for (b,) in visitors(1)), rounds=300)
        first = medians_ms(*(lambda b=b: visit(b.pop()) for b in visitors(20)), rounds=20)
    for name, (own, peer) in {"a person's first visit": first, "later visits": again}.items():
        yield Figure(
            f"Spawn page with {templates} templates, {name}",
            f"{own:.1f} ms",
            f"{peer:.1f} ms",
            f"within 1.5 times (is {own / peer:.2f})",
            own <= 1.5 * peer,
        )


def _count_delay(hub):
    """Through the long poll that the picker's page makes."""
    path = f"/hubslice/users/{hub.user()}/picker"
    delays = []
    for number in range(20):
        seen = hub.client.get(path).json()["seen"]
        with ThreadPoolExecutor(1) as pool:
            poll = pool.submit(hub.client.get, path, params={"seen": seen})
            time.sleep(0.1)
            began = time.monotonic()
            if number % 2:
                hub.kube.patch(
                    f"/api/v1/nodes/node-{number * 3}", {"spec": {"unschedulable": True}}
                )
            else:
                pod = filler_pod(f"late-{number}", {"cpu": 20}, nodeName=f"node-{number * 3 + 1}")
                hub.kube.post(OTHERS, pod)
            assert poll.result().json()["seen"] != seen
            delays.append(time.monotonic() - began)
    worst = max(delays)
    text = f"median {statistics.median(delays) * 1000:.0f} ms, worst {worst * 1000:.0f} ms"
    return Figure("A node or pod change to a new count", text, "", "under 0.5 s", worst < 0.5)


def run():
    figures = []
    with tempfile.TemporaryDirectory() as name, ControlPlane(Path(name)) as plane:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: add_node(plane.api, workloads.nth_node(n)), range(NODES)))
            list(
                pool.map(lambda n: plane.api.post(OTHERS, workloads.nth_pod(n, NODES)), range(PODS))
            )
        for templates in (8, 40):
            catalog = workloads.catalog(templates)
            profiles = f"c.KubeSpawner.profile_list = {compile_profiles(load_catalog(catalog))!r}"
            with (
                running_hub(plane, Path(name, f"ours-{templates}"), with_hubslice(catalog)) as ours,
                running_hub(plane, Path(name, f"stock-{templates}"), profiles) as stock,
            ):
                user = ours.user()
                eventually(lambda user=user: ours.templates(user)["t0"]["free"], 120)
                figures += _page_figures(ours, stock, templates)
                if templates == 40:
                    own, peer = (
                        psutil.Process(hub.local.pid).memory_info().rss / 2**20
                        for hub in (ours, stock)
                    )
                    memory = f"{own:.0f} MiB", f"{peer:.0f} MiB", "at most 80 MiB more"
                    figures.append(Figure("The hub's memory", *memory, own - peer <= 80))
                    figures.append(_count_delay(ours))
    return figures
