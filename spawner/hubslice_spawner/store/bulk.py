"""Reads and writes many rows without keeping a start waiting for the store's one thread.

Rows travel as one JSON value. One by one, the driver would queue for the GIL at each in a busy hub.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from .database import Database

T = TypeVar("T")
Values = tuple[Any, ...]

_TRANSACTION_SECONDS = 0.005
_JSON_FUNCTIONS = {
    "sqlite": ("json_group_array", "json_array"),
    "postgresql": ("json_agg", "json_build_array"),
    "mysql": ("json_arrayagg", "json_array"),
}

# Tuples, since the garbage collector lets go of those. Lists would set off full collections.
decode_rows = msgspec.json.Decoder(list[Values]).decode


def encode_rows(rows: Sequence[Values]) -> str:
    return msgspec.json.encode(rows).decode()


async def in_short_transactions(
    database: Database, items: Iterable[T], work: Callable[[sa.Connection, T], object]
) -> None:
    """Work on the items in order, and let other transactions in every few milliseconds."""
    left = deque(items)

    def some(db: sa.Connection) -> None:
        deadline = time.perf_counter() + _TRANSACTION_SECONDS
        work(db, left.popleft())
        while left and time.perf_counter() < deadline:
            work(db, left.popleft())

    while left:
        await database.transact(some)


def read_rows(db: sa.Connection, query: sa.Executable, **parameters: Any) -> list[Values]:
    """In no order. The query must be a lasting one, with parameters for all that varies."""
    return decode_rows(db.scalar(_as_json(query, db.dialect.name), parameters) or "[]")


def insert_rows(db: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
    if not rows:
        return
    if db.dialect.name in ("sqlite", "postgresql"):
        db.execute(_from_json(table, db.dialect.name), {"rows": encode_rows(rows)})
    else:
        db.execute(table.insert(), [dict(zip(table.c.keys(), row, strict=True)) for row in rows])


@lru_cache(maxsize=256)
def _as_json(query: Any, dialect: str) -> Any:
    gather, array = (getattr(sa.func, name) for name in _JSON_FUNCTIONS[dialect])
    return sa.select(sa.cast(gather(array(*query.subquery().c)), sa.Text))


@cache
def _from_json(table: sa.Table, dialect: str) -> sa.Insert:
    text = sa.bindparam("rows", type_=sa.Text)
    fields: list[Any]
    if dialect == "sqlite":
        row = sa.func.json_each(text).table_valued("value").c.value
        fields = [sa.func.json_extract(row, f"$[{n}]") for n in range(len(table.c))]
    else:
        row = sa.func.jsonb_array_elements(sa.func.jsonb(text.cast(sa.JSON))).column_valued()
        fields = [sa.cast(row.op("->>")(n), column.type) for n, column in enumerate(table.c)]
    return table.insert().from_select(table.c.keys(), sa.select(*fields))
