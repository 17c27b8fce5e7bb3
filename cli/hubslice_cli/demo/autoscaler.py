"""Plays the cluster autoscaler's part for the demo's pool that starts with no nodes."""

from itertools import count

from hubslice_cli.demo.pools import AUTOSCALED_POOL, autoscaled_node
from hubslice_cli.local.events import post_event
from hubslice_cli.local.kube_api import KubeApi, Object
from hubslice_cli.local.nodes import add_node

BOOT_SECONDS = 5
IDLE_SECONDS = 30

_ACTIVE = "status.phase!=Succeeded,status.phase!=Failed"


class Autoscaler:
    """Adds one node at a time for pods that wait for the pool, and removes nodes that idle."""

    def __init__(self, api: KubeApi, max_nodes: int) -> None:
        self._api = api
        self.max_nodes = max_nodes
        self._names = (f"{AUTOSCALED_POOL['pool']}-{number}" for number in count(1))
        self._last_used: dict[str, float] = {}  # by node
        self._next_node_at: float | None = None

    def step(self, now: float) -> None:
        pods = self._api.get("/api/v1/pods", fieldSelector=_ACTIVE)["items"]
        empty = self._last_used.keys() - {pod["spec"].get("nodeName") for pod in pods}
        for name, last_used in list(self._last_used.items()):
            if name not in empty:
                self._last_used[name] = now
            elif now - last_used >= IDLE_SECONDS:
                self._api.delete(f"/api/v1/nodes/{name}")
                del self._last_used[name]

        if self._next_node_at is not None:
            if now >= self._next_node_at:
                self._add_node(now)
        # A pod that does not fit an empty node would not fit one more either.
        elif not empty and len(self._last_used) < self.max_nodes:
            waiting = next(filter(_waits_for_pool, pods), None)
            if waiting:
                self._order_node(waiting, now)

    def _order_node(self, pod: Object, now: float) -> None:
        self._next_node_at = now + BOOT_SECONDS
        size = len(self._last_used)
        change = f"{AUTOSCALED_POOL['pool']} {size}->{size + 1} (max: {self.max_nodes})"
        post_event(
            self._api,
            pod,
            source="cluster-autoscaler",
            reason="TriggeredScaleUp",
            message=f"pod triggered scale-up: [{{{change}}}]",
        )

    def _add_node(self, now: float) -> None:
        name = next(self._names)
        add_node(self._api, autoscaled_node(name))
        self._last_used[name] = now
        self._next_node_at = None


def _waits_for_pool(pod: Object) -> bool:
    selects_pool = AUTOSCALED_POOL.items() <= pod["spec"].get("nodeSelector", {}).items()
    reasons = {condition.get("reason") for condition in pod["status"].get("conditions", [])}
    return selects_pool and "Unschedulable" in reasons
