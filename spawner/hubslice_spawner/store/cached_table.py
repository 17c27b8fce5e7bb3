"""A small table of structs, which is mirrored in memory so that a decision awaits nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from .audit import Step
from .database import Database
from .encoding import decode, encode
from .grants import new_id

T = TypeVar("T", bound=Struct)


class CachedTable(Generic[T]):
    """`items` is in the order of adding, and changes only once a transaction has."""

    def __init__(self, database: Database, table: sa.Table, kind: type[T]) -> None:
        self.items: dict[int, T] = {}
        self.on_change: Callable[[], None] = lambda: None
        self._database, self._table, self._kind = database, table, kind
        self._lock = asyncio.Lock()

    async def load(self) -> None:
        query = self._table.select().order_by(self._table.c.id)
        rows = await self._database.transact(lambda db: db.execute(query).all())
        self.items = {number: decode(state, self._kind) for number, state in rows}

    async def add(
        self, item: T, step: Step | None = None, change: Callable[[int, T], T] | None = None
    ) -> int:
        """`change` is applied to each of the others, in the same transaction."""

        def work(db: sa.Connection) -> int:
            if step:
                step.write(db)
            self._write(db, changed)
            return new_id(db, self._table.insert().values(state=encode(item)))

        async with self._lock:
            changed = self._changed_by(change) if change else {}
            number = await self._database.transact(work)
            self.items |= changed | {number: item}
        self.on_change()
        return number

    async def amend(self, number: int, **fields: Any) -> None:
        """Does nothing to one that has been removed meanwhile."""
        async with self._lock:
            if (former := self.items.get(number)) is None:
                return
            item = replace(former, **fields)
            if (state := encode(item)) != encode(former):
                update = self._table.update().filter_by(id=number).values(state=state)
                await self._database.transact(lambda db: db.execute(update))
            self.items[number] = item
        self.on_change()

    @asynccontextmanager
    async def rewriting(
        self, change: Callable[[T], T]
    ) -> AsyncIterator[Callable[[sa.Connection], None]]:
        """Gives its part of the caller's transaction, and follows if that goes through."""
        async with self._lock:
            changed = self._changed_by(lambda _, item: change(item))
            yield lambda db: self._write(db, changed)
            self.items |= changed
        self.on_change()

    async def remove(self, number: int) -> None:
        delete = self._table.delete().filter_by(id=number)
        async with self._lock:
            if number not in self.items:
                return
            await self._database.transact(lambda db: db.execute(delete))
            del self.items[number]
        self.on_change()

    def _changed_by(self, change: Callable[[int, T], T]) -> dict[int, T]:
        return {n: new for n, item in self.items.items() if (new := change(n, item)) != item}

    def _write(self, db: sa.Connection, items: dict[int, T]) -> None:
        for number, item in items.items():
            db.execute(self._table.update().filter_by(id=number).values(state=encode(item)))
