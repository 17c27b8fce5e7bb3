"""Whether a server is idle, and when its GPU is taken back.

Idleness has to be shown, minute by minute. Time that no report covers counts as use.
"""

from typing import NamedTuple, Self

from msgspec import Struct

from hubslice_config.idleness import IdleReclaim

from .stops import Stop
from .words import exact_duration

IDLE = "idle"
FRESH_SECONDS = 180
"""For this long after its last report, a server is still taken to be as that described it."""
_SLACK_SECONDS = 15
"""Reports are delayed by different amounts, which is no gap between them."""
_AWAIT_REPORT_SECONDS = 2


class IdleTerms(Struct, frozen=True):
    """The template's, as they stood at the start. In seconds, cores, and shares of 1."""

    after: int
    grace: int
    max_keeps: int
    only_when_waiting: bool
    gpu: float
    cpu: float

    @classmethod
    def of(cls, reclaim: IdleReclaim) -> Self:
        return cls(
            round(reclaim.after_minutes * 60),
            round(reclaim.grace_minutes * 60),
            reclaim.max_keeps,
            reclaim.only_when_waiting,
            reclaim.gpu_percent / 100,
            float(reclaim.cpu),
        )


class Span(NamedTuple):
    """A stretch of a server's time: its means, each None unless it was measured throughout."""

    seconds: float
    cpu: float | None = None
    memory: int | None = None
    gpu: float | None = None
    """How busy its GPUs were, from 0 to 1."""
    gpu_memory: int | None = None
    gpu_peak: float | None = None
    """The highest sample of any one of its GPUs."""
    input: bool | None = None
    """Whether someone typed, clicked or ran code."""


class Quiet(NamedTuple):
    """The latest time in which a server is known to have been idle throughout. It may be empty."""

    since: int
    until: int


def is_idle(terms: IdleTerms, span: Span) -> bool:
    if span.cpu is None or span.gpu_peak is None or span.input is None:
        return False
    return span.cpu < terms.cpu and span.gpu_peak < terms.gpu and not span.input


def quiet_after(quiet: Quiet | None, start: int, end: int, *, idle: bool) -> Quiet:
    """Once the time from `start` to `end` is reported."""
    if not idle:
        return Quiet(end, end)
    unbroken = quiet and start - quiet.until <= _SLACK_SECONDS
    return Quiet(quiet.since if quiet and unbroken else start, end)


def idle_stop(
    terms: IdleTerms,
    quiet: Quiet | None,
    now: int,
    *,
    kept_at: int = 0,
    times_kept: int = 0,
    wanted_since: int | None = None,
) -> Stop | None:
    """None until the warning is due. `wanted_since` is None while nobody waits for its place."""
    if quiet is None or now - quiet.until > FRESH_SECONDS:
        return None
    warn_at = max(quiet.since, kept_at) + terms.after
    if quiet.until < warn_at:
        return None
    reason = f"its GPU has been idle for over {exact_duration(terms.after)}"
    if terms.only_when_waiting:
        if wanted_since is None:
            return None
        warn_at, reason = max(warn_at, wanted_since), "its GPU is idle and someone is waiting"
    at = warn_at + terms.grace
    if quiet.until < at:
        # Its owner may have come back since the last report, so the next one decides.
        at = max(at, now + _AWAIT_REPORT_SECONDS)
    advice = "Use it to keep it, or save your work"
    if times_kept < terms.max_keeps:
        advice = 'Use it, or press "Keep it"'
    return Stop(at, IDLE, reason, advice=advice)
