"""Answers reports, and saves each day's sums once it is over."""

import asyncio
from collections import Counter
from collections.abc import Callable

import sqlalchemy as sa

from hubslice_config import Catalog

from ..pacing import in_turns
from ..store.database import Database
from ..store.ledger import Ledger
from ..store.sums import SavedSums, Sums
from ..store.tables import interventions
from ..workloads.usage import UsageTracker
from .compiling import REFUSED_UNDER, as_causes, compile_report
from .report import Cause, Question, Report
from .sources import Sources
from .sums import COLUMNS, Totals, add_day, split_by_team
from .tallies import Tallies

_REST_SECONDS = 5
_BUSY_REST_SECONDS = 0.01
_SAVE_SECONDS = 60
_COUNTED_AT_ONCE = 10_000
_ALWAYS = ["day", "cause"]


class Reporter:
    """A report takes the saved sums as far as they are right, and sums the other days itself."""

    def __init__(
        self,
        database: Database,
        ledger: Ledger,
        usage: UsageTracker,
        catalog: Callable[[], Catalog],
        clock: Callable[[], int],
    ) -> None:
        self._database, self._catalog, self._clock = database, catalog, clock
        self._tallies = Tallies(database, ledger.names, usage, catalog)
        self._sources, self._saved = Sources(database, ledger), SavedSums(database)
        self._lock = asyncio.Lock()
        self._due = 0
        self._counts: Counter[tuple[str, str, bool]] = Counter()
        self._last_counted = 0
        self.behind = True
        """Whether there are past days left to sum."""
        self.causes: list[Cause] | None = None
        """Of every refusal and forced stop so far. None until all are read."""

    async def rest(self) -> None:
        await asyncio.sleep(_BUSY_REST_SECONDS if self.behind else _REST_SECONDS)

    async def reconcile(self) -> None:
        async with self._lock:
            while await self._count_causes():
                pass
            if self.behind or self._clock() >= self._due:
                self._due, self.behind = self._clock() + _SAVE_SECONDS, False
                self.behind = await self._save_a_day()

    async def report(self, question: Question) -> Report:
        async with self._lock:
            catalog = await self._refresh()
            first, last = (_day_of(moment, catalog) for moment in self._sources.extent())
            since = max(question.since.toordinal(), first)
            before = min(question.before.toordinal(), last + 1)
            # The peak of several teams together is in no saved sum, so theirs are summed from rows.
            team = next(iter(question.teams or ()), None)
            is_saved = question.teams is None or len(question.teams) == 1
            saved = await self._saved_until(catalog) if is_saved else None
            split = since if saved is None else max(since, min(_day_of(saved, catalog), before))

            by = question.by
            groupings = [by, REFUSED_UNDER[by]] if by in REFUSED_UNDER else [by]
            past = await self._saved.read(range(since, split), groupings + _ALWAYS, team)
            found = Totals(Sums, past)
            unsaved = self._sources.days(range(split, before), catalog, groupings, question.teams)
            async for day in unsaved:
                await add_day(found, day, groupings, catalog.currency or "")
        return await compile_report(question, catalog, found)

    async def _refresh(self) -> Catalog:
        await self._tallies.save(self._clock())
        await self._sources.refresh(self._clock)
        return self._catalog()

    async def _saved_until(self, catalog: Catalog) -> int | None:
        """The saved sums are right for the days before this moment's."""
        progress = await self._saved.progress()
        if progress and progress.time_zone == self._sources.basis(catalog):
            return await self._sources.unchanged_until(progress)
        return None

    async def _save_a_day(self) -> bool:
        """False if none is left."""
        catalog = await self._refresh()
        until = await self._saved_until(catalog)
        # Two days early, since sums of another time zone may stand there.
        first = _day_of(self._sources.extent().start, catalog) - 2
        number = first if until is None else max(first, _day_of(until, catalog))
        if number >= _day_of(self._sources.now, catalog):
            return False
        groupings, currency = list(COLUMNS), catalog.currency or ""
        async for day in self._sources.days(range(number, number + 1), catalog, groupings):
            of_all, of_teams = Totals(Sums), {}
            await add_day(of_all, day, groupings, currency)
            async for team, own in in_turns((await split_by_team(day)).items()):
                of_teams[team] = Totals(Sums)
                await add_day(of_teams[team], own, groupings, currency)
            await self._saved.set_progress(self._sources.progress(catalog, day.window.start))
            await self._saved.save(number, of_all, of_teams, groupings + _ALWAYS)
            await self._saved.set_progress(self._sources.progress(catalog, day.window.end))
        return True

    async def _count_causes(self) -> bool:
        """False once all are counted."""
        row = interventions.c
        new = interventions.select().where(row.id > self._last_counted).order_by(row.id)
        batch = new.limit(_COUNTED_AT_ONCE).subquery().c
        why = (batch.kind, batch.cause, batch.enforced)
        query = sa.select(*why, sa.func.count(), sa.func.max(batch.id)).group_by(*why)
        groups = await self._database.transact(lambda db: db.execute(query).all())
        for kind, cause, enforced, count, last_id in groups:
            self._counts[kind, cause, enforced] += count
            self._last_counted = max(self._last_counted, last_id)
        if not groups:
            self.causes = as_causes(self._counts)
        return bool(groups)


def _day_of(moment: int, catalog: Catalog) -> int:
    return catalog.local_time(moment).toordinal()
