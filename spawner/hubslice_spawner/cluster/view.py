"""What the cluster has free: its nodes, less every tenant's pods."""

from typing import Any

from ..signals import Changes
from .nodes import Nodes
from .objects import Pod
from .occupancy import Occupancy
from .own_pods import OwnPods
from .rules import ClusterRules
from .watch import Kind, Watch
from .workload_pod import FINISHED


class ClusterView:
    """Adds other tenants' pods to the occupancy, and says how far that can be trusted."""

    def __init__(
        self,
        occupancy: Occupancy,
        nodes: Nodes,
        own: OwnPods,
        rules: ClusterRules,
        changes: Changes,
    ) -> None:
        self._occupancy, self._own, self._changes = occupancy, own, changes
        self._nodes_watch = nodes.watch
        kind = Kind("pods", fields=",".join(f"status.phase!={phase}" for phase in FINISHED))
        self.watch = Watch(kind, Pod, self._on_pod, changes.notify_workloads)
        self.watches: list[Watch[Any]] = [nodes.watch, self.watch, *rules.watches.values()]
        """All but those of our own pods."""

    @property
    def sees_pods(self) -> bool:
        return self.watch.live

    @property
    def knows_capacity(self) -> bool:
        return self._nodes_watch.live and self.watch.live and self._own.live

    def rules_for_capacity(self) -> list[str]:
        """The RBAC rules that it lacks to know what is free."""
        return [watch.kind.rule for watch in (self._nodes_watch, self.watch) if watch.forbidden]

    def missing_rules(self) -> list[str]:
        return [it.kind.rule for it in (*self.watches, *self._own.watches) if it.forbidden]

    def _on_pod(self, key: str, pod: Pod | None) -> None:
        # Ours are left to their own watch: the one that starts and stops wait on.
        if not self._own.follows(key, pod):
            if not (pod and self._occupancy.occupy_with(key, pod)):
                self._occupancy.vacate(key)
            self._changes.notify()
