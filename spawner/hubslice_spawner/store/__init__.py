"""What was asked for, granted, charged and told, in tables of our own."""

from collections.abc import Callable
from typing import NamedTuple, Self

from .database import Database
from .journal import Journal
from .ledger import Ledger
from .upgrades import Upgrades


class Store(NamedTuple):
    upgrades: Upgrades
    ledger: Ledger
    journal: Journal

    @classmethod
    async def open(cls, database: Database, currency: str | None, clock: Callable[[], int]) -> Self:
        await database.migrate()
        store = cls(Upgrades(database, clock), Ledger(database, currency), Journal(database))
        for part in store:
            await part.load()
        return store
