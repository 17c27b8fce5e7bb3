"""Telling a kill for lack of memory from any other end of a kernel."""

import signal
from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from hubslice.measure.kernels import RunningKernel

# A shell that wraps the kernel reports the signal in the second way.
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)
# Linux counts the kill at once, but a large process takes a while to go.
DYING = timedelta(seconds=5)


class OomKill(NamedTuple):
    """`kernel` is its name, or None if the victim was some other process of this server."""

    at: datetime
    kernel: str | None


class OomWatch:
    """It takes both signs: Linux counted such a kill, and a kernel died of SIGKILL just then."""

    def __init__(self) -> None:
        self.kills: deque[OomKill] = deque(maxlen=3)
        self._count: int | None = None
        self._unexplained_since: datetime | None = None
        self._alive: Sequence[RunningKernel] = ()

    def victims(self, running: Sequence[RunningKernel]) -> list[str]:
        """The kernels killed since the last call. Call it before the count is read."""
        known = {each.process: each for each in (*self._alive, *running) if each.process}
        ends = {process: process.poll() for process in known}
        before, self._alive = self._alive, [known[it] for it, end in ends.items() if end is None]
        return [each.name for each in before if each.process and ends[each.process] in KILLED]

    def update(
        self, victims: list[str], count: int | None, *, ours: bool, now: datetime | None = None
    ) -> None:
        """`ours` says that the count covers this server alone."""
        now = now or datetime.now(UTC)
        if count is not None:
            if self._count is not None and count > self._count:
                self._unexplained_since = now
            self._count = count
        if not (since := self._unexplained_since):
            return
        if victims:
            self.kills.extend(OomKill(since, name) for name in victims)
        elif now - since < DYING:
            return
        elif ours:
            self.kills.append(OomKill(since, None))
        self._unexplained_since = None
