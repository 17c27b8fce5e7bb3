"""Sums what servers report of their use, for each person, kind of server and local day.

The sums fill a page, which is saved again and again. Each day and each start begins a new one.
"""

import asyncio
from collections import deque
from operator import add

import msgspec

from hubslice_config.periods import window

from ..admission.gate import Gate
from ..pacing import in_turns
from ..store import tables
from ..store.history import Batch, History
from ..store.ledger import Run
from ..workloads.usage import Reading
from .sheet import Name, Rows

_SAVE_SECONDS = 60


class Tallies:
    """Apart from `note`, for one caller at a time."""

    def __init__(self, gate: Gate, history: History) -> None:
        self._gate, self._history = gate, history
        self._readings: deque[tuple[Run, Reading, bool]] = deque()
        self._page: dict[Name, tuple[float, ...]] = {}
        self._last_full: int | None = None
        self._save_at: int | None = None

    def note(self, run: Run, reading: Reading) -> None:
        self._readings.append((run, reading, self._gate.usage.is_simulated(run.stamp.run)))

    def rows(self) -> Rows:
        """Of the present page."""
        return [key + sums for key, sums in self._page.items()]

    async def last_full_page(self) -> int:
        if self._last_full is None:
            self._last_full = await self._history.last_id(tables.usage)
        return self._last_full

    async def sum_up(self) -> None:
        async for _ in in_turns(self._readings):
            self._add(*self._readings.popleft())

    async def save(self) -> None:
        if self._save_at is None or self._gate.clock() < self._save_at:
            return
        number = await self.last_full_page() + 1
        text = await asyncio.to_thread(lambda: msgspec.json.encode(self.rows()).decode())
        await self._history.save_usage(Batch(number, text))
        self._save_at = None
        *_, oldest_day = next(iter(self._page))
        if oldest_day != self._noon(self._gate.clock()):
            self._page, self._last_full = {}, number

    def _add(self, run: Run, reading: Reading, simulated: bool) -> None:
        stamp, seconds = run.stamp, reading.seconds
        cpu, memory, gpus = (float(stamp.charge[name]) for name in ("cpu", "memory", "gpus"))
        busy = None if reading.gpu is None else reading.gpu * gpus
        parts: list[float] = []
        for used, reserved in ((reading.cpu, cpu), (reading.memory, memory), (busy, gpus)):
            parts += (
                (used * seconds, reserved * seconds) if used is not None and reserved else (0, 0)
            )
        if any(parts):
            terms = (stamp.team, stamp.cost_center, stamp.template, stamp.pool)
            noon = self._noon(reading.at - seconds // 2)
            key = (stamp.account, run.user_name, *terms, simulated and busy is not None, noon)
            more = (seconds, *parts)
            self._page[key] = tuple(map(add, self._page[key], more)) if key in self._page else more
            self._save_at = self._save_at or self._gate.clock() + _SAVE_SECONDS

    def _noon(self, moment: int) -> int:
        """A tally stands at the middle of its day, which has the same date in most other zones."""
        return sum(window("day", moment, self._gate.catalog.time_zone)) // 2
