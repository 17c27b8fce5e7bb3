"""From a request that a rule approves to the resized pod, and from a verdict to its notice."""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from tests.support.browser import launch_chromium
from tests.support.hubs import eventually, log_in, running_hub, with_hubslice

ROUNDS = 8
CATALOG = {
    "templates": {"small": {"cpu": 1, "memory": "1Gi"}}
    | {f"t{number}": {"on_request": True} for number in range(ROUNDS)},
    "approvals": {"any": {"cpu": 64, "max_hours": 2, "cap_hours": 100, "per": "day"}},
}
REAL_JUPYTERLAB = 'c.KubeSpawner.cmd = ["jupyterhub-singleuser"]\n'


def _resizes(hub, user):
    def cores():
        return hub.pod(user)["status"]["containerStatuses"][0]["resources"]["limits"]["cpu"]

    for wanted in map(str, range(2, ROUNDS + 2)):
        began = time.monotonic()
        hub.ask(user, cpu=wanted).raise_for_status()
        eventually(lambda wanted=wanted: cores() == wanted)
        yield time.monotonic() - began
        time.sleep(0.7)


def _notices(hub, user):
    """With JupyterLab open, and our panel closed."""
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, user, hub.local.password, f"/user/{user}/lab")
        page.locator(".hubslice-summary").wait_for(timeout=90_000)
        for number in range(ROUNDS):
            request = hub.ask(user, f"t{number}").json()
            time.sleep(12 + number / 5)  # Lab learns of a request that was sent from elsewhere
            began = time.monotonic()
            hub.client.post(f"/hubslice/requests/{request['id']}/approve").raise_for_status()
            page.wait_for_function(
                "text => document.querySelector('.Toastify')?.textContent.includes(text)",
                arg=f"t{number} for 2 hours",
            )
            yield time.monotonic() - began


def _figure(name, seconds):
    text = f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s"
    return Figure(name, text, "", "under 2 s", max(seconds) < 2)


def run():
    with tempfile.TemporaryDirectory() as name:
        directory, config = Path(name), REAL_JUPYTERLAB + with_hubslice(CATALOG)
        with (
            ControlPlane(directory) as plane,
            NodeAgent(plane, directory),
            running_hub(plane, directory, config) as hub,
        ):
            add_node(plane.api, node("one", cpu=64))
            user = hub.user()
            hub.run(user, "small")
            return [
                _figure(
                    "A request that a rule approves, to the resized pod", [*_resizes(hub, user)]
                ),
                _figure("An admin's approval, to the notification in Lab", [*_notices(hub, user)]),
            ]
