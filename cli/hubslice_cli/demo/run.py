"""Brings the demo up, keeps it going, and takes it down."""

import json
import shlex
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from hubslice_cli.demo.autoscaler import Autoscaler
from hubslice_cli.demo.directory import claimed
from hubslice_cli.demo.editable import EditableCatalog
from hubslice_cli.demo.pools import fixed_nodes
from hubslice_cli.demo.tenants import add_tenants
from hubslice_cli.local import rbac
from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.hub import ADMIN, LocalHub
from hubslice_cli.local.kube_api import KubeApiError
from hubslice_cli.local.nodes import add_node
from hubslice_cli.local.ports import free_port, require_free
from hubslice_cli.local.private_files import write_private
from hubslice_cli.local.programs import ensure_programs

NAMESPACE = "default"

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_HUB_CONFIG = """\
c.JupyterHub.allow_named_servers = True
c.KubeSpawner.port = {notebook_port}  # another Jupyter on this machine may hold 8888
# The node agent keeps homes by itself. This tells the hub so.
c.KubeSpawner.volumes = [{{"name": "home", "nfs": {{"server": "localhost", "path": "/homes"}}}}]
c.KubeSpawner.volume_mounts = [{{"name": "home", "mountPath": "/home/jovyan"}}]
c.JupyterHub.load_groups = {groups!r}

from hubslice_spawner import configure

configure(c, catalog={catalog!r})
"""

# For the team in the demo's own catalog.
_GROUPS = {"robotics": {"users": ["lea", "sam"]}}
_TEAM_LOGINS = "\n  Team      sam, and his lead lea"

_WELCOME = """
HubSlice is ready at {url}

  User      any name, such as ann{team}
  Admin     {admin}
  Password  {password}

The GPUs are simulated. Notebooks run on this machine, as you, with no limits enforced.
Notebooks, grants and logs are kept in {directory}
The hub follows edits to {catalog}
To look at the cluster: {kubectl}

Press Ctrl-C to stop."""


def run_demo(directory: Path, port: int, catalog: Path | None) -> None:
    """Returns after a signal to stop, with every process ended."""
    _interrupt_on_signals()
    with suppress(KeyboardInterrupt), claimed(directory):
        _run(directory.absolute(), port, catalog)


def _run(directory: Path, port: int, given: Path | None) -> None:
    ready_file = directory / "demo.json"
    ready_file.unlink(missing_ok=True)  # a killed run leaves it behind
    catalog = EditableCatalog(directory, given)
    require_free(port)
    ensure_programs()

    with ExitStack() as stack:
        _say("Starting Kubernetes ...")
        plane = stack.enter_context(ControlPlane(directory))
        for node in fixed_nodes():
            add_node(plane.api, node)
        add_tenants(plane)
        agent = stack.enter_context(NodeAgent(plane, directory))
        _say("Starting JupyterHub ...")
        hub = stack.enter_context(_hub(plane, directory, port, catalog))

        stack.callback(_say, "\nStopping ...")
        stack.callback(ready_file.unlink, missing_ok=True)
        _announce(ready_file, plane, hub, catalog)

        autoscaler = Autoscaler(plane.api, max_nodes=0)
        while True:
            plane.check()
            agent.check()
            hub.check()
            autoscaler.max_nodes = catalog.max_autoscaled_nodes()
            # People may delete things by hand, and `check` reports an API server that is gone.
            with suppress(KubeApiError, httpx.TransportError):
                autoscaler.step(time.monotonic())
            time.sleep(1)


def _hub(plane: ControlPlane, directory: Path, port: int, catalog: EditableCatalog) -> LocalHub:
    kubeconfig = plane.kubeconfig_for(
        "hub",
        NAMESPACE,
        rules=rbac.CHART_RULES + rbac.EXTRA_RULES,
        cluster_rules=rbac.EXTRA_CLUSTER_RULES,
    )
    config = _HUB_CONFIG.format(
        catalog=str(catalog.path),
        notebook_port=free_port(),
        groups=_GROUPS if catalog.is_own else {},
    )
    return LocalHub(directory, kubeconfig=kubeconfig, config=config, namespace=NAMESPACE, port=port)


def _announce(
    ready_file: Path, plane: ControlPlane, hub: LocalHub, catalog: EditableCatalog
) -> None:
    access = {
        "url": hub.url,
        "kubeconfig": str(plane.kubeconfig),
        "password": hub.password,
        "admin_token": hub.admin_token,
    }
    kubectl = [str(ensure_programs() / "kubectl"), "--kubeconfig", access["kubeconfig"]]
    _say(
        _WELCOME.format(
            url=hub.url,
            admin=ADMIN,
            password=hub.password,
            directory=ready_file.parent,
            catalog=catalog.path,
            team=_TEAM_LOGINS if catalog.is_own else "",
            kubectl=shlex.join([*kubectl, "get", "pods", "-A"]),
        )
    )
    write_private(ready_file, json.dumps(access, indent=2) + "\n")


def _interrupt_on_signals() -> None:
    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, interrupt)


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal may have been closed
        print(text, flush=True)
