"""What stands in the way of something that was promised. An edit's review compares these."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, Protocol


class Heading(NamedTuple):
    """Makes a sentence such as "2 bookings would lack seats"."""

    one: str
    several: str
    outcome: str
    has_own_alert: bool = False
    """Its feature raises one, for just as long as the trouble lasts."""


class Trouble(NamedTuple):
    heading: Heading
    subject: Hashable
    """With the heading, it is the same under any catalog that has the same trouble."""
    detail: str
    degree: float = 0
    """Where it is there already, an edit that raises this makes it worse."""


class KeepsPromises(Protocol):
    async def troubles(self) -> Iterable[Trouble]:
        """Under the catalog that it was built with."""
