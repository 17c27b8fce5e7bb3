"""Keeps the bookings in step with the clock, the catalog and the cluster."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import asdict
from sqlalchemy.exc import SQLAlchemyError

from hubslice_config import Catalog

from ..admission.promises import Promises
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.view import ClusterView
from ..hub.people import People
from ..signals import WORKLOADS, Changes
from ..store.bookings import Booking, BookingTable
from ..store.ledger import Ledger
from ..workloads.drivers import Driver
from .checks import BookingChecks, under_catalog
from .notices import BookingNotices
from .seats import Bookings

log = logging.getLogger(__name__)

_MEMBERS_SECONDS = 10


@dataclass
class BookingController:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _table: BookingTable
    _bookings: Bookings
    _ledger: Ledger
    _ends: Mapping[str, int]
    _driver: Driver
    _promises: Promises
    _occupancy: Occupancy
    _pods: OwnPods
    _view: ClusterView
    _checks: BookingChecks
    _notices: BookingNotices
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
            await self._read_groups()
        elif not 0 <= now - self._members_read_at < _MEMBERS_SECONDS:
            await self._read_groups()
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
        if self._view.knows_capacity:
            await self._note_displaced()
            await self._notices.tell_bookers()
        await self._table.forget_cancelled(now)

    def replan(self) -> None:
        catalog, bookings, began = self._catalog(), self._bookings, time.monotonic()
        self._promises.settle()
        versions = (self._occupancy.version, len(self._ends))
        grounds = (dict(bookings.all), catalog, versions)
        if grounds == self._planned:
            return
        if self._view.knows_capacity:
            bookings.replan(catalog)
            self._planned = grounds
        if self._followed is catalog:
            self._notices.renew()
        self._took = min(time.monotonic() - began, 0.5)

    async def _read_groups(self) -> None:
        groups = {booking.group for booking in self._table.items.values()}
        members = {group: self._people.accounts_in(group) for group in groups}
        self._bookings.set_members({group: found or set() for group, found in members.items()})
        for number, booking in list(self._table.items.items()):
            if booking.awaits_group and members.get(booking.group) is not None:
                await self._table.amend(number, awaits_group=False)
        try:
            await self._checks.look_at_groups()
        except SQLAlchemyError as error:  # seats must open and lapse all the same
            log.warning("HubSlice will check its bookings' groups later: %s", error)
        self._members_read_at, self._planned = self._clock(), None

    async def _note_displaced(self) -> None:
        """Until it opens, one whose end is lifted stays noted, since the room may go again."""
        for number, booking in list(self._bookings.active.items()):
            runs = self._bookings.displaced_by(number)
            if self._clock() < booking.opens_at:
                runs |= self._ledger.runs.keys() & (booking.displaces or ())
            if runs != booking.displaces:
                await self._table.amend(number, displaces=runs)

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
        catalog, before = self._catalog(), dict(self._table.items)
        for number, booking in (
            await under_catalog(catalog, self._driver, before, self._clock())
        ).items():
            if catalog is not self._catalog():  # its names may be out of date
                return
            was = asdict(before[number])
            changes = {name: now for name, now in asdict(booking).items() if now != was[name]}
            await self._table.amend(number, **changes)
        self._followed = catalog
