"""The line for templates that are full: who waits for what, and in which order."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hubslice_config import Catalog

from ..admission.promises import Promise, lane_of
from ..cluster.effective_pod import EffectivePod
from ..cluster.estimate import read_estimate
from ..cluster.placement import Demand
from ..cluster.resource_quotas import namespace_availability
from ..cluster.view import ClusterView
from ..cluster.workload_pod import WorkloadPod
from ..policy.grants import HOUR
from ..policy.stamp import account_scope
from ..policy.turns import Release, Turn, expected_at, time_in_words
from ..store.cached_table import CachedTable
from ..store.sharing import WaitlistEntry

NOTICES = "/line"
"""Stands for a server's name in the line's notices, so that they displace no warning."""


def hold_key(number: int) -> str:
    return f"hold:{number}"


class Bar(NamedTuple):
    """Why someone could not start even with a place. They keep theirs, and block nobody."""

    reason: str
    until: int | None = None


class Waitlist:
    def __init__(
        self, waiters: CachedTable[WaitlistEntry], view: ClusterView, ends: Mapping[str, int]
    ) -> None:
        """`ends` has the known end of each run."""
        self.waiters = waiters
        self.barred: dict[int, Bar] = {}
        self._seated: set[int] = set()
        self._wanted: set[Demand] = set()
        self._view, self._ends = view, ends
        self._lanes: dict[object, list[int]] = {}
        self._numbers: dict[str, int] = {}
        self.waiters.on_change = self.changed
        view.promises.sources.append(self._promises)
        self.changed()

    def changed(self) -> None:
        self._numbers = {waiter.account: number for number, waiter in self.waiters.items.items()}
        self.barred = {n: bar for n, bar in self.barred.items() if n in self.waiters.items}
        self._seated &= self.waiters.items.keys()
        self._view.promises.renew()
        self._view.signals.notify()

    def bar(self, number: int, bar: Bar | None) -> None:
        was_barred = self.barred.pop(number, None) is not None
        if bar:
            self.barred[number] = bar
        if was_barred != bool(bar):
            self.changed()

    def seat(self, number: int, seated: bool) -> None:
        """Someone who has a booked seat needs no other place."""
        if seated != (number in self._seated):
            self._seated ^= {number}
            self.changed()

    def has_untold_holds(self) -> bool:
        held = (key.partition(":") for key in self._view.promises.held)
        return any(
            kind == "hold" and not self.waiters.items[int(n)].held_until for kind, _, n in held
        )

    def number_of(self, account: str, template: str | None = None) -> int | None:
        number = self._numbers.get(account)
        return (
            number if number and template in (None, self.waiters.items[number].template) else None
        )

    def runs_of(self, waiter: WaitlistEntry) -> set[str]:
        """The starts and servers with which they have taken their turn."""
        held = self._view.holdings.of(account_scope(waiter.account)).values()
        runs = {stamp.run for stamp in held if stamp.template == waiter.template and stamp.run}
        return runs.difference(waiter.earlier_runs)

    def lengths(self) -> Counter[str]:
        """By template."""
        return Counter(waiter.template for waiter in self.waiters.items.values())

    def positions(self) -> dict[int, int]:
        """Of those who wait for a place, each among those who wait for the same."""
        self._view.promises.settle()
        waiters = self.waiters.items
        lanes = ([n for n in lane if not waiters[n].held_until] for lane in self._lanes.values())
        return {number: at for lane in lanes for at, number in enumerate(lane, 1)}

    def turn(self, catalog: Catalog, account: str, template: str, demand: Demand, now: int) -> Turn:
        # At opening time, before the first passer-by is told what is free.
        if over := [n for n, bar in self.barred.items() if bar.until and bar.until <= now]:
            self.barred = {n: self.barred[n] for n in self.barred.keys() - over}
            self.changed()
        self._view.promises.settle()
        own, waiters = self.number_of(account, template), self.waiters.items
        lane = self._lanes.get(lane_of(demand), [])
        ahead = lane[: lane.index(own)] if own in lane else [n for n in lane if not own or n < own]
        if own and (until := waiters[own].held_until):
            return Turn(in_line=True, held_until=time_in_words(until, now, catalog.time_zone))
        waiting = [number for number in ahead if not waiters[number].held_until]
        expected = ""
        if self._ends and not self._view.occupancy.open_nodes(demand):
            line = [(waiters[n].template, self._pod(waiters[n]).demand) for n in ahead]
            if at := self._expected_at(catalog, [*line, (template, demand)], now):
                expected = time_in_words(at + 59, now, catalog.time_zone)
        return Turn(len(waiting), bool(own), expected, len(waiting) < len(ahead))

    def waits_for(self, server: WorkloadPod) -> bool:
        """Whether someone who has no place yet could use what this server holds."""
        self._view.promises.settle()
        occupancy = self._view.occupancy
        place = occupancy.place_of(server.key)
        holds = dict(place[2]) if place else {}
        return any(
            holds.get(demand.requests[0][0]) and occupancy.suits(server.node, demand)
            for demand in self._wanted
        )

    def _promises(self) -> Iterator[Promise]:
        """Whoever has been told of a place keeps it. Each is laid out before the next is asked."""
        self._lanes, self._wanted = {}, set()
        waiters, beyond_quota = self.waiters.items.items(), set()
        for number, waiter in sorted(waiters, key=lambda each: not each[1].held_until):
            if number in self.barred or number in self._seated or self.runs_of(waiter):
                continue
            key, pod = hold_key(number), self._pod(waiter)
            self._lanes.setdefault(lane := lane_of(pod.demand), []).append(number)
            if lane not in beyond_quota:
                yield Promise(key, pod, waiter.pod_key)
            if key not in self._view.promises.held:
                self._wanted.add(pod.demand)
            elif not self._is_within_quota(key, pod):
                # The first claims what is freed. Those behind would only use up the other limits.
                self._wanted.add(pod.demand)
                beyond_quota.add(lane)

    def _is_within_quota(self, key: str, pod: EffectivePod) -> bool:
        view = self._view
        if not view.quotas:
            return True
        before = [each for other, each in view.promises.held.items() if other != key]
        before += view.reservations.on_their_way()
        share = namespace_availability(pod, view.quotas.values(), before)
        return share is None or bool(share.free)

    def _pod(self, waiter: WaitlistEntry) -> EffectivePod:
        return self._view.effective_pod(read_estimate(waiter.outline).spec)

    def _expected_at(
        self, catalog: Catalog, line: list[tuple[str, Demand]], now: int
    ) -> int | None:
        view, demand = self._view, line[-1][1]
        resource, free, releases = demand.requests[0][0], {}, []
        for node in view.occupancy.taken_nodes(demand):
            left = view.occupancy.left_on(node, demand, lambda key: not key.startswith("hold:"))
            free[node] = left[resource]
            for key, (_, _, requests) in view.occupancy.occupants_of(node).items():
                if key in view.servers and (end := self._ends.get(view.servers[key].stamp.run)):
                    releases.append(Release(end, node, dict(requests).get(resource, 0)))

        def lasts(name: str) -> int | None:
            template = catalog.templates.get(name)
            return round(template.max_hours * HOUR) if template and template.max_hours else None

        needs = [(each.requests[0][1], lasts(name)) for name, each in line]
        at = expected_at(free, releases, needs, now)
        return at if at and at > now else None  # or else it is something else that it lacks
