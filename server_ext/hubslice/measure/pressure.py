"""Noticing that memory is about to run out, once for each time that it happens."""

from datetime import UTC, datetime

from hubslice.measure.figures import Gauge

NEARLY_FULL = 0.9
# From here up, memory that would be full within a few samples warns too. Below, the warning ends.
HIGH = 0.75
SAMPLES_AHEAD = 3
# Memory that hovers about the threshold is one shortage, until it has stayed under for this long.
CALM_SAMPLES = 30


class Pressure:
    """`since` is when the present shortage of one kind of memory began, if there is one."""

    def __init__(self) -> None:
        self.since: datetime | None = None
        self._last = Gauge()
        self._calm_samples = 0

    def update(self, memory: Gauge) -> None:
        last, self._last = self._last, memory
        if (now := memory.fraction) is None:
            return
        heading_for = now if last.fraction is None else now + SAMPLES_AHEAD * (now - last.fraction)
        if now >= NEARLY_FULL or (now >= HIGH and heading_for >= 1):
            self.since, self._calm_samples = self.since or datetime.now(UTC), 0
            return
        self._calm_samples += 1
        resized = last.limit not in (None, memory.limit)
        if now < HIGH or resized or self._calm_samples >= CALM_SAMPLES:
            self.since = None
