"""When a server must be stopped, and when its owner is warned."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from hubslice_config.charges import Charge

from .grants import HOUR
from .quota import Limit
from .sizes import Size
from .words import budget_name, describe_size

WARNINGS = (30 * 60, 5 * 60)
"""Seconds ahead of a stop."""


_PUNCTUAL = 30
SHRINK = "shrink"


class Stop(NamedTuple):
    at: int
    code: str
    reason: str
    """Continues "It stops because ..."."""
    smaller_size: str = ""
    """In words, where it is not stopped but shrunk."""
    advice: str = ""
    """What its owner can do, where there is more than to save their work."""


def end_of_booking(at: int | None) -> Stop | None:
    return None if at is None else Stop(at, "booking", "its booked seat ends")


def earliest_stop(
    charge: Charge,
    limits: Iterable[Limit],
    now: int,
    *,
    running: bool,
    time_up_at: int | None,
    grant_ends_at: int | None,
    shrink: tuple[int, Size] | None = None,
    others: Iterable[Stop | None] = (),
) -> Stop | None:
    """Supposes that the servers which share its budgets all keep running."""

    def stops() -> Iterator[Stop]:
        yield from filter(None, others)
        if time_up_at is not None:
            yield Stop(time_up_at, "max_hours", "its time limit is reached")
        if grant_ends_at is not None:
            yield Stop(grant_ends_at, "grant", "the approved hours are over")
        if shrink:
            yield Stop(shrink[0], SHRINK, "the approved hours are over", describe_size(shrink[1]))
        for limit in limits:
            if limit.budget and limit.budget.stops and (draw := charge.get(limit.resource)):
                burn = max(limit.budget.burn, draw) if running else limit.budget.burn + draw
                if (at := _spent_at(limit, burn, now)) is not None:
                    yield Stop(at, "budget", f"{budget_name(limit)} is spent")

    return min(stops(), default=None)


def _spent_at(limit: Limit, burn: Fraction, now: int) -> int | None:
    assert limit.budget
    assert limit.limit is not None
    start, end = limit.budget.window
    at = now + math.ceil(max(limit.limit - limit.used, Fraction(0)) * HOUR / burn)
    if at < end or limit.budget.per == "term":
        return min(at, max(end, now))
    lasts = math.ceil(limit.budget.usual * HOUR / burn)
    return end + lasts if lasts < end - start else None


class Warned(NamedTuple):
    level: int | None = None
    """The last of `WARNINGS` that the owner was given."""
    not_before: int = 0
    code: str = ""
    """Of the stop that they were warned of. Another cause takes a warning of its own."""


def next_warning(
    stop: Stop | None, warned: Warned, picked_at: int, shown_end: int | None, now: int
) -> Warned:
    """What the owner should have been told by now. At `picked_at`, the picker showed an end."""
    due = [ahead for ahead in WARNINGS if stop and stop.at - now <= ahead]
    if not (stop and due):
        return Warned()
    last = WARNINGS[-1]
    # No picker shows a shrink: its owner chose the hours.
    shown = stop.code == SHRINK or (shown_end and stop.at >= shown_end - _PUNCTUAL)
    foretold = shown and now - picked_at <= last
    # After an outage, a changed catalog or a revoked grant, the stop is upon them unannounced.
    if warned.level != last and stop.at - now < last - _PUNCTUAL and not foretold:
        return Warned(last, now + last, stop.code)
    return Warned(due[-1], warned.not_before, stop.code)
