"""Takes a booking if its seats fit, and cancels one."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog

from ..cluster.rules import ClusterRules
from ..cluster.view import ClusterView
from ..hub.people import People, owner_of
from ..notices.notifier import Notifier
from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.people import is_enforced
from ..policy.repeats import REPEAT_SECONDS
from ..store.audit import Step
from ..store.bookings import Booking, BookingTable
from ..store.ledger import Ledger
from ..workloads.drivers import Driver
from ..workloads.wording import early_warning_of
from .fitting import NEW, Fitting
from .seats import Bookings
from .terms import describe, opening_of
from .usability import Usability

log = logging.getLogger(__name__)

MAX_BOOKINGS = 200
_TERMS = ("template", "seats", "group", "starts_at", "ends_at", "by", "team")


class Order(NamedTuple):
    template: str
    seats: int
    group: str
    starts_at: int
    ends_at: int
    by: str
    team: str | None = None
    awaits_group: bool = False
    """The hub may lack the group, since it is made as its first member logs in."""


@dataclass
class BookingActions:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _table: BookingTable
    _bookings: Bookings
    _replan: Callable[[], None]
    _ledger: Ledger
    _driver: Driver
    _fitting: Fitting
    _usability: Usability
    _rules: ClusterRules
    _view: ClusterView
    _notifier: Notifier

    def __post_init__(self) -> None:
        self._booking = asyncio.Lock()

    async def book(self, order: Order) -> int:
        async with self._booking:
            if (repeated := self._repeated_by(order)) is not None:
                return repeated
            booking = self._checked(order)
            if why := await self._usability.obstacle(booking):
                raise Refused(409, why)
            catalog = self._catalog()
            booking, others, plan, ended = self._fitting.best(booking)

            def make_way(number: int, other: Booking) -> Booking:
                if number not in others:
                    return other
                told = other.displaces
                displaces = None if told is None else told | plan.displaced_by(number)
                return replace(other, displaces=displaces, opens_at=others[number].opens_at)

            booking = replace(booking, displaces=plan.displaced_by(NEW))
            step = self._step(booking, order.by, "booked")
            number = await self._table.add(booking, step, make_way)
            self._replan()
        for run in filter(None, map(self._ledger.runs.get, ended)):
            owner, stop = owner_of(self._people, run), self._bookings.stop_of(run.id)
            if stop and is_enforced(catalog, owner):
                words = partial(early_warning_of, stop, catalog, self._clock())
                self._notifier.of_workload(owner.name, run.workload, words)
        return number

    async def cancel(self, number: int, by: str) -> None:
        if booking := self._table.items.get(number):
            await self._table.cancel(number, self._step(booking, by, "booking_cancelled"))
            self._replan()

    def was_cancelled(self, number: int) -> bool:
        return number in self._table.cancelled

    def _repeated_by(self, order: Order) -> int | None:
        terms, since = attrgetter(*_TERMS), self._clock() - REPEAT_SECONDS
        alike = (n for n, each in self._table.items.items() if terms(each) == terms(order))
        return next((n for n in alike if self._table.items[n].made_at > since), None)

    def _checked(self, order: Order) -> Booking:
        catalog, now = self._catalog(), self._clock()
        if order.starts_at < now - HOUR or order.ends_at <= now:
            raise Refused(400, "That time has passed.")
        if len(self._table.items) >= MAX_BOOKINGS:
            raise Refused(429, f"There are {MAX_BOOKINGS} bookings to come already.")
        members = self._people.accounts_in(order.group)
        if members is None and not order.awaits_group:
            raise Refused(400, f"The hub has no group {order.group!r}.")
        self._bookings.add_members(order.group, members or ())
        try:
            estimate = self._driver.estimate_for_groups([order.group], order.template)
        except ValueError:
            problem = f"The catalog has no template {order.template!r} for the group {order.group}."
            raise Refused(400, problem) from None
        if not (estimate and self._view.knows_capacity):
            raise Refused(409, "The hub cannot tell at the moment whether the seats fit.")
        if (
            problem := (pod := self._rules.effective_pod(estimate.spec)).forbidden
            or pod.unjudgeable
        ):
            raise Refused(409, problem)
        start = max(order.starts_at, now)
        if (opens_at := opening_of(catalog, order.template, start, order.ends_at)) is None:
            raise Refused(409, f"{order.template} is not open for all of that time.")
        lapses_at = min(start + round(catalog.bookings.lapse_minutes * 60), order.ends_at)
        return Booking(
            **order._replace(awaits_group=members is None)._asdict(),
            made_at=now,
            opens_at=opens_at,
            lapses_at=lapses_at,
            estimate=estimate.encode(),
            by_account=booker.account if (booker := self._people.named(order.by)) else "",
        )

    def _step(self, booking: Booking, by: str, action: str) -> Step:
        subject = f"group {booking.group}"
        return Step(
            self._clock(),
            by,
            action,
            subject,
            describe(booking, self._catalog()),
            team=booking.team,
        )
