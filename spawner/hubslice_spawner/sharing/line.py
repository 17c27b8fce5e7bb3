"""The line for templates that are full: who waits for what, and in which order."""

from collections import Counter
from collections.abc import Iterator, Mapping

from hubslice_config import Catalog

from ..cluster.outline import read_outline
from ..cluster.placement import Demand, selects
from ..cluster.promises import Promise
from ..cluster.servers import Server
from ..cluster.view import ClusterView
from ..policy.grants import HOUR
from ..policy.stamp import account_scope
from ..policy.turns import Release, Turn, expected_at, time_in_words
from ..store.sharing import Waiter
from ..store.shelf import Shelf

NOTICES = "/line"
"""Stands for a server's name in the line's notices, so that they displace no warning."""


def hold_key(number: int) -> str:
    return f"hold:{number}"


def lane_of(demand: Demand) -> object:
    """People wait behind one another if their scarcest resource, and their nodes, are the same."""
    return demand.requests[0][0], demand.selector, demand.terms


class Line:
    def __init__(self, waiters: Shelf[Waiter], view: ClusterView, ends: Mapping[str, int]) -> None:
        """`ends` has the known end of each run."""
        self.waiters = waiters
        self.barred: dict[int, str] = {}
        """Why someone could not start even with a place. They keep theirs, and block nobody."""
        self._view, self._ends = view, ends
        self._lanes: dict[object, list[int]] = {}
        self._numbers: dict[str, int] = {}
        self.waiters.on_change = self.changed
        view.promises.sources.append(self._promises)
        self.changed()

    def changed(self) -> None:
        self._numbers = {waiter.account: number for number, waiter in self.waiters.items.items()}
        self._view.promises.renew()
        self._view.signals.notify()

    def bar(self, number: int, reason: str | None) -> None:
        was_barred = self.barred.pop(number, None) is not None
        if reason:
            self.barred[number] = reason
        if was_barred != bool(reason):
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

    def runs_of(self, waiter: Waiter) -> set[str]:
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
        self._view.promises.settle()
        own, waiters = self.number_of(account, template), self.waiters.items
        lane = self._lanes.get(lane_of(demand), [])
        ahead = lane[: lane.index(own)] if own in lane else [n for n in lane if not own or n < own]
        if own and (until := waiters[own].held_until):
            return Turn(in_line=True, held_until=time_in_words(until, now, catalog.time_zone))
        waiting = [number for number in ahead if not waiters[number].held_until]
        expected = ""
        if self._ends and not self._view.occupancy.open_nodes(demand):
            line = [(waiters[n].template, self._demand(waiters[n])) for n in ahead]
            if at := self._expected_at(catalog, [*line, (template, demand)], now):
                expected = time_in_words(at + 59, now, catalog.time_zone)
        return Turn(len(waiting), bool(own), expected)

    def waits_for(self, server: Server) -> bool:
        """Whether someone who has no place yet could use what this server holds."""
        self._view.promises.settle()
        node = self._view.occupancy.nodes.get(server.node)
        place = self._view.occupancy.place_of(server.key)
        wanted = {
            self._demand(self.waiters.items[number])
            for lane in self._lanes.values()
            for number in lane
            if hold_key(number) not in self._view.promises.held
        }
        holds = dict(place[2]) if place else {}
        return any(node and holds.get(d.requests[0][0]) and selects(d, node) for d in wanted)

    def _promises(self) -> Iterator[Promise]:
        """Whoever has been told of a place keeps it."""
        self._lanes = {}
        waiters = self.waiters.items.items()
        for number, waiter in sorted(waiters, key=lambda each: not each[1].held_until):
            if number not in self.barred and not self.runs_of(waiter):
                pod = self._view.admit(read_outline(waiter.outline).spec)
                self._lanes.setdefault(lane_of(pod.demand), []).append(number)
                yield Promise(hold_key(number), pod)

    def _demand(self, waiter: Waiter) -> Demand:
        return self._view.admit(read_outline(waiter.outline).spec).demand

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
