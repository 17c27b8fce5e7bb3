"""What can be asked for and granted. Times are seconds since the epoch."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hubslice_config.periods import Period, Term, Window

HOUR = 3600
UNUSED_GRANT_LAPSES = 14 * 24 * HOUR
NEVER = 2**62


class Wish(Struct, frozen=True, omit_defaults=True):
    """A template; more cores or memory for a server of a template; or more of a budget."""

    hours: float
    template: str = ""
    cpu: Fraction | None = None
    memory: int | None = None
    server: str = ""
    """The name of the server that a size is for."""
    within_quota: bool = False
    """A size that its owner could have picked. It lifts none of their limits, and has no hours:
    it lasts until the server is stopped."""
    budget: str = ""
    scope: str = ""
    """Whose budget: `user` or `team:NAME`."""
    amount: Fraction | None = None
    counts_at: int | None = None
    """Once more of a budget is granted: that moment, or the start of a term that lies ahead."""
    choices: tuple[tuple[str, str], ...] = ()
    """Of a request for a template: the options that it is judged and started with."""
    asked: "Wish | None" = None
    """Of a request that was approved with changes: what it was sent as."""

    @property
    def kind(self) -> Literal["template", "size", "budget"]:
        return "budget" if self.budget else "size" if self.cpu or self.memory else "template"

    @property
    def terms(self) -> "Wish":
        """Without what the hub adds to it on its way to a grant."""
        return replace(self, within_quota=False, counts_at=None, asked=None)


class Grant(Struct, frozen=True):
    """It comes on top of a person's own limits. Their team's, and budgets, still hold."""

    id: int
    holder: str
    """`account:ID`, `group:NAME` or `team:NAME`."""
    wish: Wish
    lapses_at: int
    """The end of one that nobody has used. A budget's is kept until then, and
    `QuotaTracker.counts_until` says how long it counts."""
    team: str | None = None
    """The team that must pay, where its lead gave the grant."""
    first_used_at: int | None = None
    """By the person in question: each member of a group has hours of their own."""
    granted_at: int = 0

    def used_from(self, now: int) -> "Grant":
        return replace(self, first_used_at=now) if self.first_used_at is None else self

    @property
    def expires_at(self) -> int:
        if self.wish.within_quota:
            return NEVER
        if self.first_used_at is None:
            return self.lapses_at
        return self.first_used_at + round(self.wish.hours * HOUR)

    def counts_in(self, per: Period, period: Window) -> bool:
        """More of a budget is for the one period that holds the moment of its granting."""
        moment = self.wish.counts_at
        if moment is None and isinstance(per, Term) and self.lapses_at == period.end:
            return True  # as 0.2.0 stored it, it may have been granted ahead of this term
        return period.start <= (moment or self.granted_at) < period.end


def renewals(spare: Iterable[Grant], ends_at: int) -> list[Grant]:
    """Those that would carry a run on past `ends_at`, in their order, as they would be used."""
    chain = []
    for grant in spare:
        if ends_at < grant.expires_at:
            chain.append(grant.used_from(ends_at))
            ends_at = chain[-1].expires_at
    return chain
