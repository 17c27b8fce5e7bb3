"""What a report of usage costs the hub, beside JupyterHub's own report of activity."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks.figures import Figure
from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from hubslice_spawner.workloads.usage import REPORT_BURST, REPORTS_A_SECOND
from tests.support.hubs import env_of, running_hub, with_hubslice

SERVERS = 30
CATALOG = {"templates": {"card": {"cpu": 0.1, "gpu": 1, "idle": True}}}
SPAN = {"seconds": 60, "cpu": 1, "memory": 2**30, "gpu": 0.5, "gpu_peak": 0.9, "input": False}


def _cpu_ms(hub, tokens, path, body):
    """The hub's CPU time for one call, made with a server's own token."""
    process = psutil.Process(hub.local.pid)
    before = sum(process.cpu_times()[:2])
    for _ in range(REPORT_BURST):
        for user, token in tokens.items():
            headers = {"Authorization": f"token {token}"}
            hub.client.post(path.format(user), json=body(), headers=headers).raise_for_status()
    return 1000 * (sum(process.cpu_times()[:2]) - before) / REPORT_BURST / len(tokens)


def _activity():
    now = {"last_activity": datetime.now(UTC).isoformat()}
    return now | {"servers": {"": now}}


def run():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with (
            ControlPlane(directory) as plane,
            NodeAgent(plane, directory),
            running_hub(plane, directory, with_hubslice(CATALOG)) as hub,
        ):
            add_node(plane.api, node("one", resources={"nvidia.com/gpu": SERVERS}))
            tokens = {
                user: env_of(hub.run(user, "card")["spec"]["containers"][0])["JUPYTERHUB_API_TOKEN"]
                for user in (hub.user() for _ in range(SERVERS))
            }
            ours = _cpu_ms(hub, tokens, "/hubslice/users/{}/usage", lambda: {"spans": [SPAN] * 3})
            peer = _cpu_ms(hub, tokens, "/users/{}/activity", _activity)
    share = ours * REPORTS_A_SECOND / 1000
    return [
        Figure(
            "The hub's CPU time for a report of usage, beside its own report of activity",
            f"{ours:.1f} ms",
            f"{peer:.1f} ms",
            f"under 5% of a core at {REPORTS_A_SECOND} a second (is {share:.1%})",
            share < 0.05,
        )
    ]
