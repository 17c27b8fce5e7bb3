"""The periods over which budgets are counted."""

from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from .fields import Section


class Term(Section):
    """From the first moment of `start` to the last of `end`."""

    start: date
    """Its first day."""
    end: date
    """Its last day."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not date(2000, 1, 1) <= self.start <= self.end < date(3000, 1, 1):
            raise ValueError("a term needs 2000-01-01 <= start <= end < 3000-01-01")
        return self


Period = Literal["day", "week", "month"] | Term


class Window(NamedTuple):
    """In seconds since the epoch. The end belongs to the next one."""

    start: int
    end: int

    def clamp(self, moment: int) -> int:
        return min(max(moment, self.start), self.end)


def window(period: Period, now: int, zone: tzinfo | None) -> Window:
    """The period that holds `now`. Weeks begin on Monday, and a term is itself at any time."""
    return _window_on(period, datetime.fromtimestamp(now, zone).date(), zone)


@lru_cache(maxsize=256)
def _window_on(period: Period, today: date, zone: tzinfo | None) -> Window:
    if isinstance(period, Term):
        first, after = period.start, period.end + timedelta(days=1)
    elif period == "month":
        first = today.replace(day=1)
        after = (first + timedelta(days=31)).replace(day=1)
    elif period == "week":
        first = today - timedelta(days=today.weekday())
        after = first + timedelta(days=7)
    else:
        first, after = today, today + timedelta(days=1)
    return between(first, after, zone)


def between(first: date, after: date, zone: tzinfo | None) -> Window:
    """From one local midnight to another."""
    return Window(*(int(datetime.combine(day, time(), zone).timestamp()) for day in (first, after)))


def usual_days(period: Period) -> int:
    """For comparing budgets over different periods."""
    if isinstance(period, Term):
        return (period.end - period.start).days + 1
    return {"day": 1, "week": 7, "month": 30}[period]


def seconds(timestamp: str) -> int:
    """Since the epoch, from ISO 8601."""
    return int(datetime.fromisoformat(timestamp).timestamp())
