"""Who takes how much of each node, and how many more pods of a kind would fit.

An event touches one node, whatever the size of the cluster. Counts are kept for each kind of pod
that was asked about, and catch up on the changed nodes when they are next read.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum, auto
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ..policy.availability import Availability, Shortage
from .amounts import Amounts, add, describe, held_by, is_extended
from .node_marks import FOR_BATCH
from .objects import Pod
from .placement import Demand, NodeFacts, is_passing, selects, untolerated

Requests = tuple[tuple[str, int], ...]
Place = tuple[str, int, Requests]
"""A node, a priority, and what is taken there."""


class _Hurdle(IntEnum):
    """Why a node takes no pod. The later, the nearer it came."""

    TAINT = auto()
    NOT_OFFERED = auto()
    TOO_SMALL = auto()
    CLOSED = auto()
    OUT_OF_SERVICE = auto()
    TAKEN = auto()


class _Obstacle(NamedTuple):
    hurdle: _Hurdle
    position: int = 0
    """Of the lacking resource among the requests."""
    offered: int = 0
    taint: str = ""


class _Tally:
    def __init__(self) -> None:
        self.version = -1
        self.free = 0
        self.spare: dict[str, int] = {}
        self.blocked: dict[str, _Obstacle] = {}
        self.obstacles: Counter[_Obstacle] = Counter()

    def put(self, node: str, verdict: int | _Obstacle | None) -> None:
        self.free -= self.spare.pop(node, 0)
        if former := self.blocked.pop(node, None):
            self.obstacles[former] -= 1
            if not self.obstacles[former]:
                del self.obstacles[former]
        if isinstance(verdict, int):
            self.spare[node] = verdict
            self.free += verdict
        elif verdict:
            self.blocked[node] = verdict
            self.obstacles[verdict] += 1


@lru_cache(maxsize=4096)
def _shared(requests: Requests) -> Requests:
    """Most pods are of a few sizes, so they can share one tuple."""
    return requests


class Occupancy:
    def __init__(self) -> None:
        self.version = 0
        self.nodes_version = 0
        """Changes with the nodes themselves, and not with their occupants."""
        self.nodes: dict[str, NodeFacts] = {}
        self._used: dict[str, dict[int, Amounts]] = {}  # by node, then by priority
        self._occupants: dict[str, Place] = {}
        self._by_node: dict[str, dict[str, Place]] = {}
        self._expected: dict[str, Demand] = {}
        self._homeless: dict[str, Demand] = {}
        self._left_out: tuple[str, ...] = ()
        self._settled = -1
        self._changed: OrderedDict[str, int] = OrderedDict()
        self._tally_of = lru_cache(maxsize=1024)(lambda demand: _Tally())

    def set_node(self, name: str, node: NodeFacts | None) -> None:
        if node == self.nodes.get(name):
            return  # a heartbeat
        if node:
            self.nodes[name] = node
        else:
            del self.nodes[name]
        self.nodes_version += 1
        self._touch(name)
        for key in [key for key in self.occupants_of(name) if key in self._expected]:
            self.put(key, None)
            self._homeless[key] = self._expected[key]

    def occupy(self, key: str, node: str, priority: int, requests: Amounts) -> None:
        self._expected.pop(key, None)
        self._homeless.pop(key, None)
        self.put(key, (node, priority, _shared((*requests.items(), ("pods", 1)))))

    def occupy_with(self, key: str, pod: Pod) -> bool:
        """False if it has no node yet."""
        node = pod.spec.node_name or pod.status.nominated_node_name
        if node:
            self.occupy(key, node, pod.spec.priority or 0, held_by(pod))
        return bool(node)

    def expect(self, key: str, demand: Demand, node: str | None = None) -> None:
        """Hold a place for a pod that is not bound yet, where it is likely to land."""
        if self._expected.get(key) != demand:
            self.vacate(key)
            self._expected[key] = self._homeless[key] = demand
            self.version += 1
            self._house(key, demand, node)

    def place_of(self, key: str) -> Place | None:
        return self._occupants.get(key)

    def occupants_of(self, node: str) -> Mapping[str, Place]:
        """By key: `namespace/name` for a pod, and `kind:...` for a place that is promised."""
        return self._by_node.get(node, {})

    def vacate(self, key: str) -> None:
        if self._expected.pop(key, None):
            self._homeless.pop(key, None)
            self.version += 1
        self.put(key, None)

    @contextmanager
    def without(self, *keys: str) -> Iterator[None]:
        """See the cluster as if these had left, with nobody taking their place."""
        self.settle()
        away = {key: self._occupants[key] for key in keys if key in self._occupants}
        homeless, self._homeless = self._homeless, {}
        left_out, self._left_out = self._left_out, (*self._left_out, *keys)
        for key in away:
            self.put(key, None)
        try:
            yield
        finally:
            self._homeless, self._left_out = homeless, left_out
            for key, place in away.items():
                self.put(key, place)

    def availability(self, demand: Demand) -> Availability:
        self.settle()
        tally = self._tally(demand)
        if tally.free:
            return Availability(tally.free)
        return Availability(0, *_explain(demand, max(tally.obstacles, default=None)))

    def count_nodes(self, labels: Mapping[str, str]) -> int:
        tally = self._tally_with(labels)
        return len(tally.spare) + len(tally.blocked)

    def any_node(self, labels: Mapping[str, str]) -> NodeFacts | None:
        tally = self._tally_with(labels)
        return next((self.nodes[name] for name in chain(tally.spare, tally.blocked)), None)

    def _tally_with(self, labels: Mapping[str, str]) -> _Tally:
        return self._tally(Demand((("pods", 1),), tuple(labels.items())))

    def waiting_for_nodes(self, labels: Mapping[str, str]) -> list[Demand]:
        """Our pods and starts that select these labels, and that no node has room for."""
        return [
            demand
            for key, demand in self._expected.items()
            if key not in self._occupants and key not in self._left_out
            if all(label in demand.selector for label in labels.items())
        ]

    def settle(self) -> None:
        if self._settled != self.version:
            for key, demand in list(self._homeless.items()):
                self._house(key, demand)
            self._settled = self.version

    def open_nodes(self, demand: Demand) -> Collection[str]:
        return self._tally(demand).spare.keys()

    def taken_nodes(self, demand: Demand) -> list[str]:
        """Those that would take the pod, were it not for their occupants."""
        blocked = self._tally(demand).blocked
        return [node for node, obstacle in blocked.items() if obstacle.hurdle is _Hurdle.TAKEN]

    def suits(self, node: str, demand: Demand) -> bool:
        """Whether it would take the pod if it were empty."""
        tally = self._tally(demand)
        obstacle = tally.blocked.get(node)
        return obstacle.hurdle is _Hurdle.TAKEN if obstacle else node in tally.spare

    def likely_node(self, demand: Demand, avoid: Collection[str] = ()) -> str | None:
        spare, packs = self._tally(demand).spare, is_extended(demand.requests[0][0])
        nodes = [node for node in spare if node not in avoid] if avoid else spare
        return (min if packs else max)(nodes, key=spare.__getitem__, default=None)

    def left_on(
        self, node: str, demand: Demand, counts: Callable[[str], bool] = lambda key: True
    ) -> Amounts:
        """What a node has for such a pod, beside those of its occupants that count."""
        left = dict(self.nodes[node].allocatable)
        for key, (_, priority, requests) in self.occupants_of(node).items():
            if (priority >= demand.priority or not demand.preempts) and counts(key):
                add(left, dict(requests), -1)
        return left

    def _house(self, key: str, demand: Demand, node: str | None = None) -> None:
        if node := node or self.likely_node(demand):
            del self._homeless[key]
            self.put(key, (node, demand.priority, demand.requests))

    def put(self, key: str, place: Place | None) -> None:
        former = self._occupants.get(key)
        if former == place:
            return
        if former:
            del self._occupants[key], self._by_node[former[0]][key]
            if not self._by_node[former[0]]:
                del self._by_node[former[0]]
            self._book(*former, sign=-1)
        if place:
            self._occupants[key] = self._by_node.setdefault(place[0], {})[key] = place
            self._book(*place, sign=1)

    def _book(self, node: str, priority: int, requests: Requests, sign: int) -> None:
        by_priority = self._used.setdefault(node, {})
        used = by_priority.setdefault(priority, {})
        for resource, amount in requests:
            used[resource] = used.get(resource, 0) + sign * amount
        if not used["pods"]:
            del by_priority[priority]
            if not by_priority:
                del self._used[node]
        self._touch(node)

    def _touch(self, node: str) -> None:
        self.version += 1
        self._changed[node] = self.version
        self._changed.move_to_end(node)
        if len(self._changed) > 2 * max(len(self.nodes), len(self._used)) + 1000:
            # Mostly nodes that are long gone: start afresh.
            self._changed = OrderedDict.fromkeys(self.nodes, self.version)
            self._tally_of.cache_clear()

    def _tally(self, demand: Demand) -> _Tally:
        tally: _Tally = self._tally_of(demand)
        if tally.version != self.version:
            for name in reversed(self._changed):
                if self._changed[name] <= tally.version:
                    break
                node = self.nodes.get(name)
                if node and selects(demand, node):
                    tally.put(name, self._judge(demand, node))
                elif name in tally.spare or name in tally.blocked:
                    tally.put(name, None)
            tally.version = self.version
        return tally

    def _judge(self, demand: Demand, node: NodeFacts) -> int | _Obstacle:
        taints = untolerated(demand, node) if node.taints else ()
        for taint in taints:
            if not is_passing(taint) and taint.key != FOR_BATCH:
                return _Obstacle(_Hurdle.TAINT, taint=taint.key)
        for position, (resource, needed) in enumerate(demand.requests):
            offered = node.allocatable.get(resource, 0)
            if offered < needed and (offered or not taints):
                hurdle = _Hurdle.TOO_SMALL if offered else _Hurdle.NOT_OFFERED
                return _Obstacle(hurdle, position, offered)
        if taints:
            closed = any(taint.key == FOR_BATCH for taint in taints)
            return _Obstacle(_Hurdle.CLOSED if closed else _Hurdle.OUT_OF_SERVICE)

        staying = [
            used
            for priority, used in self._used.get(node.name, {}).items()
            if priority >= demand.priority or not demand.preempts
        ]
        counts = []
        for position, (resource, needed) in enumerate(demand.requests):
            left = node.allocatable[resource]
            for used in staying:
                left -= used.get(resource, 0)
            if left < needed:
                return _Obstacle(_Hurdle.TAKEN, position)
            counts.append(left // needed)
        return min(counts)


def _explain(demand: Demand, nearest: _Obstacle | None) -> tuple[Shortage, str]:
    if nearest is None:
        labels = ", ".join(f"{key}={value}" for key, value in demand.selector)
        wanted = f"the labels {labels}" if labels and not demand.terms else "the labels it needs"
        return Shortage.NO_NODES, f"No node has {wanted}."
    resource, needed = demand.requests[nearest.position]
    match nearest.hurdle:
        case _Hurdle.TAINT:
            return Shortage.NO_NODES, f"Its nodes are reserved by the taint {nearest.taint}."
        case _Hurdle.NOT_OFFERED:
            return Shortage.NO_NODES, f"None of its nodes offers {resource}."
        case _Hurdle.TOO_SMALL:
            return Shortage.TOO_SMALL, (
                f"It needs {describe(resource, needed)}, and its nodes offer at most "
                f"{describe(resource, nearest.offered)}."
            )
        case _Hurdle.CLOSED:
            return Shortage.BUSY, "Its nodes are closed to notebooks at present."
        case _Hurdle.OUT_OF_SERVICE:
            return Shortage.BUSY, "Its nodes are out of service."
    if is_extended(resource):
        cause = "All are in use." if needed == 1 else f"No node has {needed} of these free."
        return Shortage.BUSY, cause
    lacking = "a pod slot" if resource == "pods" else describe(resource, needed)
    where = "node with a free GPU" if is_extended(demand.requests[0][0]) else "node"
    return Shortage.BUSY, f"No {where} has {lacking} left."
