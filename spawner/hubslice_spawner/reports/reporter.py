"""Keeps what reports and metrics are read from."""

import asyncio
from functools import partial
from operator import itemgetter

from ..admission.gate import Gate
from ..store import tables
from ..store.history import History
from ..store.ledger import Ending, Run, ledger_row
from .compiling import compile_report, count_causes
from .layouts import INTERVENTIONS, LEDGER, USAGE
from .report import Cause, Question, Report
from .sheet import BATCH_ROWS, Columns, Name, Sheet
from .tallies import Tallies

_REST_SECONDS = 5
_BUSY_REST_SECONDS = 0.03
_all_but_the_end = itemgetter(*LEDGER.fields[:-1])


class Reporter:
    """Reads ahead in the background, a step at a time. A report first takes any steps left."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        history = self._history = History(gate.database)
        self._ledger, self._interventions = (
            Sheet(layout, history, partial(history.rows, table, layout.fields, limit=BATCH_ROWS))
            for layout, table in ((LEDGER, tables.ledger), (INTERVENTIONS, tables.interventions))
        )
        self._usage, self._tallies = Sheet(USAGE, history, history.usage), Tallies(gate, history)
        gate.usage.listeners.append(self._tallies.note)
        self._under_way: dict[str, tuple[Run, Name]] = {}
        self._lock = asyncio.Lock()
        self._behind = False
        self._counted = -1
        self.causes: list[Cause] | None = None
        """Of every refusal and forced stop so far. None until all are read."""

    async def rest(self) -> None:
        await asyncio.sleep(_BUSY_REST_SECONDS if self._behind else _REST_SECONDS)

    async def reconcile(self) -> None:
        async with self._lock:
            self._behind = await self._advance(await self._history.last_id(tables.ledger))
            await self._tallies.sum_up()
            await self._tallies.save()

    async def report(self, question: Question) -> Report:
        # Shielded, or a cancelled caller would give up the lock while its thread is at work.
        return await asyncio.shield(self._report(question))

    async def _report(self, question: Question) -> Report:
        async with self._lock:
            await self._tallies.sum_up()
            last_row, runs = await self._gate.ledger.snapshot()
            now, catalog = self._gate.clock(), self._gate.catalog
            while await self._advance(last_row):
                pass
            return await asyncio.to_thread(
                lambda: compile_report(
                    question,
                    catalog,
                    self._ledger_with(runs, now),
                    self._usage.columns(self._tallies.rows()),
                    self._interventions.columns(),
                )
            )

    async def _advance(self, last_row: int) -> bool:
        """False once the sheets are up to date."""
        interventions = self._interventions
        behind = await interventions.advance(await self._history.last_id(tables.interventions))
        if not behind and self._counted != interventions.length:
            self.causes = await asyncio.to_thread(lambda: count_causes(interventions.columns()))
            self._counted = interventions.length
        return (
            behind
            or await self._ledger.advance(last_row)
            or await self._usage.advance(await self._tallies.last_full_page())
        )

    def _ledger_with(self, runs: list[Run], now: int) -> Columns:
        """Each of these runs counts as the row that it would get, were it to end now."""
        known, self._under_way = self._under_way, {}
        for run in runs:
            entry = known.get(run.stamp.run)
            if not entry or entry[0] is not run:
                entry = run, _all_but_the_end(ledger_row(run, Ending(now, "")))
            self._under_way[run.stamp.run] = entry
        return self._ledger.columns([(*row, now) for _, row in self._under_way.values()])
