"""When a pool or a template is open to notebooks."""

import re
from collections.abc import Callable
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Annotated, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .fields import LabelKey, LabelValue, Name, Section, Text, did_you_mean

DAY_MINUTES = 24 * 60
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_TO = r"\s*(?:[-\u2013\u2014]|\.\.|\bto\b)\s*"
_TIME = r"(\d{1,2}[:.]\d\d|midnight|noon)"
_DATE = r"((?:\d{4}-)?\d\d-\d\d)"
_LEAP_YEAR = 2000


class Holiday(NamedTuple):
    first: date
    last: date
    yearly: bool

    def covers(self, day: date) -> bool:
        day = day.replace(year=_LEAP_YEAR) if self.yearly else day
        if self.first > self.last:  # over New Year
            return day >= self.first or day <= self.last
        return self.first <= day <= self.last


class Week(NamedTuple):
    """Opening hours as plain values."""

    spans: tuple[tuple[int, int, int], ...]
    """A weekday, from Monday as 0, and two counts of minutes from that day's beginning."""
    holidays: tuple[Holiday, ...]


def _weekday(word: str) -> int:
    for number, name in enumerate(WEEKDAYS):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise ValueError(f"{word!r} is not a weekday; {did_you_mean(word, WEEKDAYS)}")


def _days(text: str) -> list[int]:
    days: list[int] = []
    for part in text.casefold().split(","):
        ends = [_weekday(word) for word in re.split(_TO, part.strip(), maxsplit=1)]
        days += [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]
    return days


def _minutes(text: str) -> int:
    if text in ("midnight", "noon"):
        return 12 * 60 if text == "noon" else 0
    hour, minute = int(text[:-3]), int(text[-2:])
    if minute > 59 or hour * 60 + minute > DAY_MINUTES:
        raise ValueError(f"{text!r} is not a time from 00:00 to 24:00")
    return hour * 60 + minute


def _span(text: str) -> tuple[list[int], int, int]:
    """Its own weekdays, if it names any, and its two ends."""
    match = re.fullmatch(rf"(?:(\D+)\s)?{_TIME}{_TO}{_TIME}", text.strip().casefold())
    if not match:
        raise ValueError(f"{text!r} is not a span such as 06:00-24:00 or sat 10:00-02:00")
    start, end = _minutes(match[2]), _minutes(match[3])
    if start == DAY_MINUTES:
        raise ValueError("a span cannot begin at 24:00; write 00:00 on the next day")
    if start == end:
        raise ValueError(f"{text!r} ends as it begins; the whole day is 00:00-24:00")
    return _days(match[1]) if match[1] else [], start, end if end > start else end + DAY_MINUTES


def _holiday(text: str) -> Holiday:
    match = re.fullmatch(rf"{_DATE}(?:{_TO}{_DATE})?", text.strip())
    if not match or len(match[1]) != len(match[2] or match[1]):
        raise ValueError(
            f"{text!r} is not a date such as 2027-03-26, a day of each year such as 12-25, "
            "or a range such as 12-24..01-01"
        )
    year = f"{_LEAP_YEAR}-" if match[1].count("-") == 1 else ""
    try:
        first, last = (date.fromisoformat(year + end) for end in (match[1], match[2] or match[1]))
    except ValueError as error:
        raise ValueError(f"{text!r} is not in the calendar: {error}") from None
    if first > last and not year:
        raise ValueError(f"{text!r} ends before it begins")
    return Holiday(first, last, bool(year))


def _share(text: str) -> Fraction:
    match = re.fullmatch(r"(\d{1,3}(?:\.\d+)?)\s*%", text.strip())
    if not (match and 0 < Fraction(match[1]) <= 100):
        raise ValueError(f"{text!r} is not a share above 0% and up to 100%, such as 20%")
    return Fraction(match[1]) / 100


def _read_by(parse: Callable[[str], object]) -> AfterValidator:
    """Keeps the text as it was typed."""

    def check(text: str) -> str:
        if len(text) > 100:
            raise ValueError("is longer than 100 characters")
        parse(text)
        return text

    return AfterValidator(check)


_ONE_OR_MORE = BeforeValidator(
    lambda value: [value] if isinstance(value, str | date | int | float) else value
)
DailySpan = Annotated[Text, _read_by(_span)]
Weekdays = Annotated[Text, _read_by(_days)]
ClosedDays = Annotated[str, BeforeValidator(str), _read_by(_holiday)]
Share = Annotated[Text, _read_by(_share)]


class OpeningHours(Section):
    """When notebooks may run."""

    open: Annotated[list[DailySpan], Field(min_length=1, max_length=50), _ONE_OR_MORE] = [
        "00:00-24:00"
    ]
    """One span or several, such as `06:00-24:00`. A span may run past midnight, and may name days
    of its own, as in `sat 10:00-02:00`."""
    days: Annotated[list[Weekdays], Field(min_length=1, max_length=7), _ONE_OR_MORE] = ["mon-sun"]
    """The days on which the spans begin, such as `mon-fri` or `[mon, thu]`."""
    holidays: Annotated[list[ClosedDays], Field(max_length=500), _ONE_OR_MORE] = []
    """Days on which no span begins: a date (`2027-03-26`), a day of each year (`12-25`), or a
    range of either (`12-24..01-01`)."""
    time_zone: ZoneInfo | None = None
    """By default, the catalog's. A template's is that of its pool's hours."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"open": value}

    @cached_property
    def week(self) -> Week:
        usual = [day for text in self.days for day in _days(text)]
        spans = {
            (day, start, end) for own, start, end in map(_span, self.open) for day in own or usual
        }
        return Week(tuple(sorted(spans)), tuple(map(_holiday, self.holidays)))


class Batch(Section):
    """The batch work that gets a pool's nodes while it is closed. No other pod is ever evicted."""

    namespaces: Annotated[list[Name], _ONE_OR_MORE] = []
    """Batch pods are in one of these. By default, in any."""
    labels: dict[LabelKey, LabelValue] = {}
    """Batch pods have all of these."""
    external: bool = False
    """The work is not pods, but that of another scheduler such as Slurm, which the hub's opening
    and closing hooks tell."""
    notice_minutes: Annotated[float, Field(ge=2, le=1440)] = 15
    """How long before opening it is told to end. It has until a minute before opening."""

    @property
    def selects_pods(self) -> bool:
        return bool(self.namespaces or self.labels)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.selects_pods or self.external):
            raise ValueError("say which work is batch: give namespaces, labels or external: true")
        return self


class PoolHours(OpeningHours):
    """When notebooks may run, and what becomes of the nodes otherwise."""

    keep: Share | None = None
    """The share of its nodes that stays open to notebooks, such as `20%`. It is rounded up, so it
    is at least one node."""
    batch: Batch | None = None
    """Who gets the other nodes. By default, nobody."""

    @cached_property
    def kept_share(self) -> Fraction:
        return _share(self.keep) if self.keep else Fraction(0)

    @property
    def marks_nodes(self) -> bool:
        """Whether it takes more than refusing starts and stopping servers."""
        return bool(self.keep or self.batch)
