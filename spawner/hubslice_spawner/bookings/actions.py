"""Takes a booking if its seats fit, and cancels one."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog

from ..cluster.resource_quotas import namespace_availability
from ..cluster.rules import ClusterRules
from ..cluster.view import ClusterView
from ..hub.people import People, owner_of
from ..notices.notifier import Notifier
from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.people import is_enforced
from ..policy.words import count
from ..store.audit import Step
from ..store.bookings import Booking
from ..store.cached_table import CachedTable
from ..store.ledger import Ledger
from ..workloads.drivers import Driver
from ..workloads.wording import early_warning_of
from .checks import BookingChecks, at_once_with
from .seat_plan import SeatPlan
from .seats import Bookings
from .terms import NOTICE_SECONDS, describe, opening_of

log = logging.getLogger(__name__)

MAX_BOOKINGS = 200
_NEW = 2**31


class Order(NamedTuple):
    template: str
    seats: int
    group: str
    starts_at: int
    ends_at: int
    by: str
    team: str | None = None


@dataclass
class BookingActions:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _table: CachedTable[Booking]
    _bookings: Bookings
    _replan: Callable[[], None]
    _ledger: Ledger
    _ends: Mapping[str, int]
    _driver: Driver
    _checks: BookingChecks
    _rules: ClusterRules
    _view: ClusterView
    _notifier: Notifier

    def __post_init__(self) -> None:
        self._booking = asyncio.Lock()

    async def book(self, order: Order) -> int:
        async with self._booking:
            booking, catalog = self._checked(order), self._catalog()
            before = self._bookings.planned(catalog, self._bookings.active)
            # The others may have to make way for it, and then displace people in their turn.
            free = {
                number: each if before.lacking[number] else replace(each, displaces=None)
                for number, each in self._bookings.active.items()
            }
            after = self._bookings.planned(catalog, free | {_NEW: booking})
            self._refuse_if_crowded(booking, before, after)
            ended = self._newly_ended(booking, before, after)
            for number in free:
                if (other := self._table.items.get(number)) and other.displaces is not None:
                    displaces = other.displaces | after.displaced_by(number)
                    await self._table.amend(number, displaces=displaces)
            booking = replace(booking, displaces=after.displaced_by(_NEW))
            number = await self._table.add(booking, self._step(booking, order.by, "booked"))
            self._replan()
        for run in filter(None, map(self._ledger.runs.get, ended)):
            owner, stop = owner_of(self._people, run), self._bookings.stop_of(run.id)
            if stop and is_enforced(catalog, owner):
                words = partial(early_warning_of, stop, catalog, self._clock())
                self._notifier.of_workload(owner.name, run.workload, words)
        return number

    async def cancel(self, number: int, by: str) -> None:
        if booking := self._table.items.get(number):
            await self._table.remove(number, self._step(booking, by, "booking_cancelled"))
            self._replan()

    def _checked(self, order: Order) -> Booking:
        catalog, now = self._catalog(), self._clock()
        if order.starts_at < now - HOUR or order.ends_at <= now:
            raise Refused(400, "That time has passed.")
        if len(self._table.items) >= MAX_BOOKINGS:
            raise Refused(429, f"There are {MAX_BOOKINGS} bookings to come already.")
        if (members := self._people.accounts_in(order.group)) is None:
            raise Refused(400, f"The hub has no group {order.group!r}.")
        self._bookings.add_members(order.group, members)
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
        booking = Booking(
            **order._asdict(),
            opens_at=opens_at,
            lapses_at=lapses_at,
            estimate=estimate.encode(),
            by_account=booker.account if (booker := self._people.named(order.by)) else "",
        )
        if excess := self._checks.over_the_teams_limits(booking):
            raise Refused(409, f"Team {excess}. Ask an admin.")
        self._refuse_if_over_the_hubs_share(booking)
        return booking

    def _refuse_if_over_the_hubs_share(self, booking: Booking) -> None:
        pod_of, quotas = self._bookings.pod_of, self._rules.resource_quotas.values()
        unused = [replace(quota, status=replace(quota.status, used={})) for quota in quotas]
        for others in at_once_with(booking, self._bookings.active.values()):
            taken = [pod for each in others for pod in [pod_of(each)] * each.seats]
            share = namespace_availability(pod_of(booking), unused, taken)
            if share and (share.free or 0) < booking.seats:
                fit = f"Only {share.free} of {count(booking.seats, 'seat')} would fit"
                raise Refused(409, f"{fit} in the hub's share of the cluster.")

    def _refuse_if_crowded(self, booking: Booking, before: SeatPlan, after: SeatPlan) -> None:
        if (more := sum(after.lacking.values()) - sum(before.lacking.values())) > 0:
            beside = filter(booking.overlaps, self._bookings.active.values())
            others = "; ".join(describe(each, self._catalog()) for each in beside)
            fit = max(booking.seats - more, 0)
            where = f"beside the bookings of {others}" if others else "on its nodes"
            raise Refused(409, f"Only {fit} of {count(booking.seats, 'seat')} would fit {where}.")

    def _newly_ended(self, booking: Booking, before: SeatPlan, after: SeatPlan) -> list[str]:
        """Refuses a booking that would cut a running server short without good notice."""
        bookings = self._bookings.active | {_NEW: booking}

        def end_of(run: str, plan: SeatPlan) -> float:
            booked = bookings[plan.must_end[run]].opens_at if run in plan.must_end else float("inf")
            return min(booked, self._ends.get(run, booked))

        ended = [run for run in after.must_end if end_of(run, after) < end_of(run, before)]
        if sudden := [run for run in ended if end_of(run, after) < self._clock() + NOTICE_SECONDS]:
            raise Refused(
                409,
                f"It would stop {count(len(sudden), 'running server')}, which takes a day's "
                "notice. Book fewer seats or a later day, or have them stopped first.",
            )
        # Also those that only an extension would bring so far.
        return ended + [
            run.id
            for run in map(self._ledger.runs.get, after.must_end.keys() - before.must_end.keys())
            if run and run.id not in ended and self._ends.get(run.id) == run.time_up_at
            if run.may_run_past(bookings[after.must_end[run.id]].opens_at)
        ]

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
