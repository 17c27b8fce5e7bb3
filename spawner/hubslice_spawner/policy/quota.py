"""How far a person and their team are from their limits. Times are seconds since the epoch."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from types import MappingProxyType
from typing import NamedTuple

from hubslice_config.charges import Charge
from hubslice_config.periods import Term, Window
from hubslice_config.quotas import Allowance

from .grants import Grant

PERSONAL = "user"
_NOTHING = Fraction(0)

Entry = tuple[str, ...]
"""The keys under the catalog's `quotas` that lead to a person's limit."""


class Budget(NamedTuple):
    per: str
    """day, week, month or term."""
    window: Window
    burn: Fraction
    """What the servers that run now spend in an hour."""
    stops: bool
    currency: str | None
    usual: Fraction
    """The limit without what was granted for this period."""


class Limit(NamedTuple):
    scope: str
    resource: str
    used: Fraction
    limit: Fraction | None
    budget: Budget | None = None
    entry: Entry = ()
    """Empty for a team's, and where nothing names the resource."""
    is_raised: bool = False
    """By a grant."""

    @property
    def team(self) -> str | None:
        return None if self.scope == PERSONAL else self.scope.removeprefix("team:")


class QuotaStatus(NamedTuple):
    now: int
    limits: Sequence[Limit]
    spare_grants: Mapping[str, Grant]
    """By template: a grant that is in force, and that no server is using."""
    enforced: bool = True
    account: str = ""
    groups: Sequence[str] = ()
    teams: Sequence[str] = ()
    """Those that pay."""


def limits_of(
    scope: str,
    allowances: Mapping[str, Allowance],
    held: Charge,
    spent: Mapping[str, tuple[Window, Fraction]],
    granted: Sequence[Charge],
    currency: str | None,
    now: int,
    entries: Mapping[str, Entry] = MappingProxyType({}),
) -> Iterator[Limit]:
    """`spent` has each budget's period and use. `granted` comes on top of the limits."""
    for resource, (amount, per, stops) in allowances.items():
        now_held = held.get(resource, _NOTHING)
        usual, is_raised, entry = amount or _NOTHING, False, entries.get(resource, ())
        if granted and amount is not None:
            amount += sum(charge.get(resource, _NOTHING) for charge in granted)
            is_raised = amount > usual
        if per is None:
            yield Limit(scope, resource, now_held, amount, None, entry, is_raised)
        else:
            window, used = spent[resource]
            name = "term" if isinstance(per, Term) else per
            unit = currency if resource == "cost" else None
            in_term = window.start <= now < window.end
            budget = Budget(name, window, now_held, stops, unit, usual)
            amount = amount if in_term else _NOTHING
            yield Limit(scope, resource, used, amount, budget, entry, is_raised and in_term)


def exceeds(charge: Charge, limit: Limit) -> bool:
    """Someone who is over one limit may still start what takes none of it."""
    needed = charge.get(limit.resource)
    if not needed or limit.limit is None:
        return False
    return limit.used >= limit.limit if limit.budget else limit.used + needed > limit.limit
