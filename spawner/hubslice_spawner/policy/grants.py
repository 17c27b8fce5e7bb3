"""What can be asked for and granted. Times are seconds since the epoch."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

HOUR = 3600
UNUSED_GRANT_LAPSES = 14 * 24 * HOUR


class Wish(Struct, frozen=True, omit_defaults=True):
    """A template; more cores or memory for a server of a template; or more of a budget."""

    hours: float
    template: str = ""
    cpu: Fraction | None = None
    memory: int | None = None
    server: str = ""
    """The name of the server that a size is for."""
    within_quota: bool = False
    """A size that its owner could have picked, and that lifts none of their limits."""
    budget: str = ""
    scope: str = ""
    """Whose budget: `user` or `team:NAME`."""
    amount: Fraction | None = None

    @property
    def kind(self) -> Literal["template", "size", "budget"]:
        return "budget" if self.budget else "size" if self.cpu or self.memory else "template"


class Grant(Struct, frozen=True):
    """It comes on top of a person's own limits. Their team's, and budgets, still hold."""

    id: int
    holder: str
    """`account:ID`, `group:NAME` or `team:NAME`."""
    wish: Wish
    lapses_at: int
    """The end of one that nobody has used. A budget's is the end of its period."""
    team: str | None = None
    """The team that must pay, where its lead gave the grant."""
    first_used_at: int | None = None
    """By the person in question: each member of a group has hours of their own."""

    def used_from(self, now: int) -> "Grant":
        return replace(self, first_used_at=now) if self.first_used_at is None else self

    @property
    def expires_at(self) -> int:
        if self.first_used_at is None:
            return self.lapses_at
        return self.first_used_at + round(self.wish.hours * HOUR)


def renewals(spare: Iterable[Grant], ends_at: int) -> list[Grant]:
    """Those that would carry a run on past `ends_at`, in their order, as they would be used."""
    chain = []
    for grant in spare:
        if ends_at < grant.expires_at:
            chain.append(grant.used_from(ends_at))
            ends_at = chain[-1].expires_at
    return chain
