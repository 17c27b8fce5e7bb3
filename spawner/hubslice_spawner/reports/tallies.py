"""Sums what servers report of their use, for each person, kind of server and local day."""

from collections import deque
from collections.abc import Callable
from operator import add

import sqlalchemy as sa

from hubslice_config import Catalog
from hubslice_config.periods import window

from ..pacing import in_turns
from ..store.bulk import Values, decode_rows, encode_rows, in_short_transactions, insert_rows
from ..store.database import Database
from ..store.names import StoredNames
from ..store.tables import sums_progress, tallies, usage_pages
from ..store.workloads import Run
from ..workloads.usage import Reading, UsageTracker

_ROWS_AT_ONCE = 1250


class Tallies:
    """For one caller at a time. A tally is saved whole, so to save it twice does no harm."""

    def __init__(
        self,
        database: Database,
        names: StoredNames,
        usage: UsageTracker,
        catalog: Callable[[], Catalog],
    ) -> None:
        self._database, self._usage, self._catalog = database, usage, catalog
        self._names = names
        self._readings: deque[tuple[Run, Reading, bool]] = deque()
        self._open: dict[Values, tuple[int, Values]] = {}
        """The id and sums of each tally that may still grow."""
        self._unsaved: set[Values] = set()
        self._last_id: int | None = None
        usage.listeners.append(self._note)

    def _note(self, run: Run, reading: Reading) -> None:
        self._readings.append((run, reading, self._usage.is_simulated(run.stamp.run)))

    async def save(self, now: int) -> None:
        while self._last_id is None:
            if not await self._database.transact(_convert_some):
                self._last_id = await self._database.transact(_last_id)
        async for _ in in_turns(self._readings):
            self._add(*self._readings.popleft())
        # In the order of their ids, so that none appears later in a block that was full.
        rows = sorted((self._open[key][0], *key, *self._open[key][1]) for key in self._unsaved)
        batches = (rows[n : n + _ROWS_AT_ONCE] for n in range(0, len(rows), _ROWS_AT_ONCE))
        await in_short_transactions(self._database, batches, _write)
        today, self._unsaved = self._noon(now), set()
        self._open = {key: tally for key, tally in self._open.items() if key[-1] == today}

    def _add(self, run: Run, reading: Reading, simulated: bool) -> None:
        stamp, seconds = self._names.current.stamp(run.stamp), reading.seconds
        cpu, memory, gpus = (float(stamp.charge[name]) for name in ("cpu", "memory", "gpus"))
        busy = None if reading.gpu is None else reading.gpu * gpus
        parts: list[float] = []
        for used, reserved in ((reading.cpu, cpu), (reading.memory, memory), (busy, gpus)):
            parts += (
                (used * seconds, reserved * seconds) if used is not None and reserved else (0, 0)
            )
        if any(parts):
            who = (stamp.kind, stamp.account, run.user_name)
            terms = (stamp.team, stamp.cost_center, stamp.template, stamp.pool)
            noon = self._noon(reading.at - seconds // 2)
            key = (*who, *terms, simulated and busy is not None, noon)
            if key not in self._open:
                self._last_id = (self._last_id or 0) + 1
                self._open[key] = self._last_id, (0,) * 7
            number, sums = self._open[key]
            self._open[key] = number, tuple(map(add, sums, (seconds, *parts)))
            self._unsaved.add(key)

    def _noon(self, moment: int) -> int:
        """A tally stands at the middle of its day, which has the same date in most other zones."""
        return sum(window("day", moment, self._catalog().time_zone)) // 2


def _last_id(db: sa.Connection) -> int:
    return db.scalar(sa.select(sa.func.max(tallies.c.id))) or 0


def _write(db: sa.Connection, rows: list[Values]) -> None:
    db.execute(tallies.delete().where(tallies.c.id.in_([row[0] for row in rows])))
    insert_rows(db, tallies, rows)
    # A day that was summed already is summed again.
    at = tallies.c.keys().index("at")
    first = min(row[at] for row in rows)
    db.execute(sums_progress.update().where(sums_progress.c.until > first).values(until=first))


def _convert_some(db: sa.Connection) -> bool:
    """Of those that 0.2.0 saved. The migration leaves them, since all together take seconds."""
    page = db.execute(usage_pages.select().order_by(usage_pages.c.id).limit(1)).first()
    if page is None:
        return False
    rows = decode_rows(page.tallies)
    numbered = enumerate(rows[:_ROWS_AT_ONCE], _last_id(db) + 1)
    insert_rows(db, tallies, [(number, "notebook", *row) for number, row in numbered])
    db.execute(usage_pages.delete().filter_by(id=page.id))
    if rest := rows[_ROWS_AT_ONCE:]:
        db.execute(usage_pages.insert().values(id=page.id, tallies=encode_rows(rest)))
    return True
