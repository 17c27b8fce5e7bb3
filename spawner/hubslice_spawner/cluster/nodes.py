"""The cluster's nodes: what each offers, and whether it is still there for its pods."""

from collections.abc import Callable
from typing import NamedTuple

from hubslice_config.periods import seconds

from ..signals import Changes
from .objects import Node
from .occupancy import Occupancy
from .own_pods import OwnPods
from .placement import NodeFacts
from .watch import Kind, Watch
from .workload_pod import WorkloadPod

_NODE_MAY_COME_SECONDS = 10
_KUBELET_MAY_LAG_SECONDS = 30


class Health(NamedTuple):
    ready: bool
    since: int | None


class Nodes:
    def __init__(
        self, occupancy: Occupancy, pods: OwnPods, changes: Changes, clock: Callable[[], int]
    ) -> None:
        self.watch = Watch(Kind("nodes"), Node, self._on_node, changes.notify_workloads)
        self._occupancy, self._pods, self._changes, self._clock = occupancy, pods, changes, clock
        self._health: dict[str, Health] = {}
        self._removed: set[str] = set()

    @property
    def live(self) -> bool:
        return self.watch.live

    @property
    def never_seen(self) -> bool:
        """The hub has no right to."""
        return self.watch.forbidden and not self.watch.listed

    def health_for(self, pod: WorkloadPod) -> Health | None:
        """None where we cannot tell."""
        if self.never_seen and pod.grace_ends_at and not pod.finished:
            # All that then shows of a lost node is that no kubelet ends its pods.
            overdue_at = pod.grace_ends_at + _KUBELET_MAY_LAG_SECONDS
            return Health(False, overdue_at) if self._clock() >= overdue_at else None
        if not self.watch.live or pod.bound_at is None:
            return None
        if health := self._health.get(pod.node):
            return health
        may_come = self._clock() < pod.bound_at + _NODE_MAY_COME_SECONDS  # the watch may lag
        return None if may_come else Health(False, None)

    def is_lost_to(self, pod: WorkloadPod) -> bool:
        health = self.health_for(pod)
        return health is not None and not health.ready

    def is_gone(self, name: str) -> bool:
        return not self.never_seen and (name in self._removed or name not in self._health)

    def _on_node(self, name: str, node: Node | None) -> None:
        self._occupancy.set_node(name, NodeFacts.of(node) if node else None)
        former = self._health.pop(name, None)
        if node:
            ready = next((c for c in node.status.conditions if c.type == "Ready"), None)
            since = ready and ready.last_transition_time
            is_ready = ready is None or ready.status == "True"
            self._health[name] = Health(is_ready, seconds(since) if since else None)
            self._removed.discard(name)
        elif former and self.watch.live:
            self._remember_removal(name, former)
        if node and former is None:
            self._pods.identify_anew(name)
        if former != self._health.get(name):
            self._changes.notify_workloads()
        self._changes.notify()

    def _remember_removal(self, name: str, former: Health) -> None:
        """For as long as our pods are bound to it."""
        self._health[name] = Health(False, self._clock()) if former.ready else former
        self._removed.add(name)
        for unused in self._removed - {pod.node for pod in self._pods.by_key.values()}:
            self._removed.remove(unused)
            self._health.pop(unused, None)
