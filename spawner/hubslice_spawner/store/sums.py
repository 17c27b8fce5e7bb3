"""The saved sums of days that are over, and of longer periods, so that a year is few rows to add.

Only those before `Progress.until` are read. Later ones may be stale or half written, and are
replaced before it moves on, so a crash at any point does no harm.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from operator import add
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
import sqlalchemy as sa
from msgspec.structs import astuple

from ..pacing import in_turns
from .bulk import Values, decode_rows, encode_rows, in_short_transactions, insert_rows, read_rows
from .database import Database
from .tables import sums, sums_progress

_PERIOD_DAYS = (1, 8, 64)
_SHARDS = 16
"""Names are spread over these, so that no one statement takes long."""
_HIGH = 2**48


class Sums(msgspec.Struct, gc=False):
    """`cpu`, `gpus` and `cost` are amounts times seconds, in whole units."""

    cpu: int = 0
    gpus: int = 0
    cost: int = 0
    seconds: int = 0
    refusals: int = 0
    stops: int = 0
    measured: int = 0
    cpu_used: float = 0
    cpu_reserved: float = 0
    memory_used: float = 0
    memory_reserved: float = 0
    gpu_used: float = 0
    gpu_reserved: float = 0
    # Of the fields from here on, the highest counts.
    simulated: int = 0
    peak_servers: int = 0
    peak_cpu: float = 0
    peak_gpus: float = 0
    user_name: str = ""
    """After the time at which it was used, so that the newest is the highest."""

    def __add__(self, other: "Sums") -> "Sums":
        one, two = astuple(self), astuple(other)
        return Sums(*map(add, one[:_ADDED], two), *map(max, one[_ADDED:], two[_ADDED:]))


_ADDED = Sums.__struct_fields__.index("simulated")

Key = tuple[str, str, str]
"""A grouping, a name in it, and a currency. The last two may be empty."""


class Progress(NamedTuple):
    """How far the sums reach, and what they were made from."""

    time_zone: str
    until: int
    last_row: int
    last_intervention: int
    under_way: list[Values]


def _add_up_by(key: str, *wanted: sa.ColumnElement[bool]) -> sa.Select[Any]:
    columns = [sums.c[name] for name in key.split()]
    return (
        sa.select(
            *(sa.func.sum(sums.c[f"{name}_high"]) for name in ("cpu", "gpus", "cost")),
            *(sa.func.sum(sums.c[name]) for name in Sums.__struct_fields__[:_ADDED]),
            *(sa.func.max(sums.c[name]) for name in Sums.__struct_fields__[_ADDED:]),
            *columns,
        )
        .where(
            sums.c.shard == sa.bindparam("shard"),
            sums.c.period.in_(sa.bindparam("periods", expanding=True)),
            sums.c.dimension.in_(sa.bindparam("groupings", expanding=True)),
            *wanted,
        )
        .group_by(sums.c.name, *(each for each in columns if each is not sums.c.name))
    )


_KEY_FROM = 3 + len(Sums.__struct_fields__)
_OF_ALL = _add_up_by("dimension name currency", sums.c.overall == 1)
_OF_TEAM = _add_up_by("dimension name currency", sums.c.team == sa.bindparam("team"))
_AS_SAVED = _add_up_by("overall team dimension name currency")
_DELETE = sums.delete().filter_by(shard=sa.bindparam("shard"), period=sa.bindparam("period"))


class SavedSums:
    """Days are given as ordinals."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def progress(self) -> Progress | None:
        row = await self._database.transact(lambda db: db.execute(sums_progress.select()).first())
        return Progress(*row)._replace(under_way=decode_rows(row.under_way)) if row else None

    async def set_progress(self, progress: Progress) -> None:
        def write(db: sa.Connection) -> None:
            under_way = encode_rows(progress.under_way)
            db.execute(sums_progress.delete())
            db.execute(sums_progress.insert(), progress._asdict() | {"under_way": under_way})

        await self._database.transact(write)

    async def read(
        self, days: range, groupings: Collection[str], team: str | None
    ) -> dict[Key, Sums]:
        found: dict[Key, Sums] = {}
        query = _OF_ALL if team is None else _OF_TEAM
        asked = {"periods": list(_periods(days, _PERIOD_DAYS[-1])), "groupings": list(groupings)}
        await in_short_transactions(
            self._database,
            range(_SHARDS if days else 0),
            lambda db, shard: found.update(_add_up(db, query, shard=shard, team=team, **asked)),
        )
        return found

    async def save(
        self,
        day: int,
        of_all: Mapping[Key, Sums],
        of_teams: Mapping[str, Mapping[Key, Sums]],
        groupings: Collection[str],
    ) -> None:
        """Also makes the sums of each longer period that ends with this day."""
        shards: dict[int, dict[Values, Sums]] = defaultdict(dict)
        async for saved_as, each in in_turns(_without_repeats(of_all, of_teams)):
            shards[crc32(saved_as[3].encode()) % _SHARDS][saved_as] = each

        def write(db: sa.Connection, item: tuple[int, int]) -> None:
            length, shard = item
            days = range(day + 1 - length, day + 1)
            (period,), found = _periods(days, length), shards[shard]
            if length > 1:
                asked = {"periods": list(_periods(days, length - 1)), "groupings": list(groupings)}
                found = _add_up(db, _AS_SAVED, shard=shard, **asked)
            db.execute(_DELETE, {"shard": shard, "period": period})
            insert_rows(db, sums, [(shard, period, *key, *_split(found[key])) for key in found])

        lengths = [length for length in _PERIOD_DAYS if (day + 1) % length == 0]
        items = [(length, shard) for length in lengths for shard in range(_SHARDS)]
        await in_short_transactions(self._database, items, write)


def _without_repeats(
    of_all: Mapping[Key, Sums], of_teams: Mapping[str, Mapping[Key, Sums]]
) -> Iterator[tuple[Values, Sums]]:
    """Most people work for one team in a day, so one row serves that team and the whole hub."""
    left = dict(of_all)
    for team, own in of_teams.items():
        for key, each in own.items():
            if overall := left.get(key) == each:
                del left[key]
            yield (int(overall), team, *key), each
    for key, each in left.items():
        yield (1, "", *key), each


def _periods(days: range, longest: int) -> Iterator[int]:
    """The fewest that make up these days. Each is numbered by its first day and its length."""
    day = days.start
    while day < days.stop:
        length = max(n for n in _PERIOD_DAYS if day % n == 0 and n <= min(longest, days.stop - day))
        yield day * 1000 + length
        day += length


def _add_up(db: sa.Connection, query: sa.Executable, **parameters: object) -> dict[Any, Sums]:
    return {
        r[_KEY_FROM:]: Sums(
            r[0] * _HIGH + r[3], r[1] * _HIGH + r[4], r[2] * _HIGH + r[5], *r[6:_KEY_FROM]
        )
        for r in read_rows(db, query, **parameters)
    }


def _split(each: Sums) -> Values:
    """An exact amount may not fit in 64 bits, so it takes two columns."""
    highs = each.cpu // _HIGH, each.gpus // _HIGH, each.cost // _HIGH
    return *highs, each.cpu % _HIGH, each.gpus % _HIGH, each.cost % _HIGH, *astuple(each)[3:]
