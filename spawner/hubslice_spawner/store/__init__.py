"""What was asked for, granted, charged and told, in tables of our own."""

from collections.abc import Callable
from typing import NamedTuple, Self

from .database import Database
from .grants import Grants
from .journal import Journal
from .ledger import Ledger
from .requests import Requests
from .restarts import Restarts
from .sharing import BOOKINGS, LINE, Booking, Waiter
from .shelf import Shelf


class Store(NamedTuple):
    grants: Grants
    requests: Requests
    restarts: Restarts
    ledger: Ledger
    journal: Journal
    line: Shelf[Waiter]
    bookings: Shelf[Booking]
    database: Database

    @classmethod
    async def open(cls, database: Database, currency: str | None, clock: Callable[[], int]) -> Self:
        await database.migrate()
        grants = Grants(database, clock)
        store = cls(
            grants,
            Requests(database, grants, clock),
            Restarts(database),
            Ledger(database, currency),
            Journal(database),
            Shelf(database, LINE, Waiter),
            Shelf(database, BOOKINGS, Booking),
            database,
        )
        for part in store[:-1]:
            await part.load()
        return store
