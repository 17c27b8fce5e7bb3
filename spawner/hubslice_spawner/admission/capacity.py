"""How many more pods of a kind could start, beside all that is promised and reserved."""

from dataclasses import dataclass

from hubslice_config import Pool

from ..cluster.amounts import Amounts
from ..cluster.effective_pod import EffectivePod
from ..cluster.occupancy import Occupancy
from ..cluster.placement import Demand
from ..cluster.resource_quotas import namespace_availability
from ..cluster.rules import ClusterRules
from ..cluster.view import ClusterView
from ..policy.availability import Availability, Shortage
from ..signals import Changes
from .promises import Promises
from .reservations import Reservations

_PATIENCE_SECONDS = 10


@dataclass
class Capacity:
    _view: ClusterView
    _rules: ClusterRules
    _occupancy: Occupancy
    _promises: Promises
    _reservations: Reservations
    _changes: Changes

    def __post_init__(self) -> None:
        self._node_sizes: dict[object, Amounts] = {}  # by pool, for when it has scaled to zero

    async def until_known(self) -> None:
        """For a few seconds at most, and not at all for a hub that may never know."""
        view = self._view
        await self._changes.until(
            lambda: view.knows_capacity or view.rules_for_capacity(), None, _PATIENCE_SECONDS
        )

    def availability(self, pod: EffectivePod) -> Availability:
        if pod.forbidden:
            return Availability(0, Shortage.NAMESPACE_FORBIDS, pod.forbidden)
        self._promises.settle()
        share = None
        if quotas := self._rules.resource_quotas:
            on_their_way = [*self._reservations.on_their_way(), *self._promises.ahead()]
            share = namespace_availability(pod, quotas.values(), on_their_way)
            if share and not share.free:
                return share
        if not self._view.knows_capacity:
            return Availability(None, cause="The hub cannot see what is free at the moment.")
        if pod.unjudgeable:
            return Availability(None, cause=pod.unjudgeable)
        on_nodes = self._occupancy.availability(pod.demand)
        if share and (share.free or 0) < (on_nodes.free or 0):
            return Availability(share.free)
        return on_nodes

    def fits_namespace(self, promise_key: str, pod: EffectivePod) -> bool:
        """Whether the ResourceQuotas leave a promised place beside all the others."""
        if not (quotas := self._rules.resource_quotas):
            return True
        others = [each for key, each in self._promises.held.items() if key != promise_key]
        others += self._reservations.on_their_way()
        share = namespace_availability(pod, quotas.values(), others)
        return share is None or bool(share.free)

    def nodes_to_come(self, pool: Pool | None) -> int:
        """That an autoscaler may still add."""
        if not (pool and pool.autoscale):
            return 0
        return max(pool.autoscale.max_nodes - self._occupancy.count_nodes(pool.labels), 0)

    def are_new_nodes_taken(self, pool: Pool, demand: Demand) -> bool | None:
        """Whether those who wait for the pool's last nodes leave no room there for this pod.

        None if that depends on the size of a node, and none of the pool's has been seen.
        """
        key = tuple(pool.labels.items())
        if node := self._occupancy.any_node(pool.labels):
            self._node_sizes[key] = self._node_sizes.get(key, {}) | node.allocatable
        nodes, size = self.nodes_to_come(pool), self._node_sizes.get(key, {})
        waiting = self._occupancy.waiting_for_nodes(pool.labels) if nodes else []
        if not 0 < nodes <= len(waiting):
            return False
        if not all(size.get(resource) for resource, _ in demand.requests):
            return None
        return any(
            needed + sum(dict(each.requests).get(resource, 0) for each in waiting)
            > nodes * size[resource]
            for resource, needed in demand.requests
        )
