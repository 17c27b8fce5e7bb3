"""What was asked for, granted, charged and told, in tables of our own."""

from collections.abc import Callable
from typing import NamedTuple, Self

from .cached_table import CachedTable
from .database import Database
from .grants import Grants
from .journal import Journal
from .ledger import Ledger
from .restarts import Restarts
from .sharing import BOOKINGS, LINE, Booking, WaitlistEntry
from .upgrade_requests import UpgradeRequestTable


class Store(NamedTuple):
    grants: Grants
    requests: UpgradeRequestTable
    restarts: Restarts
    ledger: Ledger
    journal: Journal
    line: CachedTable[WaitlistEntry]
    bookings: CachedTable[Booking]
    database: Database

    @classmethod
    async def open(cls, database: Database, currency: str | None, clock: Callable[[], int]) -> Self:
        await database.migrate()
        grants = Grants(database, clock)
        store = cls(
            grants,
            UpgradeRequestTable(database, grants, clock),
            Restarts(database),
            Ledger(database, currency),
            Journal(database),
            CachedTable(database, LINE, WaitlistEntry),
            CachedTable(database, BOOKINGS, Booking),
            database,
        )
        for part in store[:-1]:
            await part.load()
        return store
