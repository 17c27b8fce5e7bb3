"""What a report is asked for, and what it answers."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

import msgspec

By = Literal["team", "cost_center", "person", "template", "pool", "kind"]
Step = Literal["day", "week", "month", "year"]

_LONGEST_DAYS: dict[Step, int] = {"day": 93, "week": 371, "month": 3660}


class Question(NamedTuple):
    since: date
    before: date
    by: By
    teams: frozenset[str] | None = None
    """None for everyone, with or without a team."""

    @property
    def step(self) -> Step:
        days = (self.before - self.since).days
        return next((step for step, longest in _LONGEST_DAYS.items() if days <= longest), "year")

    def edges(self) -> list[date]:
        """The first day of each step, and `before`. Steps follow the calendar."""
        days, step = [self.since], self.step
        while days[-1] < self.before:
            days.append(min(_next_step(days[-1], step), self.before))
        return days


def _next_step(day: date, step: Step) -> date:
    if step == "year":
        return date(day.year + 1, 1, 1)
    if step == "month":
        return (day.replace(day=1) + timedelta(days=31)).replace(day=1)
    return day + timedelta(days=7 - day.weekday() if step == "week" else 1)


class Row(msgspec.Struct, gc=False):
    name: str | None
    """None for what has no team, cost center, template or pool."""
    account: str | None
    """Tells two people of one name apart."""
    hours: float
    cpu_hours: float
    gpu_hours: float
    cost: dict[str, Decimal]
    """By currency."""
    measured_hours: float
    cpu_utilisation: float | None
    memory_utilisation: float | None
    gpu_utilisation: float | None
    gpu_simulated: bool
    peak_servers: int
    peak_cpu: float
    peak_gpus: float
    refusals: int
    forced_stops: int


class Cause(msgspec.Struct):
    kind: str
    cause: str
    enforced: bool
    count: int


class Report(msgspec.Struct):
    since: date
    before: date
    by: By
    total: Row
    rows: list[Row]
    step: Step
    series: list[Row]
    """Each named by its first day."""
    causes: list[Cause]
