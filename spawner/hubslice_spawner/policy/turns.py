"""Whose turn it is: the line and the bookings, as they bear on one person's start."""

import heapq
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from .hours import when
from .stops import Stop


class Seat(NamedTuple):
    lifts: bool
    """It stands in for an approval, and comes on top of the person's own limits."""
    ends_at: int
    booking: int = 0
    note: str = ""
    """A sentence on when it lapses."""


class Seating(NamedTuple):
    """What the bookings mean for one person's start."""

    seat: Seat | None = None
    place: str | None = None
    """The key under which that seat is kept."""
    booked: str = ""


class Turn(NamedTuple):
    ahead: int = 0
    """How many wait for the same, before this person."""
    in_line: bool = False
    expected: str = ""
    """When their turn is likely to come, in words."""
    behind_holds: bool = False
    """Places are held for others who wanted the same."""
    held_until: str = ""
    seat: Seat | None = None
    booked: str = ""
    """A sentence on the seats that are kept for others now."""
    stop: Stop | None = None
    """For a booking that is to come."""


class Release(NamedTuple):
    at: int
    node: str
    amount: int


def time_in_words(moment: int, now: int, zone: tzinfo | None) -> str:
    """To follow "until" or "by". The hub's own zone is named, since it is seldom its users'."""
    words = when(moment, now, zone, bare=True)
    return words if zone else f"{words} {datetime.fromtimestamp(moment, UTC).astimezone():%Z}"


def expected_at(
    free: Mapping[str, int],
    releases: Iterable[Release],
    line: Iterable[tuple[int, int | None]],
    now: int,
) -> int | None:
    """When the last in the line gets its turn, if nobody stops before their known end.

    `free` is by node. Each in the line needs an amount, for some seconds or for who knows how long.
    """
    left, coming = dict(free), sorted(releases)
    for needed, seconds in line:
        node = next((name for name, amount in left.items() if amount >= needed), None)
        while node is None:
            if not coming:
                return None
            at, name, amount = heapq.heappop(coming)
            now, left[name] = max(now, at), left[name] + amount
            node = name if left[name] >= needed else None
        left[node] -= needed
        if seconds:
            heapq.heappush(coming, Release(now + seconds, node, needed))
    return now
