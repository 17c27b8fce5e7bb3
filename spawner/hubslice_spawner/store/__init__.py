"""What was asked for, granted, charged and told, in tables of our own."""

from collections.abc import Callable
from typing import NamedTuple, Self

from . import tables
from .bookings import BookingTable
from .cached_table import CachedTable
from .database import Database
from .events import Events
from .grants import Grants
from .journal import Journal
from .ledger import Ledger
from .names import StoredNames
from .upgrade_requests import UpgradeRequestTable
from .waitlist import WaitlistEntry


class Store(NamedTuple):
    grants: Grants
    upgrade_requests: UpgradeRequestTable
    ledger: Ledger
    events: Events
    waitlist: CachedTable[WaitlistEntry]
    bookings: BookingTable
    journal: Journal
    database: Database
    names: StoredNames

    @classmethod
    async def open(cls, database: Database, clock: Callable[[], int]) -> Self:
        await database.migrate()
        grants, names = Grants(database, clock), StoredNames(database)
        mirrored = (
            grants,
            UpgradeRequestTable(database, grants, clock),
            Ledger(database, names),
            Events(database),
            CachedTable(database, tables.waitlist, WaitlistEntry),
            BookingTable(database),
        )
        for part in (names, *mirrored):
            await part.load()
        return cls(*mirrored, Journal(database, names), database, names)
