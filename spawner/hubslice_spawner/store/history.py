"""Finds the rows of a growing table that touch a window of time.

The table is cut into blocks by id, and `hubslice_blocks` says what time each block covers. Unlike
an index, that can be made bit by bit while the hub runs, and it serves rows that last for months.
"""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from hubslice_config.periods import Window

from .bulk import Values, in_short_transactions, read_rows
from .database import Database
from .names import StoredNames
from .tables import blocks

BLOCK_ROWS = 4096


class History:
    """For one caller at a time. It reads the table as that stood at the last `refresh`."""

    def __init__(
        self, database: Database, names: StoredNames, table: sa.Table, start: str, end: str
    ) -> None:
        self._database, self._names, self._table, self._times = database, names, table, (start, end)
        self._covered: dict[int, Window] = {}
        self._full: int | None = None
        self.last_id = 0

    @property
    def covered(self) -> Collection[Window]:
        """From the first start to the last end of each block."""
        return self._covered.values()

    async def refresh(self, last_id: int | None = None) -> None:
        row, (start, end) = self._table.c, self._times
        own = blocks.c.source == self._table.name

        def load(db: sa.Connection) -> int:
            if self._full is None:
                saved = db.execute(blocks.select().where(own))
                self._covered = {each.number: Window(each.first_at, each.last_at) for each in saved}
                self._full = max(self._covered, default=-1) + 1
            return db.scalar(sa.select(sa.func.max(row.id))) or 0

        def measure(db: sa.Connection, number: int) -> None:
            query = sa.select(sa.func.min(row[start]), sa.func.max(row[end]))
            first, last = db.execute(query.where(row.id.between(*_ids(number)))).one()
            if first is not None:
                self._covered[number] = Window(first, last)
                if number < newest // BLOCK_ROWS:
                    db.execute(blocks.delete().where(own, blocks.c.number == number))
                    db.execute(blocks.insert().values((self._table.name, number, first, last)))

        newest = await self._database.transact(load)
        numbers = range(self._full or 0, newest // BLOCK_ROWS + 1)
        await in_short_transactions(self._database, numbers, measure)
        self._full, self.last_id = newest // BLOCK_ROWS, newest if last_id is None else last_id

    async def read(
        self,
        columns: tuple[str, ...],
        window: Window,
        teams: Collection[str] | None = None,
        after: int = 0,
    ) -> list[Values]:
        """Of the rows with an id above `after`. One that ends as the window starts is included."""
        paying = None if teams is None else frozenset(teams)
        query = _query(self._names, self._names.version, self._table, columns, self._times, paying)
        rows: list[Values] = []

        def read_block(db: sa.Connection, number: int) -> None:
            (first, last), covered = _ids(number), self._covered[number]
            ids = {"first": max(first, after + 1), "last": min(last, self.last_id)}
            # The block's own bounds narrow a search by the index of teams.
            ends = {"soonest": max(window.start, covered.start), "latest": covered.end}
            rows.extend(read_rows(db, query, **ids, **ends, end=window.end))

        touching = [
            number
            for number, covered in self._covered.items()
            if covered.start < window.end and covered.end >= window.start
            if number >= after // BLOCK_ROWS
        ]
        await in_short_transactions(self._database, touching, read_block)
        return rows


def _ids(block: int) -> tuple[int, int]:
    return block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS - 1


@lru_cache(maxsize=128)
def _query(
    names: StoredNames,
    version: int,
    table: sa.Table,
    columns: tuple[str, ...],
    times: tuple[str, str],
    teams: frozenset[str] | None,
) -> Any:
    """`version` is that of the names, for the cache."""
    row, (start, end) = table.c, times
    labelled = (names.column(table, name).label(f"c{n}") for n, name in enumerate(columns))
    query = sa.select(*labelled).where(
        row.id.between(sa.bindparam("first"), sa.bindparam("last")),
        row[end].between(sa.bindparam("soonest"), sa.bindparam("latest")),
        row[start] < sa.bindparam("end"),
    )
    return query if teams is None else query.where(names.paid_by(table, teams))
