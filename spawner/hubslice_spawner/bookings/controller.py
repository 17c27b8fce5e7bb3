"""Takes bookings, and readies their seats."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from ..admission.gate import Candidate, Gate
from ..cluster.estimate import read_estimate
from ..cluster.resource_quotas import namespace_availability
from ..kinds.notebook.estimates import Outlines
from ..notices.notifier import Notifier
from ..policy.grants import HOUR
from ..policy.hours import hours_of, open_spans, when
from ..policy.quota import Limit
from ..policy.words import count, name_of, show
from ..store.audit import HUBSLICE, Step
from ..store.sharing import Booking
from ..store.upgrade_requests import Refused
from .placeholders import Placeholders
from .seat_plan import SeatPlan

MAX_BOOKINGS = 200
NOTICE_SECONDS = 24 * HOUR
"""A booking ends a server that runs already only with this much notice."""
_MEMBERS_SECONDS = 10
_NEW = 2**31


class Order(NamedTuple):
    template: str
    seats: int
    group: str
    starts_at: int
    ends_at: int
    by: str
    team: str | None = None


class BookingController:
    def __init__(self, gate: Gate, messenger: Notifier, outlines: Outlines) -> None:
        self._gate, self._bookings, self._messenger = gate, gate.bookings, messenger
        self._outlines = outlines
        self._placeholders = Placeholders(gate, messenger)
        self._turn = asyncio.Lock()
        self._catalog: object = None
        self._planned: object = None
        self._members_read_at = 0
        self._took = 0.0

    async def rest(self) -> None:
        await asyncio.sleep(max(0.1, 20 * self._took))
        await self._gate.view.signals.wait("servers", 1)

    async def book(self, order: Order) -> int:
        gate, shelf = self._gate, self._bookings.all
        async with self._turn:
            booking = self._checked(order)
            before = self._bookings.planned(gate.catalog, shelf.items)
            after = self._bookings.planned(gate.catalog, shelf.items | {_NEW: booking})
            self._refuse_if_crowded(booking, before, after)
            ended = self._newly_ended(booking, before, after)
            number = await shelf.add(booking, self._step(booking, order.by, "booked"))
            self._replan()
        at = when(booking.opens_at, gate.clock(), gate.catalog.time_zone)
        for run in filter(None, map(gate.ledger.runs.get, ended)):
            news = f"will be stopped {at} if its place is still needed for {booking.group}"
            if gate.enforces(gate.owner_of(run)):
                await self._messenger.inform(run, news)
        return number

    async def cancel(self, number: int, by: str) -> None:
        if booking := self._bookings.all.items.get(number):
            await self._bookings.all.remove(number, self._step(booking, by, "booking_cancelled"))
            self._replan()

    async def reconcile(self) -> None:
        gate, bookings, now = self._gate, self._bookings, self._gate.clock()
        if self._catalog is not gate.catalog:
            await self._follow_catalog()
        if not 0 <= now - self._members_read_at < _MEMBERS_SECONDS:
            groups = {
                booking.group.casefold(): booking.group for booking in bookings.all.items.values()
            }
            bookings.members = {k: gate.people.accounts_in(g) or set() for k, g in groups.items()}
            self._members_read_at = now
        if not gate.view.knows_holdings:
            return
        for number, booking in list(bookings.all.items.items()):
            if now >= booking.ends_at:
                await bookings.all.remove(number)
            elif booking.is_open(now):
                claimants = self._claimants(number, booking)
                if claimants != booking.claimants:
                    await bookings.all.amend(number, claimants=claimants)
        bookings.follow_the_clock()
        self._replan()
        await self._placeholders.reconcile()

    def _claimants(self, number: int, booking: Booking) -> tuple[str, ...]:
        """Those who have come. One who has stopped and left the group cannot come back."""
        members = self._bookings.members.get(booking.group.casefold(), ())

        def has_claim(account: str, run_id: str | None) -> bool:
            if account in booking.claimants:
                return bool(run_id) or account in members
            run = self._gate.ledger.runs.get(run_id or "")
            return bool(run and run.started_at)

        takers = self._bookings.takers(number, booking)
        return tuple(account for account, run_id in takers.items() if has_claim(account, run_id))

    def _replan(self) -> None:
        gate, bookings, began = self._gate, self._bookings, time.monotonic()
        gate.view.promises.settle()
        items = dict(bookings.all.items)
        grounds = (items, gate.catalog, gate.view.occupancy.version, self._members_read_at)
        if grounds == self._planned or not gate.view.knows_capacity:
            return
        bookings.plan, self._planned = bookings.planned(gate.catalog, bookings.all.items), grounds
        self._took = min(time.monotonic() - began, 0.5)
        short = [
            f"{self._describe(bookings.all.items[number])} lacks {count(seats, 'seat')}"
            for number, seats in bookings.plan.lacking.items()
            if seats
        ]
        short += [
            f"{self._describe(each)} is not open for all of its time"
            for each in items.values()
            if self._opening(each.template, each.starts_at, each.ends_at) is None
        ]
        problem = f"The cluster no longer has room for all bookings: {'; '.join(short)}."
        self._messenger.alert("bookings", problem if short else None)

    async def _follow_catalog(self) -> None:
        gate = self._gate
        self._catalog = catalog = gate.catalog
        samples = {}
        for name, template in catalog.templates.items():
            with suppress(ValueError):  # it is open to no group at all
                outline = self._outlines.for_groups(template.groups or (), name)
                samples[name] = Candidate(name, outline.spec if outline else None)
            await asyncio.sleep(0)
        gate.samples = samples
        for number, booking in list(self._bookings.all.items.items()):
            try:
                outline = self._outlines.for_groups([booking.group], booking.template)
            except ValueError:
                await self.cancel(number, HUBSLICE)
                problem = (
                    f"{self._describe(booking)} is cancelled: the group has no such template now."
                )
                self._messenger.alert("cancelled booking", f"The booking of {problem}")
            else:
                if outline:
                    await self._bookings.all.amend(number, outline=outline.encode())

    def _checked(self, order: Order) -> Booking:
        gate, catalog, now = self._gate, self._gate.catalog, self._gate.clock()
        if order.starts_at < now - HOUR or order.ends_at <= now:
            raise Refused(400, "That time has passed.")
        if len(self._bookings.all.items) >= MAX_BOOKINGS:
            raise Refused(429, f"There are {MAX_BOOKINGS} bookings to come already.")
        if (members := gate.people.accounts_in(order.group)) is None:
            raise Refused(400, f"The hub has no group {order.group!r}.")
        self._bookings.members[order.group.casefold()] = members
        try:
            outline = self._outlines.for_groups([order.group], order.template)
        except ValueError:
            problem = f"The catalog has no template {order.template!r} for the group {order.group}."
            raise Refused(400, problem) from None
        if not (outline and gate.view.knows_capacity):
            raise Refused(409, "The hub cannot tell at the moment whether the seats fit.")
        if problem := (pod := gate.view.effective_pod(outline.spec)).forbidden or pod.unjudgeable:
            raise Refused(409, problem)
        start = max(order.starts_at, now)
        if (opens_at := self._opening(order.template, start, order.ends_at)) is None:
            raise Refused(409, f"{order.template} is not open for all of that time.")
        lapses_at = min(start + round(catalog.bookings.lapse_minutes * 60), order.ends_at)
        booking = Booking(
            **order._asdict(),
            opens_at=opens_at,
            lapses_at=lapses_at,
            outline=outline.encode(),
        )
        if order.team:
            self._refuse_if_over_the_teams_limits(booking, order.team)
        self._refuse_if_over_the_hubs_share(booking)
        return booking

    def _opening(self, template: str, start: int, end: int) -> int | None:
        """When the seats would open. None unless the template is open from the start to the end."""
        catalog = self._gate.catalog
        warm = round(catalog.bookings.warm_minutes * 60)
        spans = open_spans(hours_of(catalog, template=template), start - warm, end)
        covers = spans and spans[-1].start <= start and spans[-1].end == end
        return spans[-1].start if covers else None

    def _refuse_if_over_the_hubs_share(self, booking: Booking) -> None:
        pod_of, quotas = self._bookings.pod_of, self._gate.view.quotas.values()
        unused = [replace(quota, status=replace(quota.status, used={})) for quota in quotas]
        for others in self._at_once_with(booking):
            taken = [pod for each in others for pod in [pod_of(each)] * each.seats]
            share = namespace_availability(pod_of(booking), unused, taken)
            if share and (share.free or 0) < booking.seats:
                fit = f"Only {share.free} of {count(booking.seats, 'seat')} would fit"
                raise Refused(409, f"{fit} in the hub's share of the cluster.")

    def _refuse_if_over_the_teams_limits(self, booking: Booking, team: str) -> None:
        gate = self._gate

        def takes(each: Booking, resource: str) -> Fraction:
            sized = gate.size(Candidate(each.template, read_estimate(each.outline).spec))
            return each.seats * Fraction(sized.ask.charge.get(resource, 0))

        for resource, (amount, per, _) in gate.catalog.teams[team].limits.items():
            needed = max(
                sum(takes(each, resource) for each in (booking, *others) if each.team == team)
                for others in self._at_once_with(booking)
            )
            if amount is not None and per is None and needed > amount:
                limit = Limit(team, resource, amount, amount)
                raise Refused(
                    409,
                    f"Team {team}'s bookings would take {show(limit, Fraction(needed))} at once, "
                    f"and its {name_of(resource)} quota is {show(limit, amount)}. Ask an admin.",
                )

    def _refuse_if_crowded(self, booking: Booking, before: SeatPlan, after: SeatPlan) -> None:
        if (more := sum(after.lacking.values()) - sum(before.lacking.values())) > 0:
            others = "; ".join(map(self._describe, self._beside(booking)))
            fit = max(booking.seats - more, 0)
            where = f"beside the bookings of {others}" if others else "on its nodes"
            raise Refused(409, f"Only {fit} of {count(booking.seats, 'seat')} would fit {where}.")

    def _newly_ended(self, booking: Booking, before: SeatPlan, after: SeatPlan) -> list[str]:
        """Refuses a booking that would cut a running server short without good notice."""
        gate, bookings = self._gate, self._bookings.all.items | {_NEW: booking}

        def end_of(run: str, plan: SeatPlan) -> float:
            booked = bookings[plan.must_end[run]].opens_at if run in plan.must_end else float("inf")
            return min(booked, gate.ends.get(run, booked))

        ended = [run for run in after.must_end if end_of(run, after) < end_of(run, before)]
        if sudden := [run for run in ended if end_of(run, after) < gate.clock() + NOTICE_SECONDS]:
            raise Refused(
                409,
                f"It would stop {count(len(sudden), 'running server')}, which takes a day's "
                "notice. Book fewer seats or a later day, or have them stopped first.",
            )
        return ended

    def _beside(self, booking: Booking) -> list[Booking]:
        others = self._bookings.all.items.values()
        return [b for b in others if b.opens_at < booking.ends_at and booking.opens_at < b.ends_at]

    def _at_once_with(self, booking: Booking) -> Iterator[list[Booking]]:
        """The others that are open as it opens, and as each of them does."""
        others = self._beside(booking)
        for moment in {max(each.opens_at, booking.opens_at) for each in (booking, *others)}:
            yield [each for each in others if each.is_open(moment)]

    def _describe(self, booking: Booking) -> str:
        start = self._gate.catalog.local_time(booking.starts_at)
        seats = f"{booking.seats} \u00d7 {booking.template}"
        return f"{seats} for {booking.group} on {start:%-d %b at %H:%M}"

    def _step(self, booking: Booking, by: str, action: str) -> Step:
        subject = f"group {booking.group}"
        return Step(
            self._gate.clock(), by, action, subject, self._describe(booking), team=booking.team
        )
