"""Places that are kept for people who have not started yet: restarts, booked seats, the line.

They are laid out anew, in their order, before anyone is told what is free. So a place that has
just been freed is never on offer to a passer-by, not even for a moment.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..cluster.effective_pod import EffectivePod
from ..cluster.occupancy import Occupancy, Place
from ..cluster.placement import Demand
from ..cluster.rules import ClusterRules

_NEVER_PREEMPTED = 2**31


class Promise(NamedTuple):
    key: str
    pod: EffectivePod
    replaces: str = ""
    """The key of a pod that would leave for it."""
    lane: object = None
    """Where that is not its pod's own."""


def lane_of(demand: Demand) -> object:
    """People wait behind one another if their scarcest resource, and their nodes, are the same."""
    return demand.requests[0][0], demand.selector, demand.terms


class Promises:
    """One that fits holds a place. In each lane, the first that does not lays claim to a node."""

    def __init__(self, occupancy: Occupancy, rules: ClusterRules, own_pods: Container[str]) -> None:
        self._sources: list[Callable[[], Iterable[Promise]]] = []
        self.held: dict[str, EffectivePod] = {}
        self._claims: list[str] = []
        self._occupancy, self._rules, self._own_pods = occupancy, rules, own_pods
        self._version: tuple[int, int] | None = None
        self._frozen = False
        self._own: str | None = None

    def add_source(self, source: Callable[[], Iterable[Promise]]) -> None:
        """Its promises come after those of the sources before it."""
        self._sources.append(source)

    def renew(self) -> None:
        """A source has changed."""
        self._version = None

    def settle(self) -> None:
        occupancy = self._occupancy
        if self._frozen or self._version == (occupancy.version, self._rules.version):
            return
        for key in (*self.held, *self._claims):
            occupancy.put(key, None)
        occupancy.settle()  # pods that wait for a node would get it first
        self.held, self._claims = {}, []
        unmet: set[Demand] = set()
        stalled: set[object] = set()
        for key, pod, replaces, lane in (it for source in self._sources for it in source()):
            demand = pod.demand
            if demand in unmet:
                continue
            # A server's place is its owner's to reuse only if nobody is before them.
            own_lane = lane or lane_of(demand)
            is_first = own_lane not in stalled
            if place := self._place(demand, replaces if is_first else ""):
                occupancy.put(key, place)
                self.held[key] = pod
                continue
            unmet.add(demand)
            stalled.add(own_lane)
            if is_first and (claim := self._claim(demand, replaces)):
                occupancy.put(key, claim)
                self._claims.append(key)
        self._version = (occupancy.version, self._rules.version)

    def ahead(self) -> Iterator[EffectivePod]:
        """The held places that come before that of whoever is being judged."""
        for key, pod in self.held.items():
            if key == self._own:
                break
            if self._occupancy.place_of(key):  # or else it is theirs, and was left out
                yield pod

    def kept_from(self, demand: Demand) -> list[str]:
        """The nodes on which such a pod would take what is promised."""
        places = map(self._occupancy.place_of, (*self.held, *self._claims))
        promised = {place[0] for place in places if place}
        taken = self._occupancy.taken_nodes(demand) if promised else ()
        return sorted(promised.intersection(taken))

    @contextmanager
    def frozen(self, places: Iterable[str]) -> Iterator[None]:
        """Nobody moves up meanwhile, and no claim reaches for these places, which have an owner."""
        self.settle()
        occupancy, was_frozen = self._occupancy, self._frozen
        nodes = {place[0] for place in map(occupancy.place_of, places) if place}
        claims = {key: occupancy.place_of(key) for key in self._claims}
        self._frozen = True
        try:
            with occupancy.without(*(k for k, at in claims.items() if at and at[0] in nodes)):
                yield
        finally:
            self._frozen = was_frozen
            if not was_frozen and self._version is not None:
                self._version = (occupancy.version, self._version[1])

    @contextmanager
    def seen_by(self, key: str | None) -> Iterator[None]:
        """The cluster as it is for the one to whom this key's place is promised."""
        if key is None:
            yield
            return
        self.settle()
        with self.frozen([] if key in self._claims else [key]), self._occupancy.without(key):
            self._own = key
            try:
                yield
            finally:
                self._own = None

    def _place(self, demand: Demand, replaces: str) -> Place | None:
        """A free one, or else what it needs beyond the pod that it replaces."""
        occupancy, requests = self._occupancy, demand.requests
        if node := occupancy.likely_node(demand):
            return node, _NEVER_PREEMPTED, requests
        own = occupancy.place_of(replaces)
        if not (own and occupancy.suits(own[0], demand)):
            return None
        left, has = occupancy.left_on(own[0], demand, replaces.__ne__), dict(own[2])
        if any(left[resource] < needed for resource, needed in requests):
            return None
        rest = ((name, max(needed - has.get(name, 0), 0)) for name, needed in requests[:-1])
        return own[0], _NEVER_PREEMPTED, (*rest, ("pods", 1))

    def _claim(self, demand: Demand, replaces: str) -> Place | None:
        """On the node that is nearest to having room, so that small starts cannot starve it."""
        occupancy, requests = self._occupancy, demand.requests

        def shortfalls(node: str, counts: Callable[[str], bool] = lambda key: True) -> list[int]:
            left = occupancy.left_on(node, demand, counts)
            return [max(needed - left[resource], 0) for resource, needed in requests]

        def distance(node: str) -> tuple[bool, list[int], str]:
            # Other tenants' pods may stay for good.
            hopeless = any(shortfalls(node, lambda key: key not in self._own_pods))
            return hopeless, shortfalls(node, replaces.__ne__), node

        node = min(occupancy.taken_nodes(demand), key=distance, default=None)
        if node is None:
            return None
        # While it lacks a GPU, it leaves the node's cores to those who need other GPUs.
        lacking = next(index for index, short in enumerate(shortfalls(node)) if short)
        return node, _NEVER_PREEMPTED, (*requests[:-1][: lacking + 1], ("pods", 1))
