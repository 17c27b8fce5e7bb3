"""What a person or a team has spent in a budget's period."""

from fractions import Fraction

from hubslice_config.charges import Charge
from hubslice_config.periods import Window
from hubslice_config.quotas import BUDGETS

from ..policy.grants import HOUR
from .workloads import Run


class Spending:
    """Between changes it is linear in time, and so O(1) to read."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._base = dict.fromkeys(BUDGETS, Fraction(0))
        self._burn = dict.fromkeys(BUDGETS, Fraction(0))

    def add(self, charge: Charge, seconds: int, open_runs: int = 0) -> None:
        for budget in BUDGETS:
            self._base[budget] += charge[budget] * seconds
            self._burn[budget] += charge[budget] * open_runs

    def count_open(self, run: Run | None, sign: int) -> None:
        if run and run.charged_since is not None:
            since = self._window.clamp(run.charged_since)
            self.add(run.stamp.charge, -sign * since, sign)

    def count_closed(self, run: Run, ended_at: int) -> None:
        assert run.charged_since is not None
        seconds = self._window.clamp(ended_at) - self._window.clamp(run.charged_since)
        self.add(run.stamp.charge, seconds)

    def read(self, budget: str, now: int) -> Fraction:
        spent = self._base[budget] + self._burn[budget] * self._window.clamp(now)
        return max(spent / HOUR, Fraction(0))
