"""What reports are made from: the ledger, the runs under way, the tallies and the interventions."""

import time
from bisect import bisect
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from datetime import date, timedelta
from operator import itemgetter
from typing import Any

from hubslice_config import Catalog
from hubslice_config.periods import Window, between

from ..pacing import in_turns
from ..store import tables
from ..store.bulk import Values
from ..store.database import Database
from ..store.history import History
from ..store.ledger import Ending, Ledger, ledger_row
from ..store.sums import Progress
from ..store.workloads import Run
from .sums import COLUMNS, INTERVENTION, RUN, TALLY, Day

_DAYS_AT_ONCE = 16
_ALL_BUT_THE_END = ("started_at", "run", "part", *RUN[2:], *COLUMNS.values())


class Sources:
    """As they stood at the last `refresh`. For one caller at a time."""

    def __init__(self, database: Database, ledger: Ledger) -> None:
        self._ledger, self.now, self._naming = ledger, 0, 0
        self._rows = History(database, ledger.names, tables.ledger, "started_at", "ended_at")
        self._tallies = History(database, ledger.names, tables.tallies, "at", "at")
        self._interventions = History(database, ledger.names, tables.interventions, "at", "at")
        self._under_way: dict[str, tuple[Run, dict[str, Any]]] = {}
        """Each with the row that it will get."""

    async def refresh(self, clock: Callable[[], int]) -> None:
        last_row, runs = await self._ledger.snapshot()
        now, self._naming = clock(), self._ledger.names.version
        await self._rows.refresh(last_row)
        await self._tallies.refresh()
        await self._interventions.refresh()
        known, self._under_way, self.now = self._under_way, {}, now
        async for run in in_turns(runs):
            entry = known.get(run.stamp.run)
            if not entry or entry[0] is not run:
                entry = run, ledger_row(run, Ending(now, ""))
            entry[1]["ended_at"] = now
            self._under_way[run.stamp.run] = entry

    def extent(self) -> Window:
        """From the first moment of which anything is known to the last. It includes now."""
        moments = [self.now, *(row["started_at"] for _, row in self._under_way.values())]
        for history in (self._rows, self._tallies, self._interventions):
            moments += (moment for window in history.covered for moment in window)
        return Window(min(moments), max(moments))

    async def days(
        self,
        ordinals: range,
        catalog: Catalog,
        groupings: Sequence[str],
        teams: Collection[str] | None = None,
    ) -> AsyncIterator[Day]:
        """A few are read at a time, so that a long period takes little memory."""
        names = tuple(COLUMNS[by] for by in groupings)
        rows = (row for _, row in self._under_way.values() if teams is None or row["team"] in teams)
        under_way = list(map(itemgetter(*RUN, *names), rows))
        for first in ordinals[::_DAYS_AT_ONCE]:
            days = [_day(n, catalog) for n in range(first, ordinals.stop)[:_DAYS_AT_ONCE]]
            starts = [day.window.start for day in days]
            window = Window(starts[0], days[-1].window.end)
            runs = await self._rows.read(RUN + names, window, teams)
            async for run in in_turns(runs + under_way):
                for day in days[bisect(starts, run[0], 1) - 1 : bisect(starts, run[1])]:
                    day.runs.append(run)
            async for row in in_turns(await self._tallies.read(TALLY + names, window, teams)):
                days[bisect(starts, row[0]) - 1].tallies.append(row)
            async for row in in_turns(await self._interventions.read(INTERVENTION, window, teams)):
                days[bisect(starts, row[0]) - 1].interventions.append(row)
            for day in days:
                yield day

    def basis(self, catalog: Catalog) -> str:
        """Saved sums hold for one time zone and one set of names."""
        # The machine's zone, which is the default, can differ from one start to the next.
        zone = str(catalog.time_zone or (time.tzname, time.timezone))
        return f"{zone}, after {self._naming} renamings" if self._naming else zone

    def progress(self, catalog: Catalog, until: int) -> Progress:
        """What to note with sums that were made from these."""
        last_ids = self._rows.last_id, self._interventions.last_id
        return Progress(self.basis(catalog), until, *last_ids, self._started_before(until))

    async def unchanged_until(self, progress: Progress) -> int:
        """The first moment for which those sums may be wrong by now.

        They count a run that was under way up to their end, so its row is mostly no news.
        """
        past = Window(0, min(progress.until, self.now))
        counted = {run for run in progress.under_way if run[0] < past.end}
        lasted, changed = set(self._started_before(past.end)), past.end
        rows = await self._rows.read(("ended_at", *_ALL_BUT_THE_END), past, after=progress.last_row)
        async for row in in_turns(rows):
            if row[0] >= past.end:
                lasted.add(row[1:])
            else:
                changed = min(changed, row[1])
        late = await self._interventions.read(("at",), past, after=progress.last_intervention)
        return min([changed, *(row[0] for row in (*late, *counted ^ lasted))])

    def _started_before(self, moment: int) -> list[Values]:
        rows = (row for _, row in self._under_way.values() if row["started_at"] < moment)
        return list(map(itemgetter(*_ALL_BUT_THE_END), rows))


def _day(ordinal: int, catalog: Catalog) -> Day:
    day = date.fromordinal(ordinal)
    return Day(day.isoformat(), between(day, day + timedelta(1), catalog.time_zone), [], [], [])
