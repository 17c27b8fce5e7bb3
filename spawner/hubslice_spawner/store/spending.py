"""What a person or a team has spent in a budget's period."""

from fractions import Fraction
from functools import cache

import sqlalchemy as sa

from hubslice_config.charges import Charge
from hubslice_config.periods import Window
from hubslice_config.quotas import BUDGETS

from ..policy.grants import HOUR
from . import tables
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


@cache
def seconds_of_account() -> sa.Executable:
    """Of an account. Built once, since that costs more than to run it."""
    return seconds_where(tables.ledger.c.account == sa.bindparam("name"))


def seconds_where(whose: sa.ColumnElement[bool]) -> sa.Executable:
    """The seconds at each size within a window."""
    row = tables.ledger.c
    first, last = (sa.bindparam(edge, type_=sa.BigInteger) for edge in Window._fields)
    start = sa.case((row.started_at > first, row.started_at), else_=first)
    end = sa.case((row.ended_at < last, row.ended_at), else_=last)
    sizes = (row.gpus, row.cpu, row.rate, row.currency)
    within = (whose, row.ended_at > first, row.started_at < last)
    return sa.select(*sizes, sa.func.sum(end - start)).where(*within).group_by(*sizes)


_OWN = tables.ledger.alias()
NAMESAKES = (
    sa.select(
        tables.ledger.c.account,
        sa.select(_OWN.c.user_name)
        .where(_OWN.c.account == tables.ledger.c.account)
        .order_by(_OWN.c.ended_at.desc())
        .limit(1)
        .scalar_subquery(),
    )
    .where(tables.ledger.c.user_name == sa.bindparam("name"))
    .where(tables.ledger.c.account != sa.bindparam("account"))
    .group_by(tables.ledger.c.account)
)
"""Each other account that has run under a user name, with the name of its latest run."""
