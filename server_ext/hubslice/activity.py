"""Follows the samples: tells Jupyter of measured work, and the hub of usage and of input."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from hubslice.display.gpus import remark
from hubslice.hub.account import Account
from hubslice.hub.reporter import Reporter
from hubslice.measure.figures import Sample
from hubslice.measure.tally import Tally


@dataclass(frozen=True)
class Settings:
    span_seconds: float
    longest_sample_seconds: float
    work_cores: float
    work_gpu_percent: float


class Activity:
    def __init__(
        self,
        settings: Settings,
        take_input: Callable[[], bool],
        note_work: Callable[[], None],
        account: Account | None,
        log: logging.Logger,
    ) -> None:
        self._settings, self._take_input, self._note_work = settings, take_input, note_work
        self._account = account
        self._reporter = account and Reporter(account.report_usage, log)
        self._tally, self._had_input = Tally(settings.longest_sample_seconds), False
        self._sampled_at: float | None = None

    def add(self, now: float, sample: Sample) -> None:
        before, self._sampled_at = self._sampled_at, now
        if before is None:
            return
        settings, tally = self._settings, self._tally
        tally.add(sample, now - before)
        self._had_input |= self._take_input()
        # Someone who comes back should see the warning go, and not wonder for a minute.
        urgent = self._had_input and self._account is not None and self._account.is_warned_as_idle
        if tally.seconds < (1 if urgent else settings.span_seconds):
            return
        if tally.shows_work(settings.work_cores, settings.work_gpu_percent):
            self._note_work()
        if self._reporter:
            span = tally.figures() | {"input": self._had_input}
            simulated = "simulated" in remark(sample.gpus)
            self._reporter.add(span, simulated=simulated, urgent=urgent)
        self._tally, self._had_input = Tally(settings.longest_sample_seconds), False
