"""Seats that are booked for a group: who has one, and what they mean for everyone else."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from hubslice_config import Catalog

from ..admission.promises import Promise, lane_of
from ..cluster.effective_pod import EffectivePod
from ..cluster.estimate import PLACEHOLDER_PREFIX, read_estimate
from ..cluster.placement import Demand
from ..cluster.view import ClusterView
from ..policy.quota import QuotaStatus
from ..policy.stamp import account_scope
from ..policy.stops import Stop
from ..policy.turns import Seat, time_in_words
from ..store.cached_table import CachedTable
from ..store.sharing import Booking
from .seat_plan import Need, SeatPlan


class Bearing(NamedTuple):
    """What the bookings mean for one person's start."""

    seat: Seat | None = None
    place: str | None = None
    """The key under which that seat is kept."""
    booked: str = ""


class Bookings:
    def __init__(
        self, shelf: CachedTable[Booking], view: ClusterView, clock: Callable[[], int]
    ) -> None:
        self.all = shelf
        self.members: dict[str, set[str]] = {}
        """By group, in lower case, their accounts."""
        self.plan = SeatPlan(view)
        self._view, self._clock = view, clock
        self._open: list[int] = []
        self.all.on_change = self.changed
        view.promises.sources.append(self._promises)

    def changed(self) -> None:
        self._view.promises.renew()
        self._view.signals.notify()

    def follow_the_clock(self) -> None:
        now = self._clock()
        stages = [n * (1 if now < b.lapses_at else -1) for n, b in self._open_ones(now)]
        if stages != self._open:
            self._open = stages
            self.changed()

    def pod_of(self, booking: Booking) -> EffectivePod:
        return self._view.effective_pod(read_estimate(booking.outline).spec)

    def takers(self, number: int, booking: Booking) -> dict[str, str | None]:
        """By account, the run in each seat that has an owner. None while they are away."""
        return self._takers(booking, self._seated_before(number, booking))

    def empty_seats(self, number: int, booking: Booking) -> int:
        takers = self.takers(number, booking)
        seats = booking.seats if self._clock() < booking.lapses_at else len(takers)
        return seats - sum(map(bool, takers.values()))

    def placeholder_keys(self, number: int, booking: Booking) -> list[str]:
        prefix = f"{PLACEHOLDER_PREFIX}{self._view.installation[:8]}-{number}"
        return [
            f"{read_estimate(booking.outline).namespace}/{prefix}-{seat}"
            for seat in range(booking.seats)
        ]

    def bearing(self, catalog: Catalog, who: QuotaStatus, template: str, demand: Demand) -> Bearing:
        self.follow_the_clock()
        booked = ""
        for number, booking in self._open_ones(who.now):
            if self._has_a_seat(number, booking, who, template):
                lifts = booking.team is None or booking.team in who.teams
                place = next(self._placeholders(number, booking), f"seat:{number}:0")
                return Bearing(Seat(lifts, booking.ends_at), place)
            same = lane_of(self.pod_of(booking).demand) == lane_of(demand)
            if same and self.empty_seats(number, booking):
                until = time_in_words(booking.ends_at, who.now, catalog.time_zone)
                booked = f"Seats are booked for {booking.group} until {until}."
        return Bearing(booked=booked)

    def end_ahead(
        self, catalog: Catalog, who: QuotaStatus, template: str, pool: str | None, demand: Demand
    ) -> tuple[Stop | None, list[str]]:
        """The end of a run that would start now, and the nodes on which it would come sooner."""
        own = [n for n, each in self.all.items.items() if self._has_a_seat(n, each, who, template)]
        self._view.promises.settle()
        number, nodes = self.plan.first_in_the_way(
            demand, catalog.pools.get(pool or ""), who.now, own
        )
        return self._stop_for(number), nodes

    def stop_of(self, run_id: str) -> Stop | None:
        return self._stop_for(self.plan.must_end.get(run_id))

    def planned(self, catalog: Catalog, bookings: Mapping[int, Booking]) -> SeatPlan:
        def need(number: int, booking: Booking) -> Need:
            template, takers = catalog.templates.get(booking.template), self.takers(number, booking)
            return Need(
                number,
                booking.opens_at,
                booking.ends_at,
                self.pod_of(booking).demand,
                catalog.pool_of(template) if template else None,
                booking.seats if self._clock() < booking.lapses_at else len(takers),
                frozenset(filter(None, takers.values())),
            )

        return SeatPlan(self._view, [need(*each) for each in bookings.items()])

    def _stop_for(self, number: int | None) -> Stop | None:
        booking = self.all.items.get(number or 0)
        if booking is None or self._clock() >= booking.lapses_at:
            return None
        return Stop(booking.opens_at, "booking", f"its place is booked for {booking.group}")

    def _has_a_seat(self, number: int, booking: Booking, who: QuotaStatus, template: str) -> bool:
        group = booking.group.casefold()
        if template != booking.template or group not in map(str.casefold, who.groups):
            return False
        self.members.setdefault(group, set()).add(who.account)  # they may have just logged in
        elsewhere = self._seated_before(number, booking)
        takers = self._takers(booking, elsewhere)
        if who.account in takers:
            return takers[who.account] is None
        is_free = who.now < booking.lapses_at and len(takers) < booking.seats
        return is_free and who.account not in elsewhere

    def _seated_before(self, number: int, booking: Booking) -> set[str]:
        """One server takes one seat, so a second booking for the same people adds seats."""
        earlier = sorted(
            (other.opens_at, n)
            for n, other in self.all.items.items()
            if other.template == booking.template and other.ends_at > booking.opens_at
            if (other.opens_at, n) < (booking.opens_at, number)
        )
        seated: set[str] = set()
        for _, other in earlier:
            seated.update(self._takers(self.all.items[other], seated))
        return seated

    def _takers(self, booking: Booking, elsewhere: set[str]) -> dict[str, str | None]:
        takers: dict[str, str | None] = dict.fromkeys(booking.claimants)
        may_come = self._clock() < booking.lapses_at
        members = self.members.get(booking.group.casefold(), set()) - elsewhere
        for account in (*takers, *sorted(members)):
            if account in takers or (may_come and len(takers) < booking.seats):
                for stamp in self._view.holdings.of(account_scope(account)).values():
                    if stamp.template == booking.template and stamp.run:
                        takers[account] = stamp.run
        return takers

    def _open_ones(self, now: int) -> Iterator[tuple[int, Booking]]:
        return (each for each in self.all.items.items() if each[1].is_open(now))

    def _placeholders(self, number: int, booking: Booking) -> Iterator[str]:
        """Those that have a node."""
        return filter(self._view.occupancy.place_of, self.placeholder_keys(number, booking))

    def _promises(self) -> Iterator[Promise]:
        for number, booking in self._open_ones(self._clock()):
            pod, standing = self.pod_of(booking), list(self._placeholders(number, booking))
            for seat in range(self.empty_seats(number, booking) - len(standing)):
                yield Promise(f"seat:{number}:{seat}", pod)
