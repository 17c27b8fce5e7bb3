"""Turning a counter into a rate."""


class Rate:
    """How fast one counter grows against another, such as CPU time against the clock."""

    def __init__(self, shortest: float) -> None:
        self._shortest = shortest
        self._last: tuple[float, float] | None = None
        self._rate: float | None = None

    def update(self, count: float, base: float) -> float | None:
        """The rate since the last reading. A step too short to judge repeats the rate before."""
        if self._last:
            grown, passed = count - self._last[0], base - self._last[1]
            if passed < self._shortest:
                return self._rate
            # A process that ends while the tree is being read is missed once.
            self._rate = abs(round(grown / passed, 3)) if grown > -1e-6 else None
        self._last = count, base
        return self._rate
