"""How much a notebook's token may ask of our routes."""

import asyncio
import hashlib
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from ..policy.rates import Rate

CALLS = Rate("calls", 100, 1200)
CHANGES = Rate("changes", 30, 12)
"""These are written down, and some send admins a notice."""
MOST_UNDER_WAY = 16
"""The picker's route holds its answer back, so a rate alone would let hundreds pile up."""
_PACED_TO_A_SECOND, _SLOWEST_SECONDS, _STOP_IS_NEAR_SECONDS = 30, 60, 600
_WRITE_NOTHING = ("/requests/preview", "/usage")
_FORGET_SECONDS, _REPORT_SECONDS = 600, 60


def rate_of(method: str | None, path: str) -> Rate:
    return CALLS if method == "GET" or path.endswith(_WRITE_NOTHING) else CHANGES


def polling_pace(servers: int, in_line: bool, seconds_to_stop: float) -> int:
    """How long an open Lab should leave between polls. Thousands every 8 s would swamp the hub."""
    news_is_due = in_line or seconds_to_stop < _STOP_IS_NEAR_SECONDS
    return 0 if news_is_due else min(servers // _PACED_TO_A_SECOND, _SLOWEST_SECONDS)


@dataclass(slots=True)
class Caller:
    heard_at: float
    under_way: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    reported_at: float = -math.inf
    used_until: dict[Rate, float] = field(default_factory=dict)


class Callers:
    """The tokens that are limited. Only a valid one is taken in, so that guesses fill nothing."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._known: OrderedDict[bytes, Caller] = OrderedDict()  # the longest silent first

    def find(self, token: str) -> Caller | None:
        caller = self._known.get(key := _digest(token))
        if caller:
            caller.heard_at = self._clock()
            self._known.move_to_end(key)
        return caller

    def take_in(self, token: str) -> Caller:
        known, now = self._known, self._clock()
        while known and next(iter(known.values())).heard_at < now - _FORGET_SECONDS:
            known.popitem(last=False)
        return known.setdefault(_digest(token), Caller(now))

    def count_call(self, caller: Caller, rate: Rate) -> str | None:
        """Counts a call as under way, or else names the limit that it would pass."""
        if caller.under_way >= MOST_UNDER_WAY:
            return f"{MOST_UNDER_WAY} calls at the same time"
        used_until = rate.after_one_more(caller.used_until.get(rate, -math.inf), self._clock())
        if used_until is None:
            return str(rate)
        caller.used_until[rate] = used_until
        caller.under_way += 1
        return None

    def is_news(self, refused: Caller) -> bool:
        """One refusal a minute tells an admin who it is, and leaves the log readable."""
        if news := self._clock() >= refused.reported_at + _REPORT_SECONDS:
            refused.reported_at = self._clock()
        return news


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
