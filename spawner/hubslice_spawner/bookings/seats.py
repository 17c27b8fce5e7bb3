"""Seats that are booked for a group: who has one, and what they mean for everyone else."""

import copy
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Self

from msgspec.structs import replace

from hubslice_config import Catalog

from ..admission.holdings import Holdings
from ..admission.promises import Promise, Promises, lane_of
from ..cluster.effective_pod import EffectivePod
from ..cluster.estimate import PLACEHOLDER_PREFIX, read_estimate
from ..cluster.occupancy import Occupancy
from ..cluster.placement import Demand
from ..cluster.rules import ClusterRules
from ..hub.people import People
from ..policy.people import Person
from ..policy.quota import QuotaStatus
from ..policy.stamp import Stamp, account_scope
from ..policy.stops import BOOKING, REVOKED, Stop, end_of_booking
from ..policy.turns import Seat, Seating, time_in_words
from ..signals import Changes
from ..store.bookings import Booking
from ..store.cached_table import CachedTable
from .seat_plan import Need, SeatPlan, Sites

log = logging.getLogger(__name__)


@dataclass
class Bookings:
    _clock: Callable[[], int]
    _installation: str
    _people: People
    _table: CachedTable[Booking]
    _sites: Sites
    _promises: Promises
    _occupancy: Occupancy
    _holdings: Holdings
    _rules: ClusterRules
    _changes: Changes

    def __post_init__(self) -> None:
        self.all: Mapping[int, Booking] = self._table.items
        """With those that lie dormant, since their template is gone."""
        self.active: dict[int, Booking] = {}
        """By number, those that hold seats."""
        self._members: dict[str, set[str]] = {}  # by group in lower case, their accounts
        self._plan = SeatPlan(self._sites, self._occupancy)
        self._open: list[int] = []
        self._table.on_change = self._changed
        self._promises.add_source(self._lay_out)
        self._changed()

    @property
    def keeps_places(self) -> bool:
        return bool(self.active)

    @property
    def must_end(self) -> Mapping[str, int]:
        """By run, the first booking that it is in the way of."""
        return self._plan.must_end

    def displaced_by(self, number: int) -> frozenset[str]:
        return self._plan.displaced_by(number)

    def lacking(self, number: int) -> int:
        """Its seats that find no place."""
        return (
            self._plan.lacking.get(number, 0) if number in self.active else self.all[number].seats
        )

    def members_of(self, group: str) -> Set[str]:
        return self._members.get(group.casefold(), frozenset())

    def add_members(self, group: str, accounts: Iterable[str]) -> None:
        self._members.setdefault(group.casefold(), set()).update(accounts)

    def set_members(self, by_group: Mapping[str, set[str]]) -> None:
        self._members = {group.casefold(): accounts for group, accounts in by_group.items()}

    def is_open_for(self, person: Person) -> bool:
        return any(person.is_in(each.group) for _, each in self._open_ones(self._clock()))

    def replan(self, catalog: Catalog) -> None:
        self._plan = self.planned(catalog, self.active)

    def _changed(self) -> None:
        self.active = _holding_seats(self.all)
        self._promises.renew()
        self._changes.notify()

    def follow_the_clock(self) -> None:
        now = self._clock()
        stages = [n * (1 if now < b.lapses_at else -1) for n, b in self._open_ones(now)]
        if stages != self._open:
            self._open = stages
            self._changed()

    def pod_of(self, booking: Booking) -> EffectivePod:
        return self._rules.effective_pod(read_estimate(booking.estimate).spec)

    def takers(self, number: int, booking: Booking) -> dict[str, str | None]:
        """By account, the run in each seat that has an owner. None while they are away."""
        return self._takers(booking, self._seated_before(number, booking))

    def empty_seats(self, number: int, booking: Booking) -> int:
        seated = sum(map(bool, self.takers(number, booking).values()))
        return self.seats_kept(number, booking) - seated

    def seats_kept(self, number: int, booking: Booking) -> int:
        """All of them, until those that nobody has taken lapse."""
        has_lapsed = self._clock() >= booking.lapses_at
        return len(self.takers(number, booking)) if has_lapsed else booking.seats

    def less_lapsed(self, bookings: Mapping[int, Booking]) -> dict[int, Booking]:
        return {n: replace(each, seats=self.seats_kept(n, each)) for n, each in bookings.items()}

    def placeholder_keys(self, number: int, booking: Booking) -> list[str]:
        prefix = f"{PLACEHOLDER_PREFIX}{self._installation[:8]}-{number}"
        return [
            f"{read_estimate(booking.estimate).namespace}/{prefix}-{seat}"
            for seat in range(booking.seats)
        ]

    def seating(self, catalog: Catalog, who: QuotaStatus, template: str, demand: Demand) -> Seating:
        self.follow_the_clock()
        booked, at = "", partial(time_in_words, now=who.now, zone=catalog.time_zone)
        for number, booking in self._open_ones(who.now):
            if self._has_a_seat(number, booking, who, template):
                lifts = self.lifts(booking, who.account, who.teams)
                place = next(self._placeholders(number, booking), f"seat:{number}:0")
                is_theirs = who.account in booking.claimants
                note = "" if is_theirs else f"Start it by {at(booking.lapses_at)}, or it lapses."
                return Seating(Seat(lifts, booking.ends_at, number, note), place)
            same = lane_of(self.pod_of(booking).demand) == lane_of(demand)
            if same and self.empty_seats(number, booking):
                booked = f"Seats are booked for {booking.group} until {at(booking.ends_at)}."
                if who.now < booking.lapses_at < booking.ends_at:
                    booked += f" Those not taken by {at(booking.lapses_at)} are freed."
        return Seating(booked=booked)

    def end_ahead(
        self, catalog: Catalog, who: QuotaStatus, template: str, pool: str | None, demand: Demand
    ) -> tuple[Stop | None, list[str]]:
        """The end of a run that would start now, and the nodes on which it would come sooner."""
        own = [n for n, each in self.active.items() if self._has_a_seat(n, each, who, template)]
        self._promises.settle()
        number, nodes = self._plan.first_in_the_way(
            demand, catalog.pools.get(pool or ""), who.now, own
        )
        return self._stop_for(number), nodes

    def stop_of(self, run_id: str) -> Stop | None:
        return self._stop_for(self._plan.must_end.get(run_id))

    def end_of_seat(self, stamp: Stamp) -> Stop | None:
        """Of a run that could not have started without its seat."""
        now, until = self._clock(), stamp.booked_until
        if until is None:
            return None
        own = (each for number, each in self.all.items() if stamp.booking in (None, number))
        if until <= now or any(each.ends_at == until for each in own):
            return end_of_booking(until)
        # A booking that was made in its place carries the run on, up to the same end.
        others = [
            each.ends_at
            for number, each in self._open_ones(now)
            if self.takers(number, each).get(stamp.account) == stamp.run
            if self.lifts(each, stamp.account, stamp.teams)
        ]
        if others:
            return end_of_booking(min(max(others), until))
        return Stop(now, BOOKING, "its booking was cancelled", subject=REVOKED)

    def booker_of(self, booking: Booking) -> Person | None:
        return self._people.with_account(booking.by_account) or self._people.named(booking.by)

    def lifts(self, booking: Booking, account: str, teams: Sequence[str]) -> bool:
        """Nobody approves their own request, and a lead's word holds only where their team pays."""
        booker = self.booker_of(booking)
        return booking.team in (None, *teams) and not (booker and booker.account == account)

    def trying(self, catalog: Catalog, bookings: Mapping[int, Booking]) -> Self:
        """As they would be under another catalog. It is only for asking."""
        trial = copy.copy(self)
        trial.all, trial.active = bookings, _holding_seats(bookings)
        trial.replan(catalog)
        return trial

    def planned(self, catalog: Catalog, bookings: Mapping[int, Booking]) -> SeatPlan:
        def need(number: int, booking: Booking) -> Need:
            template, takers = catalog.templates.get(booking.template), self.takers(number, booking)
            return Need(
                number,
                booking.opens_at,
                booking.ends_at,
                self.pod_of(booking).demand,
                catalog.pool_of(template) if template else None,
                self.seats_kept(number, booking),
                frozenset(filter(None, takers.values())),
                booking.displaces,
            )

        return SeatPlan(self._sites, self._occupancy, [need(*each) for each in bookings.items()])

    def _stop_for(self, number: int | None) -> Stop | None:
        booking = self.active.get(number or 0)
        if booking is None or self._clock() >= booking.lapses_at:
            return None
        reason = f"its place is booked for {booking.group}"
        return Stop(booking.opens_at, BOOKING, reason, subject=booking.group)

    def _has_a_seat(self, number: int, booking: Booking, who: QuotaStatus, template: str) -> bool:
        group = booking.group.casefold()
        if template != booking.template or group not in map(str.casefold, who.groups):
            return False
        self.add_members(group, [who.account])  # they may have just logged in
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
            for n, other in self.active.items()
            if other.template == booking.template and other.ends_at > booking.opens_at
            if (other.opens_at, n) < (booking.opens_at, number)
        )
        seated: set[str] = set()
        for _, other in earlier:
            seated.update(self._takers(self.active[other], seated))
        return seated

    def _takers(self, booking: Booking, elsewhere: set[str]) -> dict[str, str | None]:
        takers: dict[str, str | None] = dict.fromkeys(booking.claimants)
        may_come = self._clock() < booking.lapses_at
        members = self.members_of(booking.group) - elsewhere
        for account in (*takers, *sorted(members)):
            if account in takers or (may_come and len(takers) < booking.seats):
                for stamp in self._holdings.of(account_scope(account)).values():
                    if stamp.template == booking.template and stamp.run:
                        takers[account] = stamp.run
        return takers

    def _open_ones(self, now: int) -> Iterator[tuple[int, Booking]]:
        return (each for each in self.active.items() if each[1].is_open(now))

    def _placeholders(self, number: int, booking: Booking) -> Iterator[str]:
        """Those that have a node."""
        return filter(self._occupancy.place_of, self.placeholder_keys(number, booking))

    def _lay_out(self) -> Iterator[Promise]:
        for number, booking in self._open_ones(self._clock()):
            pod, in_place = self.pod_of(booking), list(self._placeholders(number, booking))
            for seat in range(self.empty_seats(number, booking) - len(in_place)):
                yield Promise(f"seat:{number}:{seat}", pod)


def _holding_seats(bookings: Mapping[int, Booking]) -> dict[int, Booking]:
    return {number: each for number, each in bookings.items() if each.dormant_since is None}
