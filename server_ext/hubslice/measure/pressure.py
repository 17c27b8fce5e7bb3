"""Noticing that memory is about to run out, once for each time that it happens."""

from datetime import UTC, datetime

from hubslice.measure.figures import Gauge

NEARLY_FULL = 0.9
# From here up, memory that would be full within a few samples warns too. Below, the warning ends.
HIGH = 0.75
SAMPLES_AHEAD = 3


class Pressure:
    """`since` is when the present shortage of one kind of memory began, if there is one."""

    def __init__(self) -> None:
        self.since: datetime | None = None
        self._last: float | None = None

    def update(self, memory: Gauge) -> None:
        last, now = self._last, memory.fraction
        self._last = now
        if now is None:
            return
        heading_for = now if last is None else now + SAMPLES_AHEAD * (now - last)
        if now < HIGH:
            self.since = None
        elif now >= NEARLY_FULL or heading_for >= 1:
            self.since = self.since or datetime.now(UTC)
