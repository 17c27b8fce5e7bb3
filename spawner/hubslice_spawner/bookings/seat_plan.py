"""Where each booking's seats would go if it began now, and which servers must end for it."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hubslice_config import Pool

from ..cluster.amounts import Amounts, add
from ..cluster.estimate import PLACEHOLDER_PREFIX
from ..cluster.node_marks import FOR_BATCH
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.placement import Demand, selects, untolerated
from ..cluster.workload_pod import WorkloadPod
from ..policy.seating import Occupant, Site, crowds, in_the_way, less, seat

_TO_COME = "to-come:"
_PLANNED_WITHIN_SECONDS = 15


class Need(NamedTuple):
    booking: int
    opens_at: int
    ends_at: int
    demand: Demand
    pool: Pool | None
    seats: int
    seated: frozenset[str]
    """The runs that have one of the seats already."""
    displaces: frozenset[str] | None
    """The runs that it may end, beside those that end by then anyway. None for any."""


class _Moment(NamedTuple):
    need: Need
    seats: Amounts
    """All that is booked on one node as this booking opens."""


@dataclass
class Sites:
    """The nodes on which seats could go, with the runs that could be ended there."""

    _occupancy: Occupancy
    _pods: OwnPods
    _clock: Callable[[], int]
    _ends: Mapping[str, int]
    nodes_to_come: Callable[[Pool | None], int]

    def of(self, need: Need, seated: frozenset[str], ending: Container[str]) -> Iterator[Site]:
        """`ending` are the runs that an earlier booking stops."""
        demand, emptiest = need.demand, None
        for name, node in self._occupancy.nodes.items():
            taints = {taint.key for taint in untolerated(demand, node)}
            if not selects(demand, node) or taints - {FOR_BATCH}:
                continue

            def stays(key: str, closed: bool = bool(taints)) -> bool:
                """Batch work has gone by the time that the pool opens."""
                return not (closed or key in self._pods.by_key or ":" in key or _is_promised(key))

            free = emptiest = self._occupancy.left_on(name, demand, stays)
            occupants = []
            for key, (_, _, requests) in self._occupancy.occupants_of(name).items():
                pod = self._pods.by_key.get(key)
                if not pod or pod.terminating or pod.stamp.run in ending:
                    continue
                foretold = self._was_shown_an_end(pod, need.opens_at)
                was_told = foretold or need.displaces is None or pod.stamp.run in need.displaces
                if pod.stamp.run in seated or not was_told:
                    free = dict(less(free, dict(requests)))
                else:
                    rank = (foretold, pod.bound_at or math.inf)
                    occupants.append(Occupant(rank, pod.stamp.run, dict(requests)))
            yield Site(name, free, sorted(occupants))
        # While no node is up, nobody knows what one holds.
        free = emptiest or add({}, dict(demand.requests), 2**20)
        for number in range(self.nodes_to_come(need.pool)):
            yield Site(f"{_TO_COME}{demand.selector}:{number}", free)

    def _was_shown_an_end(self, pod: WorkloadPod, by: int) -> bool:
        """At its start. One that has been extended or renewed since no longer counts."""
        now, shown = self._clock(), pod.stamp.shown_end or math.inf
        is_new = now < (pod.bound_at or now) + _PLANNED_WITHIN_SECONDS
        end = self._ends.get(pod.stamp.run, shown if is_new else math.inf)
        return now < shown <= by and (shown == by or end <= by)


class SeatPlan:
    def __init__(self, sites: Sites, occupancy: Occupancy, needs: Iterable[Need] = ()) -> None:
        self.lacking: dict[int, int] = {}
        """By booking, the seats that find no place."""
        self.must_end: dict[str, int] = {}
        """By run, the first booking that it is in the way of."""
        self._sites, self._occupancy = sites, occupancy
        self._moments: dict[str, list[_Moment]] = {}
        self._take_all_new_nodes: list[Need] = []
        under_way: list[tuple[Need, dict[str, int]]] = []
        for need in sorted(needs, key=lambda need: (need.opens_at, need.booking)):
            under_way = [each for each in under_way if each[0].ends_at > need.opens_at]
            under_way.append((need, self._place(need, under_way)))

    def displaced_by(self, booking: int) -> frozenset[str]:
        return frozenset(run for run, number in self.must_end.items() if number == booking)

    def first_in_the_way(
        self, demand: Demand, pool: Pool | None, now: int, own: Iterable[int]
    ) -> tuple[int | None, list[str]]:
        """The booking for which a new pod must end, and the nodes where it would be an earlier one.

        `own` are bookings of which it would be a seat.
        """
        occupancy, takes, own = self._occupancy, dict(demand.requests), set(own)

        def is_to_come(need: Need) -> bool:
            return now < need.opens_at and need.booking not in own

        open_nodes, firsts = occupancy.open_nodes(demand), {}
        if not open_nodes:
            rivals = (n for n in self._take_all_new_nodes if n.pool == pool and is_to_come(n))
            return next((need.booking for need in rivals), None), []
        for node in filter(open_nodes.__contains__, self._moments):
            left = occupancy.left_on(node, demand, lambda key: not _is_promised(key))
            for need, seats in self._moments[node]:
                if is_to_come(need) and crowds(takes, less(left, seats), seats):
                    firsts[node] = need
                    break
        if len(firsts) < len(open_nodes):
            return None, list(firsts)
        last = max(firsts.values(), key=lambda need: need.opens_at)
        return last.booking, [
            node for node, need in firsts.items() if need.opens_at < last.opens_at
        ]

    def _place(self, need: Need, under_way: list[tuple[Need, dict[str, int]]]) -> dict[str, int]:
        booked: dict[str, Amounts] = {}
        for other, nodes in under_way:
            for node, count in nodes.items():
                add(booked.setdefault(node, {}), dict(other.demand.requests), count)
        seated = need.seated.union(*(other.seated for other, _ in under_way))
        takes, sites = dict(need.demand.requests), {}

        def beside_the_others() -> Iterator[Site]:
            for site in self._sites.of(need, seated, self.must_end):
                sites[site.node] = site
                yield site._replace(free=less(site.free, booked.get(site.node, {})))

        wanted = need.seats - len(need.seated - self.must_end.keys())
        placed = seat(takes, wanted, beside_the_others())
        self.lacking[need.booking] = wanted - placed.total()
        for node, count in placed.items():
            seats = add(booked.get(node, {}), takes, count)
            self._moments.setdefault(node, []).append(_Moment(need, seats))
            for run in in_the_way(sites[node], seats):
                self.must_end[run] = need.booking
        used = sum(node.startswith(_TO_COME) for node in placed.keys() | booked.keys())
        if used and used >= self._sites.nodes_to_come(need.pool):
            self._take_all_new_nodes.append(need)
        return placed


def _is_promised(key: str) -> bool:
    return key.startswith(("seat:", "hold:")) or f"/{PLACEHOLDER_PREFIX}" in key
