"""What a person holds, what they were granted, and how far that is from their limits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

from hubslice_config.quantities import format_bytes, format_cards, format_cores

Charge = Mapping[str, Fraction]
"""By the catalog's resource names, in cores, bytes and cards."""

UNUSED_GRANT_LAPSES = timedelta(days=14)

SHOW: dict[str, Callable[[Fraction], str]] = {
    "cpu": format_cores,
    "memory": format_bytes,
    "gpus": format_cards,
}


class Holding(NamedTuple):
    """A server that runs, or is on its way."""

    user: str
    charge: Charge
    grant_id: int | None = None


@dataclass(frozen=True)
class Grant:
    """One server of a template, on top of the person's quota."""

    id: int
    template: str
    hours: float
    granted_at: datetime
    first_used_at: datetime | None = None

    @property
    def expires_at(self) -> datetime:
        if self.first_used_at is None:
            return self.granted_at + UNUSED_GRANT_LAPSES
        return self.first_used_at + timedelta(hours=self.hours)


class Limit(NamedTuple):
    scope: str
    resource: str
    used: Fraction
    limit: Fraction | None


class Standing(NamedTuple):
    limits: Sequence[Limit]
    spare_grants: Mapping[str, Grant]
    """By template: a grant that is in force, and that no server is using."""


def standing(
    quota: Mapping[str, Fraction | None],
    holdings: Sequence[Holding],
    grants: Sequence[Grant],
    now: datetime,
) -> Standing:
    in_force = {grant.id: grant for grant in grants if now < grant.expires_at}
    granted = [holding for holding in holdings if holding.grant_id in in_force]

    def total(servers: Sequence[Holding], resource: str) -> Fraction:
        return Fraction(sum(server.charge.get(resource, 0) for server in servers))

    limits = [
        Limit(
            "user",
            resource,
            used=total(holdings, resource),
            limit=None if limit is None else limit + total(granted, resource),
        )
        for resource, limit in quota.items()
    ]
    in_use = {holding.grant_id for holding in granted}
    soonest_last = sorted(in_force.values(), key=lambda grant: grant.expires_at, reverse=True)
    return Standing(limits, {g.template: g for g in soonest_last if g.id not in in_use})
