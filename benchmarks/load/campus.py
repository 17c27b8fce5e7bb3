"""The cluster and the two hubs that the load meets: one with HubSlice, and one without."""

import os
import tempfile
from contextlib import asynccontextmanager, contextmanager
from itertools import cycle
from pathlib import Path

from benchmarks import workloads
from benchmarks.load.crowd import crowd_at, jupyter_servers
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from tests.support.hubs import running_hub, with_hubslice

TEAMS, SERVERS_A_NODE = 20, 50
CATALOG = workloads.catalog(4) | {
    "quotas": {"default": {"cpu": 8, "memory": "32Gi", "gpus": 1, "gpu_hours": 50, "per": "week"}},
    "teams": {f"team{n}": {"gpu_hours": 10**5, "per": "month"} for n in range(TEAMS)},
}
CATALOG["templates"]["t0"] |= {"max_hours": 8}
_SAME_SIZES = [
    {
        "slug": name,
        "display_name": name,
        "kubespawner_override": {
            "cpu_guarantee": 1,
            "cpu_limit": 1,
            "mem_guarantee": "4G",
            "mem_limit": "4G",
            "node_selector": {"pool": template["pool"]},
            "extra_resource_limits": {f"nvidia.com/mig-{template['gpu']['mig']}": "1"}
            if "gpu" in template
            else {},
        },
    }
    for name, template in CATALOG["templates"].items()
]
OURS, STOCK = with_hubslice(CATALOG), f"c.KubeSpawner.profile_list = {_SAME_SIZES!r}\n"
_BOTH = """
c.JupyterHub.tornado_settings = {{"slow_spawn_timeout": 0}}  # as in the chart
c.KubeSpawner.start_timeout = 300  # likewise
c.JupyterHub.concurrent_spawn_limit = 0  # or most of a burst would be told to come back
c.JupyterHub.last_activity_interval = 0  # its sweep would fall into one measure, by chance
c.KubeSpawner.port = {port}
"""


def scaled(size):
    return round(size * float(os.environ.get("HUBSLICE_LOAD", "1")))


def names_of(users):
    return [f"u{number}" for number in range(users)]


@contextmanager
def cluster_for(servers):
    slices = {f"nvidia.com/mig-{size}": SERVERS_A_NODE for size in workloads.SLICES}
    with tempfile.TemporaryDirectory() as name, ControlPlane(Path(name)) as plane:
        for number in range(2 * (servers // SERVERS_A_NODE + 1)):
            pool, resources = ("a100", slices) if number % 2 else ("cpu", {})
            size = {"cpu": 64, "memory": "256Gi", "resources": resources}
            add_node(plane.api, node(f"node-{number}", labels={"pool": pool}, **size))
        yield plane


@asynccontextmanager
async def hub_with(plane, config, count, boot_seconds=0):
    """Yields a crowd of so many users, none of whom has a server yet."""
    async with jupyter_servers() as port:
        profiles = dict(zip(names_of(count), cycle(CATALOG["templates"])))
        config = _BOTH.format(port=port) + config
        with running_hub(plane, plane.directory.parent, config) as hub:
            workloads.write_users(hub.local.directory / "jupyterhub.sqlite", count, TEAMS)
            async with crowd_at(plane, hub, profiles, boot_seconds) as crowd:
                yield crowd
