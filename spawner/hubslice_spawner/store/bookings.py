"""Bookings."""

import sqlalchemy as sa
from msgspec import Struct, field
from msgspec.structs import replace

from . import tables
from .audit import Step
from .cached_table import CachedTable
from .database import Database


class Booking(Struct, frozen=True, omit_defaults=True):
    template: str
    seats: int
    group: str
    starts_at: int
    ends_at: int
    opens_at: int
    """A little before the start."""
    lapses_at: int
    by: str
    estimate: str = field(name="outline")
    """A `PodEstimate` of one seat, as JSON."""
    team: str | None = None
    """Of the lead who made it."""
    claimants: tuple[str, ...] = ()
    """The accounts that have taken a seat. It stays theirs until the end."""
    dormant_since: int | None = None
    """While its template or team is gone from the catalog. It holds no seats then."""
    told: frozenset[str] = frozenset()
    """What has been sent to the person who made it, of the troubles that it has now."""
    by_account: str = ""
    displaces: frozenset[str] | None = None
    """The runs that have been told that it ends them. None, as from 0.2.0, until it is planned."""
    made_at: int = 0
    awaits_group: bool = False
    """It was made for a group that the hub has yet to see."""
    is_cancelled: bool = False

    def is_open(self, now: int) -> bool:
        return self.opens_at <= now < self.ends_at

    def overlaps(self, other: "Booking") -> bool:
        return other.opens_at < self.ends_at and self.opens_at < other.ends_at


class BookingTable(CachedTable[Booking]):
    """One that is cancelled leaves `items` but keeps its row, so that a repeat can be told."""

    def __init__(self, database: Database) -> None:
        super().__init__(database, tables.bookings, Booking)
        self.cancelled: dict[int, int] = {}
        """By number, when each would have ended."""

    async def load(self) -> None:
        await super().load()
        self.cancelled = {n: each.ends_at for n, each in self.items.items() if each.is_cancelled}
        self.items = {number: each for number, each in self.items.items() if not each.is_cancelled}

    async def cancel(self, number: int, step: Step) -> None:
        def work(db: sa.Connection) -> None:
            self._write(db, {number: replace(booking, is_cancelled=True)})
            step.write(db)

        async with self._lock:
            if number not in self.items:
                return
            booking = self.items[number]
            await self._database.transact(work)
            del self.items[number]
            self.cancelled[number] = booking.ends_at
        self.on_change()

    async def forget_cancelled(self, now: int) -> None:
        if over := [number for number, ends_at in self.cancelled.items() if ends_at <= now]:
            delete = self._table.delete().where(self._table.c.id.in_(over))
            await self._database.transact(lambda db: db.execute(delete))
            self.cancelled = {n: at for n, at in self.cancelled.items() if n not in over}
