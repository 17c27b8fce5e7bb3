"""Lists a running cluster's nodes, and the pods that stay on them."""

from pathlib import Path

from hubslice_cli.planning.node_dumps import Node, nodes_in
from hubslice_spawner.cluster.watch import Kind

from .checking.access import connected, listed, listed_if_allowed


async def cluster_nodes(kubeconfig: Path | None, context: str | None) -> tuple[list[Node], bool]:
    """Also says whether pods could be seen. Raises Unreachable."""
    async with connected(kubeconfig, context) as api:
        nodes, pods = await listed(api, Kind("nodes")), await listed_if_allowed(api, Kind("pods"))
        if not nodes:
            raise ValueError("it has no nodes")
        objects = [node | {"kind": "Node"} for node in nodes]
        objects += [pod | {"kind": "Pod"} for pod in pods or ()]
        return nodes_in(objects), pods is not None
