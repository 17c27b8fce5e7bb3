"""A hub on a cluster of its own, whose servers run the real JupyterLab."""

from contextlib import contextmanager

from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from tests.support.hubs import running_hub, with_hubslice
from tests.support.server_ext.servers import QUIET_LAB

SLOW = 60_000
CONFIG = f"""
c.KubeSpawner.cmd = ["jupyterhub-singleuser", *{QUIET_LAB!r}]
c.KubeSpawner.volumes = [{{"name": "home", "nfs": {{"server": "localhost", "path": "/homes"}}}}]
c.KubeSpawner.volume_mounts = [{{"name": "home", "mountPath": "/home/jovyan"}}]
"""


@contextmanager
def hub_with_lab(tmp_path, catalog, only_slice):
    cluster = tmp_path / "cluster"
    with ControlPlane(cluster) as plane, NodeAgent(plane, cluster):
        add_node(plane.api, node("cpu", labels={"pool": "cpu"}))
        add_node(plane.api, node("a100", labels={"pool": "a100"}, resources={only_slice: 1}))
        with running_hub(plane, tmp_path, CONFIG + with_hubslice(catalog)) as hub:
            yield hub


def cell(page):
    return page.locator(".jp-Notebook .cm-content").first
