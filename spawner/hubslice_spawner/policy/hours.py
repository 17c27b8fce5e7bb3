"""Opening hours as moments, and those moments in words."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.opening_hours import WEEKDAYS, Week
from hubslice_config.periods import Window

_DAY = 86400
_HORIZON_DAYS = 400

Hours = tuple[tuple[Week, tzinfo | None], ...]
"""Open while each of them is. The empty one is always open."""


class Spell(NamedTuple):
    """A stretch of being open, or of being closed."""

    open: bool
    until: int | None
    """None if it lasts for over a year."""


def hours_of(catalog: Catalog, *, pool: str | None = None, template: str = "") -> Hours:
    """A template's hours lie within those of its pool. Unknown names have none."""
    named = catalog.templates.get(template)
    its_pool = catalog.pools.get(pool or (named and named.pool) or "")
    hours: Hours = ()
    zone = catalog.time_zone
    for each in (its_pool and its_pool.hours, named and named.hours):
        if each:
            zone = each.time_zone or zone
            hours += ((each.week, zone),)
    return hours


def open_spans(hours: Hours, start: int, end: int) -> list[Window]:
    """In order, cut to the two moments. Spans that touch are one."""
    spans = [Window(start, end)] if start < end else []
    for week, zone in hours:
        spans = [part for span in spans for part in _joined(week, zone, span)]
    return spans


def _joined(week: Week, zone: tzinfo | None, within: Window) -> list[Window]:
    joined: list[Window] = []
    for start, end in sorted(_daily(week, zone, within)):
        if joined and start <= joined[-1].end:
            joined[-1] = Window(joined[-1].start, max(end, joined[-1].end))
        else:
            joined.append(Window(start, end))
    return joined


def _daily(week: Week, zone: tzinfo | None, within: Window) -> Iterator[Window]:
    """A time that the clocks skip comes as much later. One that they repeat counts at its first."""
    first, last = (datetime.fromtimestamp(moment, zone).date() for moment in within)
    for offset in range(-1, (last - first).days + 1):
        day = first + timedelta(days=offset)
        today = [ends for weekday, *ends in week.spans if weekday == day.weekday()]
        if today and not any(holiday.covers(day) for holiday in week.holidays):
            midnight = datetime.combine(day, time(), zone)
            for ends in today:
                start, end = (
                    within.clamp(int((midnight + timedelta(minutes=each)).timestamp()))
                    for each in ends
                )
                if start < end:
                    yield Window(start, end)


def spell_at(hours: Hours, now: int) -> Spell:
    if not hours:
        return Spell(True, None)
    changes = _changes_from(hours, now // _DAY)
    passed = bisect_right(changes, now)
    return Spell(passed % 2 == 1, changes[passed] if passed < len(changes) else None)


@lru_cache(maxsize=1024)
def _changes_from(hours: Hours, day: int) -> tuple[int, ...]:
    """Openings and closings by turns."""
    horizon = (day + _HORIZON_DAYS) * _DAY
    spans = open_spans(hours, day * _DAY, horizon)
    return tuple(moment for span in spans for moment in span if moment < horizon)


def when(
    moment: int, now: int, zone: tzinfo | None, *, ending: bool = False, bare: bool = False
) -> str:
    """Such as "at 06:00" or "on Monday at 09:00". An `ending` midnight is the day before's.

    A `bare` one has no preposition, so that it can follow "until" or "by".
    """
    local = datetime.fromtimestamp(moment, UTC).astimezone(zone)
    clock = f"{local:%H:%M}"
    if ending and clock == "00:00":
        clock, local = "midnight", local - timedelta(days=1)
    days = (local.date() - datetime.fromtimestamp(now, zone).date()).days
    if days == 0 or (days == 1 and moment - now <= _DAY // 2):
        return clock if bare else f"at {clock}"
    if days == 1:
        return f"tomorrow at {clock}"
    day = WEEKDAYS[local.weekday()].title() if days < 7 else f"{local:%-d %b}"
    return f"{day} at {clock}" if bare else f"on {day} at {clock}"
