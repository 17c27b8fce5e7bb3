"""Lists a running cluster's nodes, and the pods that stay on them."""

from pathlib import Path
from typing import Any

import aiohttp

from hubslice_config.planning.node_dumps import Node, nodes_in
from hubslice_spawner.cluster.watch import ApiRefused, Kind, call

from .checking.access import Target, Unreachable, connect

_PAGE = 500


async def cluster_nodes(kubeconfig: Path | None, context: str | None) -> tuple[list[Node], bool]:
    """Also says whether pods could be seen. Raises Unreachable."""
    async with await connect(Target(kubeconfig, context, None, "")) as api:
        try:
            nodes, pods = await _listed(api, "Node"), await _pods(api)
            if not nodes:
                raise ValueError("it has no nodes")
            return nodes_in(nodes + (pods or [])), pods is not None
        except (ApiRefused, aiohttp.ClientError, OSError, ValueError) as error:
            problem = str(error) or type(error).__name__
            host = api.configuration.host
            raise Unreachable(f"cannot read the cluster at {host}: {problem}") from None


async def _pods(api: Any) -> list[dict[str, Any]] | None:
    try:
        return await _listed(api, "Pod")
    except ApiRefused as error:
        if error.status != 403:
            raise
        return None


async def _listed(api: Any, kind: str) -> list[dict[str, Any]]:
    found, query = [], {"limit": _PAGE}
    while True:
        async with call(api, "GET", Kind(f"{kind.lower()}s").path, query) as response:
            page = await response.json()
        found += [item | {"kind": kind} for item in page["items"] or ()]
        query["continue"] = page["metadata"].get("continue")
        if not query["continue"]:
            return found
