"""Reads the tables that only grow, in batches so short that no start has long to wait."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from .database import Database
from .tables import packs, usage

_PACKS_AT_ONCE = 20
_JSON_FUNCTIONS = {
    "sqlite": ("json_group_array", "json_array"),
    "postgresql": ("json_agg", "json_build_array"),
    "mysql": ("json_arrayagg", "json_array"),
}


class Batch(NamedTuple):
    last_id: int
    rows: str
    """A JSON array of arrays."""


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def last_id(self, table: sa.Table) -> int:
        query = sa.select(sa.func.max(table.c.id))
        return await self._database.transact(lambda db: db.scalar(query)) or 0

    async def rows(
        self, table: sa.Table, columns: Sequence[str], after: int, up_to: int, limit: int
    ) -> Batch | None:
        """As one value: row by row, the driver would queue for the GIL at each in a busy hub."""
        row = table.c

        def read(db: sa.Connection) -> Batch | None:
            gather, array = (getattr(sa.func, name) for name in _JSON_FUNCTIONS[db.dialect.name])
            rows = sa.cast(gather(array(*(row[name] for name in columns))), sa.Text)
            first = db.scalar(sa.select(sa.func.min(row.id)).where(row.id > after))
            if first is None or first > up_to:
                return None
            # With a LIMIT and stale statistics, PostgreSQL would sort all that is left each time.
            last = min(first + limit - 1, up_to)
            return Batch(last, db.scalars(sa.select(rows).where(row.id.between(first, last))).one())

        return await self._database.transact(read)

    async def usage(self, after: int, up_to: int) -> Batch | None:
        query = usage.select().where(usage.c.id > after, usage.c.id <= up_to).order_by(usage.c.id)
        found = await self._database.transact(lambda db: db.execute(query.limit(1)).first())
        return Batch(*found) if found else None

    async def save_usage(self, batch: Batch) -> None:
        def write(db: sa.Connection) -> None:
            db.execute(usage.delete().filter_by(id=batch.last_id))
            db.execute(usage.insert().values(id=batch.last_id, tallies=batch.rows))

        await self._database.transact(write)

    async def packs(self, sheet: str, first: int) -> Sequence[bytes]:
        """The next few, from that number on."""
        wanted = sa.select(packs.c.data).where(packs.c.sheet == sheet, packs.c.number >= first)
        query = wanted.order_by(packs.c.number).limit(_PACKS_AT_ONCE)
        return await self._database.transact(lambda db: db.scalars(query).all())

    async def save_pack(self, sheet: str, number: int, data: bytes) -> None:
        insert = packs.insert().values(sheet=sheet, number=number, data=data)
        await self._database.transact(lambda db: db.execute(insert))
