"""A limit on how often something may be done."""

from typing import NamedTuple


class Rate(NamedTuple):
    what: str
    burst: int
    a_minute: int

    def __str__(self) -> str:
        return f"{self.burst} {self.what} at once, and then {self.a_minute} a minute"

    @property
    def gap(self) -> float:
        return 60 / self.a_minute

    def after_one_more(self, used_until: float, now: float) -> float | None:
        """Each use takes up `gap` seconds of the time ahead. None if too much of that is taken."""
        used_until = max(used_until, now)
        return used_until + self.gap if used_until - now < (self.burst - 0.5) * self.gap else None
