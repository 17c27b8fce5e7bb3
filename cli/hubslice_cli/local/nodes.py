"""Node objects with no machine behind them."""

from collections.abc import Mapping, Sequence

from hubslice_cli.local.events import timestamp
from hubslice_cli.local.kube_api import KubeApi, Object

_TAINT_BY_READINESS = {
    "False": "node.kubernetes.io/not-ready",
    "Unknown": "node.kubernetes.io/unreachable",
}


def node(
    name: str,
    *,
    cpu: str | int = "8",
    memory: str = "32Gi",
    pods: int = 110,
    labels: Mapping[str, str] | None = None,
    resources: Mapping[str, str | int] | None = None,
    taints: Sequence[Object] | None = None,
) -> Object:
    """A ready node. `resources` are its extended ones, such as `{"nvidia.com/gpu": 4}`."""
    amounts = {"cpu": cpu, "memory": memory, "pods": pods, **(resources or {})}
    allocatable = {resource: str(amount) for resource, amount in amounts.items()}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": {"taints": list(taints or [])},
        "status": {
            "capacity": dict(allocatable),
            "allocatable": allocatable,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        },
    }


def readiness(node: Object) -> str:
    conditions = node["status"].get("conditions", [])
    return next((each["status"] for each in conditions if each["type"] == "Ready"), "Unknown")


def set_readiness(api: KubeApi, name: str, status: str) -> None:
    """As the node controller does when heartbeats stop ("Unknown") or come back ("True")."""
    path, keys = f"/api/v1/nodes/{name}", _TAINT_BY_READINESS
    taints = [t for t in api.get(path)["spec"].get("taints", []) if t["key"] not in keys.values()]
    taints += [{"key": keys[status], "effect": "NoSchedule"}] if status in keys else []
    api.patch(path, {"spec": {"taints": taints}})
    ready = {"type": "Ready", "status": status, "lastTransitionTime": timestamp()}
    api.patch(f"{path}/status", {"status": {"conditions": [ready]}})


def add_node(api: KubeApi, node: Object) -> Object:
    """Register the node. It is schedulable unless its taints, cordon or status say otherwise."""
    spec = node.get("spec", {})
    taints = list(spec.get("taints") or [])
    # The scheduler reads taints, not conditions. In a full cluster a controller translates them.
    key = _TAINT_BY_READINESS.get(readiness(node))
    if key and not any((each["key"], each["effect"]) == (key, "NoSchedule") for each in taints):
        taints.append({"key": key, "effect": "NoSchedule"})
    return api.post("/api/v1/nodes", node | {"spec": spec | {"taints": taints}})
