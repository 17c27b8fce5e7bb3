"""Keeps the bookings in step with the clock, the catalog and the cluster."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..admission.promises import Promises
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.view import ClusterView
from ..hub.people import People
from ..notices.alerts import Alerts
from ..policy.words import count
from ..signals import WORKLOADS, Changes
from ..store.bookings import Booking
from ..store.cached_table import CachedTable
from ..store.ledger import Ledger
from ..workloads.drivers import Driver
from .seats import Bookings
from .terms import NOTICE_SECONDS, describe, opening_of

_MEMBERS_SECONDS = 10


@dataclass
class BookingController:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _table: CachedTable[Booking]
    _bookings: Bookings
    _ledger: Ledger
    _driver: Driver
    _promises: Promises
    _occupancy: Occupancy
    _pods: OwnPods
    _view: ClusterView
    _alerts: Alerts
    _changes: Changes

    def __post_init__(self) -> None:
        self._followed: Catalog | None = None
        self._planned: object = None
        self._members_read_at = 0
        self._took = 0.0

    async def rest(self) -> None:
        await asyncio.sleep(max(0.1, 20 * self._took))
        await self._changes.wait(WORKLOADS, 1)

    async def reconcile(self) -> None:
        bookings, now = self._bookings, self._clock()
        if self._followed is not self._catalog():
            await self._follow_catalog()
        if not 0 <= now - self._members_read_at < _MEMBERS_SECONDS:
            groups = {booking.group for booking in self._table.items.values()}
            bookings.set_members({it: self._people.accounts_in(it) or set() for it in groups})
            self._members_read_at = now
        if not self._pods.live:
            return
        for number, booking in list(self._table.items.items()):
            if now >= booking.ends_at:
                await self._table.remove(number)
            elif booking.is_open(now) and number in bookings.active:
                claimants = self._claimants(number, booking)
                if claimants != booking.claimants:
                    await self._table.amend(number, claimants=claimants)
        bookings.follow_the_clock()
        self.replan()

    def replan(self) -> None:
        catalog, bookings, began = self._catalog(), self._bookings, time.monotonic()
        self._alert_of_dormant()
        self._promises.settle()
        active = dict(bookings.active)
        grounds = (active, catalog, self._occupancy.version, self._members_read_at)
        if grounds == self._planned or not self._view.knows_capacity:
            return
        bookings.replan(catalog)
        self._planned, self._took = grounds, min(time.monotonic() - began, 0.5)
        short = [
            f"{describe(each, catalog)} lacks {count(seats, 'seat')}"
            for number, each in active.items()
            if (seats := bookings.lacking(number))
        ]
        short += [
            f"{describe(each, catalog)} is not open for all of its time"
            for each in active.values()
            if opening_of(catalog, each.template, each.starts_at, each.ends_at) is None
        ]
        problem = f"The cluster no longer has room for all bookings: {'; '.join(short)}."
        self._alerts.set("bookings", problem if short else None)

    def _alert_of_dormant(self) -> None:
        dormant = [
            describe(each, self._catalog())
            for number, each in self._table.items.items()
            if number not in self._bookings.active
        ]
        problem = (
            "These bookings hold no seats, since the group has no such template now: "
            f"{'; '.join(dormant)}. Put the template back, or cancel the booking."
        )
        self._alerts.set("dormant bookings", problem if dormant else None)

    def _claimants(self, number: int, booking: Booking) -> tuple[str, ...]:
        """Those who have come. One who has stopped and left the group cannot come back."""
        members = self._bookings.members_of(booking.group)

        def has_claim(account: str, run_id: str | None) -> bool:
            if account in booking.claimants:
                return bool(run_id) or account in members
            run = self._ledger.runs.get(run_id or "")
            return bool(run and run.started_at)

        takers = self._bookings.takers(number, booking)
        return tuple(account for account, run_id in takers.items() if has_claim(account, run_id))

    async def _follow_catalog(self) -> None:
        """A booking whose template is gone lies dormant, and returns with it."""
        catalog, now = self._catalog(), self._clock()
        for number, booking in list(self._table.items.items()):
            since = booking.dormant_since
            try:
                estimate = self._driver.estimate_for_groups([booking.group], booking.template)
            except ValueError:
                await self._table.amend(number, dormant_since=since or now)
            else:
                changes: dict[str, object] = {"dormant_since": None}
                changes |= {"estimate": estimate.encode()} if estimate else {}
                if since and booking.opens_at < now + NOTICE_SECONDS:
                    changes["returned_at"] = now
                await self._table.amend(number, **changes)
            await asyncio.sleep(0)
        self._followed = catalog
