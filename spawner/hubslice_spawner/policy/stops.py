"""When a run must be stopped, and when its owner is warned."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from hubslice_config.charges import Charge

from .grants import HOUR
from .quota import Budget, Limit
from .sizes import Size
from .words import budget_name, describe_size

WARNINGS = (30 * 60, 5 * 60)
"""Seconds ahead of a stop."""
_PUNCTUAL = 30

BOOKING, SHRINK, TIME_LIMIT = "booking", "shrink", "max_hours"
REVOKED = "revoked"


class Stop(NamedTuple):
    at: int
    code: str
    reason: str
    """Continues "It stops because ..."."""
    smaller_size: str = ""
    """In words, where it is not stopped but shrunk."""
    advice: str = ""
    """What its owner can do, where there is more than to save their work."""
    subject: str = ""
    """Tells causes of one code apart: which budget, whose booking, or `REVOKED`."""

    @property
    def cause(self) -> str:
        """Each cause has its own warnings."""
        return cause_of(self.code, self.subject)


def cause_of(code: str, subject: str = "") -> str:
    return f"{code}:{subject}" if subject else code


def time_limit(at: int | None) -> Stop | None:
    return None if at is None else Stop(at, TIME_LIMIT, "its time limit is reached")


def end_of_booking(at: int | None) -> Stop | None:
    return None if at is None else Stop(at, BOOKING, "its booked seat ends")


def end_of_grant(at: int, revoked: bool = False, shrinks_to: Size | None = None) -> Stop:
    stop = Stop(at, "grant", why_grant_ended(revoked), subject=REVOKED if revoked else "")
    return (
        stop._replace(code=SHRINK, smaller_size=describe_size(shrinks_to)) if shrinks_to else stop
    )


def why_grant_ended(revoked: bool) -> str:
    return "an admin revoked its grant" if revoked else "the approved hours are over"


def ends_of_budgets(
    charge: Charge, limits: Iterable[Limit], now: int, *, running: bool
) -> Iterator[Stop]:
    """Supposes that the workloads which share its budgets all keep running."""
    for limit in limits:
        if limit.budget and limit.budget.stops and (draw := charge.get(limit.resource)):
            burn = max(limit.budget.burn, draw) if running else limit.budget.burn + draw
            if (at := _spent_at(limit, burn, now)) is not None:
                budget = f"{'team' if limit.team else 'own'}:{limit.resource}"
                reason = f"{budget_name(limit)} {_why_none_is_left(limit.budget, at)}"
                yield Stop(at, "budget", reason, subject=budget)


def _why_none_is_left(budget: Budget, at: int) -> str:
    if at < budget.window.start:
        return "has not begun"
    return "has ended" if budget.per == "term" and at >= budget.window.end else "is spent"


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
    level: int
    """The last of `WARNINGS` that the owner was given."""
    not_before: int
    at: int


class ComingStop(NamedTuple):
    stop: Stop
    """Put off as far as its warning takes."""
    warned: Warned | None
    """What its owner should have been told by now."""
    after: int | None = None
    """When an earlier stop ends the run, unless that is put off."""


def with_warnings(
    stops: Iterable[Stop],
    given: Mapping[str, Warned],
    started_at: int,
    shown_end: int | None,
    now: int,
) -> list[ComingStop]:
    """Earliest first. `given` is by cause, and `shown_end` is what the picker said."""
    coming = []
    for stop in stops:
        just_chosen = now - started_at <= WARNINGS[-1] and _was_foretold(stop, shown_end)
        warned = _next_warning(stop, given.get(stop.cause), just_chosen, now)
        at = max(stop.at, warned.not_before) if warned else stop.at
        coming.append(ComingStop(stop._replace(at=at), warned))
    coming.sort(key=lambda each: each.stop)
    end = next((each.stop.at for each in coming if each.stop.code != SHRINK), None)
    return [each._replace(after=end) if end and each.stop.at > end else each for each in coming]


def _was_foretold(stop: Stop, shown_end: int | None) -> bool:
    """No picker shows a shrink, but its owner chose the hours."""
    shown = stop.code == SHRINK or (shown_end is not None and stop.at >= shown_end - _PUNCTUAL)
    return shown and stop.subject != REVOKED


def _next_warning(stop: Stop, given: Warned | None, just_chosen: bool, now: int) -> Warned | None:
    due = [ahead for ahead in WARNINGS if stop.at - now <= ahead]
    if not due:
        return None
    if given and given.level == due[-1]:
        return given
    # After an outage, a changed catalog or a revoked grant, the stop is upon them unannounced.
    sudden = stop.at - now < WARNINGS[-1] - _PUNCTUAL and not just_chosen
    return Warned(due[-1], now + WARNINGS[-1] if sudden else 0, now)
