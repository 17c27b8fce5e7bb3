"""Whether a node can give a running pod a new size."""

from hubslice_cli.local.kube_api import Object
from hubslice_config.quantities import kubernetes_amount


def resize_obstacle(pod: Object, node: Object, neighbours: list[Object]) -> str | None:
    """As a kubelet names it: `Infeasible` on this node, or `Deferred` until others leave."""
    running = [each for each in neighbours if each["status"]["phase"] in ("Pending", "Running")]
    allocatable = node.get("status", {}).get("allocatable", {})
    for obstacle, pods in {"Infeasible": [pod], "Deferred": running}.items():
        for resource in ("cpu", "memory"):
            requested = sum(
                kubernetes_amount(
                    resource, container["resources"].get("requests", {}).get(resource, 0)
                )
                for each in pods
                for container in each["spec"]["containers"]
            )
            if requested > kubernetes_amount(resource, allocatable.get(resource, 0)):
                return obstacle
    return None
