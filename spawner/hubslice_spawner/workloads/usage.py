"""What servers report of their own use. It is kept in memory, and never affects a charge."""

from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..policy.idle import Quiet, Span, idle_stop, is_idle, quiet_after
from ..policy.rates import Rate
from ..policy.stops import Stop
from ..store.workloads import Run

REPORT_BURST = 10
REPORT_EVERY_SECONDS = 10
"""A server may send `REPORT_BURST` reports at once, and one in this time from then on."""
_REPORTS = Rate("reports", REPORT_BURST, 60 // REPORT_EVERY_SECONDS)
_RECENT_SECONDS = 15 * 60
_FRESH_SECONDS = 10 * 60
_MEMORY_SECONDS = 30 * 60
"""How far back a report may reach, and so how long a silent run is remembered."""
_BRISK_SECONDS, _SLOWEST_SECONDS = 60, 240
REPORTS_A_SECOND = 10
"""What all servers together are paced to."""


class Reading(NamedTuple):
    """Means over the `seconds` up to `at`. A figure that was not measured is None."""

    at: int
    seconds: int
    cpu: float | None
    """In cores."""
    memory: int | None
    gpu: float | None
    """How busy its GPUs were, from 0 to 1."""
    gpu_memory: int | None


@dataclass(slots=True)
class _Page:
    """Of one run."""

    heard_at: int
    allowance_used_until: float = 0
    reported_until: int = 0
    readings: deque[Reading] = field(default_factory=deque)
    mean: Reading | None = None
    simulated: bool = False
    quiet: Quiet | None = None
    wanted_since: int | None = None


class UsageTracker:
    def __init__(self) -> None:
        self.listeners: list[Callable[[Run, Reading], None]] = []
        """Each hears of every reading once. Those of one run never overlap."""
        self._pages: OrderedDict[str, _Page] = OrderedDict()  # the longest silent first

    def allows_report(self, run_id: str, now: int) -> bool:
        """Counts one report against the rate limit, unless that is reached."""
        page = self._page(run_id, now)
        used_until = _REPORTS.after_one_more(page.allowance_used_until, now)
        page.allowance_used_until = used_until or page.allowance_used_until
        return used_until is not None

    def pace(self, run: Run) -> int:
        """Seconds until its next report. The more servers there are, the less often each sends."""
        shared_out = min(len(self._pages) // REPORTS_A_SECOND, _SLOWEST_SECONDS)
        return _BRISK_SECONDS if run.stamp.idle else max(shared_out, _BRISK_SECONDS)

    def record(self, run: Run, spans: Sequence[Span], now: int, simulated: bool = False) -> None:
        """The spans follow one another, and the last ends `now`: no pod's clock is believed.

        What reaches back into time that is reported already, or before the run, is cut off.
        """
        page, terms = self._page(run.stamp.run, now), run.stamp.idle
        page.simulated = simulated
        earliest = max(page.reported_until, run.started_at or run.created_at, now - _MEMORY_SECONDS)
        page.reported_until = max(earliest, now)
        edge = now - sum(span.seconds for span in spans)
        for span in spans:
            start, end = (max(round(at), earliest) for at in (edge, edge + span.seconds))
            edge += span.seconds
            if terms:
                page.quiet = quiet_after(page.quiet, start, end, idle=is_idle(terms, span))
            if start < end:
                reading = Reading(
                    end, end - start, span.cpu, span.memory, span.gpu, span.gpu_memory
                )
                page.readings.append(reading)
                for listener in self.listeners:
                    listener(run, reading)
        while page.readings and page.readings[0].at <= now - _RECENT_SECONDS:
            page.readings.popleft()
        page.mean = _mean_of(page.readings) if page.readings else None

    def recent(self, run_id: str, now: int) -> Reading | None:
        """The mean of about the last quarter of an hour. None without a fresh report."""
        page = self._pages.get(run_id)
        return page.mean if page and now - page.reported_until <= _FRESH_SECONDS else None

    def is_simulated(self, run_id: str) -> bool:
        """Whether its GPU figures are made up, as the demo's are. Pages must then say so."""
        return run_id in self._pages and self._pages[run_id].simulated

    def stop_of(self, run: Run, now: int, someone_waits: bool) -> Stop | None:
        """Notes when the waiting began, since a whole grace period must follow that."""
        if page := self._pages.get(run.stamp.run):
            page.wanted_since = (page.wanted_since or now) if someone_waits else None
        return self._stop(run, now)

    def keeps_left(self, run: Run, now: int) -> int | None:
        """How often "Keep it" may still be pressed. None unless it is to be stopped as idle."""
        if run.stamp.idle and not run.stop_code and self._stop(run, now):
            return max(run.stamp.idle.max_keeps - run.times_kept, 0)
        return None

    def _stop(self, run: Run, now: int) -> Stop | None:
        page, terms = self._pages.get(run.stamp.run), run.stamp.idle
        if not (page and terms):
            return None
        return idle_stop(
            terms,
            page.quiet,
            now,
            kept_at=run.kept_at,
            times_kept=run.times_kept,
            wanted_since=page.wanted_since,
        )

    def _page(self, run_id: str, now: int) -> _Page:
        """Of a run that is reporting. Those that have long been silent, as ended ones are, go."""
        pages = self._pages
        page = pages[run_id] = pages.get(run_id) or _Page(now)
        pages.move_to_end(run_id)
        page.heard_at = now
        while next(iter(pages.values())).heard_at < now - _MEMORY_SECONDS:
            pages.popitem(last=False)
        return page


def _mean_of(readings: Sequence[Reading]) -> Reading:
    ends, seconds, *figures = zip(*readings, strict=True)
    cpu, memory, gpu, gpu_memory = (_mean(each, seconds) for each in figures)
    return Reading(ends[-1], sum(seconds), cpu, _whole(memory), gpu, _whole(gpu_memory))


def _mean(figures: Sequence[float | None], seconds: Sequence[int]) -> float | None:
    """Over the time in which it was measured."""
    known = [(it, weight) for it, weight in zip(figures, seconds, strict=True) if it is not None]
    if not known:
        return None
    return sum(it * weight for it, weight in known) / sum(weight for _, weight in known)


def _whole(amount: float | None) -> int | None:
    return None if amount is None else round(amount)
