"""Who waits for which template, and in which order."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hubslice_config import Catalog

from ..admission.capacity import Capacity
from ..admission.holdings import Holdings
from ..admission.promises import Promise, Promises, lane_of
from ..admission.reservations import Reservations
from ..cluster.effective_pod import EffectivePod
from ..cluster.estimate import read_estimate
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.placement import Demand
from ..cluster.rules import ClusterRules
from ..cluster.workload_pod import WorkloadPod
from ..policy.grants import HOUR
from ..policy.quota import QuotaStatus
from ..policy.stamp import account_scope
from ..policy.turns import Release, Turn, expected_at, time_in_words
from ..signals import Changes
from ..store.cached_table import CachedTable
from ..store.waitlist import WaitlistEntry
from .reach import tied

_HOLD = "hold:"


def hold_key(number: int) -> str:
    return f"{_HOLD}{number}"


class Obstacle(NamedTuple):
    """Why someone could not start even with a place. They keep theirs, and block nobody."""

    reason: str
    until: int | None = None
    dormant: bool = False
    """What they wait for is not on offer to them."""


@dataclass
class Waitlist:
    _table: CachedTable[WaitlistEntry]
    _ends: Mapping[str, int]
    """The known end of each run."""
    _promises: Promises
    _reservations: Reservations
    _capacity: Capacity
    _occupancy: Occupancy
    _holdings: Holdings
    _pods: OwnPods
    _rules: ClusterRules
    _changes: Changes

    def __post_init__(self) -> None:
        self.barred: dict[int, Obstacle] = {}
        self.starting: set[str] = set()
        """The accounts for which we are starting what they waited for."""
        self._seated: set[int] = set()
        self._narrowed: dict[int, EffectivePod] = {}
        self._wanted: set[Demand] = set()
        self._lanes: dict[object, list[int]] = {}
        self._numbers: dict[str, int] = {}
        self._table.on_change = self._changed
        self._promises.add_source(self._lay_out)
        self._changed()

    @property
    def entries(self) -> Mapping[int, WaitlistEntry]:
        """By number, in the order of joining."""
        return self._table.items

    @property
    def keeps_places(self) -> bool:
        return bool(self.entries)

    @property
    def bears_on_starts(self) -> bool:
        return bool(self.entries or self._ends)

    def bar(self, number: int, obstacle: Obstacle | None) -> None:
        was_barred = self.barred.pop(number, None) is not None
        if obstacle:
            self.barred[number] = obstacle
        if was_barred != bool(obstacle):
            self._changed()

    def narrow(self, number: int, pod: EffectivePod | None) -> None:
        """In place of its estimate, which may go on any node."""
        former = self._narrowed.pop(number, None)
        self._narrowed |= {number: pod} if pod else {}
        if (former and former.demand) != (pod and pod.demand):
            self._changed()

    def seat(self, number: int, seated: bool) -> None:
        """Someone who has a booked seat needs no other place."""
        if seated != (number in self._seated):
            self._seated ^= {number}
            self._changed()

    def is_promised(self, number: int) -> bool:
        """Whether a place is kept for them, which they may not have been told yet."""
        self._promises.settle()
        return hold_key(number) in self._promises.held

    def has_untold_holds(self) -> bool:
        held = (key.removeprefix(_HOLD) for key in self._promises.held if key.startswith(_HOLD))
        return any(not self.entries[int(number)].held_until for number in held)

    def number_of(self, account: str, template: str | None = None) -> int | None:
        number = self._numbers.get(account)
        return number if number and template in (None, self.entries[number].template) else None

    def entry_of(self, account: str) -> WaitlistEntry | None:
        number = self.number_of(account)
        return self.entries[number] if number else None

    def hold_of(self, account: str, template: str) -> str | None:
        number = self.number_of(account, template)
        return hold_key(number) if number else None

    def runs_of(self, entry: WaitlistEntry) -> set[str]:
        """The starts and runs with which they have taken their turn."""
        held = self._holdings.of(account_scope(entry.account)).values()
        wanted = (entry.kind, entry.template)
        runs = {stamp.run for stamp in held if (stamp.kind, stamp.template) == wanted and stamp.run}
        return runs.difference(entry.earlier_runs)

    def is_restarting(self, entry: WaitlistEntry) -> bool:
        """Their server is being replaced by what they waited for, and that keeps their place."""
        return self._reservations.restarts_into(entry.pod_key) == entry.template

    def is_starting(self, entry: WaitlistEntry) -> bool:
        """By our hand."""
        return entry.account in self.starting or self.is_restarting(entry)

    def is_taking_turn(self, entry: WaitlistEntry) -> bool:
        """By our hand or their own."""
        return bool(self.runs_of(entry)) or self.is_starting(entry)

    def is_dormant(self, number: int) -> bool:
        return number in self.barred and self.barred[number].dormant

    def lengths(self) -> Counter[str]:
        """By template."""
        return Counter(it.template for n, it in self.entries.items() if not self.is_dormant(n))

    def positions(self) -> dict[int, int]:
        """Of those who wait for a place, each among those who wait for the same."""
        self._promises.settle()
        entries = self.entries
        lanes = ([n for n in lane if not entries[n].held_until] for lane in self._lanes.values())
        return {number: at for lane in lanes for at, number in enumerate(lane, 1)}

    def turn(self, catalog: Catalog, who: QuotaStatus, template: str, demand: Demand) -> Turn:
        now, entries = who.now, self.entries
        # At opening time, before the first passer-by is told what is free.
        if over := [n for n, each in self.barred.items() if each.until and each.until <= now]:
            self.barred = {n: self.barred[n] for n in self.barred.keys() - over}
            self._changed()
        self._promises.settle()
        own, lane = self.number_of(who.account, template), self._lanes.get(lane_of(demand), [])
        ahead = lane[: lane.index(own)] if own in lane else [n for n in lane if not own or n < own]
        if own and (until := entries[own].held_until):
            return Turn(in_line=True, held_until=time_in_words(until, now, catalog.time_zone))
        waiting = [number for number in ahead if not entries[number].held_until]
        expected = ""
        if self._ends and not self._occupancy.open_nodes(demand):
            line = [(entries[n].template, self._pod(n).demand) for n in ahead]
            if at := self._expected_at(catalog, [*line, (template, demand)], now):
                expected = time_in_words(at + 59, now, catalog.time_zone)
        return Turn(len(waiting), bool(own), expected, len(waiting) < len(ahead))

    def waits_for(self, pod: WorkloadPod) -> bool:
        """Whether someone who has no place yet could use what this pod holds."""
        self._promises.settle()
        place = self._occupancy.place_of(pod.key)
        holds = dict(place[2]) if place else {}
        return any(
            holds.get(demand.requests[0][0]) and self._occupancy.suits(pod.node, demand)
            for demand in self._wanted
        )

    def _changed(self) -> None:
        self._numbers = {entry.account: number for number, entry in self.entries.items()}
        self.barred = {n: each for n, each in self.barred.items() if n in self.entries}
        self._narrowed = {n: pod for n, pod in self._narrowed.items() if n in self.entries}
        self._seated &= self.entries.keys()
        self._promises.renew()
        self._changes.notify()

    def _lay_out(self) -> Iterator[Promise]:
        """Whoever has been told of a place keeps it. Each is laid out before the next is asked."""
        self._lanes, self._wanted, beyond_quota = {}, set(), set()
        for number, entry in sorted(self.entries.items(), key=lambda each: not each[1].held_until):
            is_placed = number in self._seated or self.runs_of(entry) or self.is_restarting(entry)
            if number in self.barred or is_placed:
                continue
            key, pod = hold_key(number), self._pod(number)
            self._lanes.setdefault(lane := lane_of(pod.demand), []).append(number)
            pod = tied(pod, entry.reach)  # which leaves them in the same lane
            if lane not in beyond_quota:
                yield Promise(key, pod, entry.pod_key, lane)
            if key not in self._promises.held:
                self._wanted.add(pod.demand)
            elif not self._capacity.fits_namespace(key, pod):
                # The first claims what is freed. Those behind would only use up the other limits.
                self._wanted.add(pod.demand)
                beyond_quota.add(lane)

    def _pod(self, number: int) -> EffectivePod:
        spec = read_estimate(self.entries[number].estimate).spec
        return self._narrowed.get(number) or self._rules.effective_pod(spec)

    def _expected_at(
        self, catalog: Catalog, line: list[tuple[str, Demand]], now: int
    ) -> int | None:
        occupancy, pods, demand = self._occupancy, self._pods.by_key, line[-1][1]
        resource, free, releases = demand.requests[0][0], {}, []
        for node in occupancy.taken_nodes(demand):
            left = occupancy.left_on(node, demand, lambda key: not key.startswith(_HOLD))
            free[node] = left[resource]
            for key, (_, _, requests) in occupancy.occupants_of(node).items():
                if key in pods and (end := self._ends.get(pods[key].stamp.run)):
                    releases.append(Release(end, node, dict(requests).get(resource, 0)))

        def lasts(name: str) -> int | None:
            template = catalog.templates.get(name)
            return round(template.max_hours * HOUR) if template and template.max_hours else None

        needs = [(each.requests[0][1], lasts(name)) for name, each in line]
        at = expected_at(free, releases, needs, now)
        return at if at and at > now else None  # or else it is something else that it lacks
