"""Limits and budgets of people and teams, and how a person's are resolved."""

import math
from collections.abc import Iterable
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import PlainValidator, model_validator

from .fields import (
    ANY_CASE,
    BytesLimit,
    CardsLimit,
    CoresLimit,
    CountLimit,
    MigName,
    Name,
    Names,
    NumberLimit,
    Section,
    Text,
)
from .periods import Period, Term, usual_days

BUDGETS = ("gpu_hours", "cpu_hours", "cost")
_ALWAYS_SHOWN = ("cpu", "memory", "gpus")


class Allowance(NamedTuple):
    amount: Fraction | None
    """None for no limit."""
    per: Period | None = None
    """Only for a budget."""
    stops: bool = False

    def generosity(self, today: date) -> float | Fraction:
        if isinstance(self.per, Term) and not self.per.start <= today <= self.per.end:
            return -1
        if self.amount is None:
            return math.inf
        return self.amount / usual_days(self.per) if self.per else self.amount


def _period(typed: Any) -> Period:
    if isinstance(typed, dict):
        return Term.model_validate(typed)
    for period in ("day", "week", "month"):
        if str(typed).casefold() == period:
            return period
    raise ValueError(f"{typed!r} is not day, week, month or a term with start and end")


TypedPeriod = Annotated[Period, PlainValidator(_period)]


class Quota(Section):
    """Limits over all of the servers of a person or a team. `unlimited` lifts one."""

    cpu: CoresLimit = None
    memory: BytesLimit = None
    gpus: CardsLimit = None
    servers: CountLimit = None
    gpus_by_pool: dict[Name, CardsLimit] = {}
    slices: dict[MigName, CountLimit] = {}
    gpu_hours: NumberLimit = None
    cpu_hours: NumberLimit = None
    cost: NumberLimit = None
    per: TypedPeriod | None = None
    when_spent: Annotated[Literal["block", "stop"], ANY_CASE] | None = None

    def allowances(self, fallback: "Quota | None" = None) -> dict[str, Allowance]:
        """What this entry names. `fallback` supplies `per` and `when_spent` where it does not."""
        per = self.per or (fallback.per if fallback else None)
        stops = (self.when_spent or (fallback.when_spent if fallback else None)) == "stop"
        named = {}
        for resource in (*_ALWAYS_SHOWN, "servers", *BUDGETS):
            if resource in self.model_fields_set:
                amount = getattr(self, resource)
                is_budget = resource in BUDGETS and amount is not None
                if is_budget and per is None:
                    raise ValueError(f"{resource} needs per: day, week, month or a term")
                named[resource] = Allowance(amount, per, stops) if is_budget else Allowance(amount)
        for family in ("gpus_by_pool", "slices"):
            for name, amount in getattr(self, family).items():
                named[f"{family}.{name}"] = Allowance(amount)
        return named


class Team(Quota):
    """Limits that the members of a hub group share."""

    group: Text | None = None
    """By default, the group with the team's name."""
    leads: Names = []
    cost_center: Text | None = None

    @cached_property
    def limits(self) -> dict[str, Allowance]:
        return self.allowances()

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.allowances()
        return self


class Quotas(Section):
    default: Quota = Quota()
    groups: dict[Text, Quota] = {}
    users: dict[Text, Quota] = {}

    def allowances_for(self, user: str, groups: Iterable[str], today: date) -> dict[str, Allowance]:
        """Each resource by itself: the user's, else the most generous group's, else the default."""
        member_of = {group.casefold() for group in groups}
        of_groups: dict[str, Allowance] = {}
        for group, quota in self.groups.items():
            if group.casefold() in member_of:
                for resource, allowance in quota.allowances(self.default).items():
                    best = of_groups.get(resource, allowance)
                    of_groups[resource] = max(best, allowance, key=lambda a: a.generosity(today))
        own = self.users[user].allowances(self.default) if user in self.users else {}
        unlimited = dict.fromkeys(_ALWAYS_SHOWN, Allowance(None))
        return unlimited | self.default.allowances() | of_groups | own
