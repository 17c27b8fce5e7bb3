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
    nearest,
)
from .periods import Period, Term, usual_days

BUDGETS = ("gpu_hours", "cpu_hours", "cost")
_PERIODS: tuple[Period, ...] = ("day", "week", "month")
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


class Rule(NamedTuple):
    allowance: Allowance
    entry: tuple[str, ...]
    """The keys under `quotas` that lead to it. Empty where nothing names the resource."""


def _period(typed: Any) -> Period:
    if isinstance(typed, dict):
        return Term.model_validate(typed)
    for period in _PERIODS:
        if str(typed).casefold() == period:
            return period
    guess = nearest(str(typed), map(str, _PERIODS))
    hint = f"; did you mean {guess!r}?" if guess else ""
    raise ValueError(f"{typed!r} is not day, week, month or a term with start and end{hint}")


TypedPeriod = Annotated[Period, PlainValidator(_period, json_schema_input_type=Period)]


class Quota(Section):
    """Limits over all of the servers of a person or a team. `unlimited` lifts one."""

    cpu: CoresLimit = None
    """The cores that pods are guaranteed, sidecars included."""
    memory: BytesLimit = None
    """The memory that pods are guaranteed, sidecars included."""
    gpus: CardsLimit = None
    """A `3g` slice of seven counts as 3/7, and one of four time-shares as 1/4."""
    servers: CountLimit = None
    """How many may run at once."""
    gpus_by_pool: dict[Name, CardsLimit] = {}
    """Cards in each pool."""
    slices: dict[MigName, CountLimit] = {}
    """How many of each MIG size."""
    gpu_hours: NumberLimit = None
    """A budget of cards times hours."""
    cpu_hours: NumberLimit = None
    """A budget of cores times hours."""
    cost: NumberLimit = None
    """A budget in the catalog's currency."""
    per: TypedPeriod | None = None
    """The period of the budgets. A person's entry without one takes the default's."""
    when_spent: Annotated[Literal["block", "stop"], ANY_CASE] | None = None
    """`stop`, the default, ends the servers that draw on a spent budget, after warnings. `block`
    only refuses new starts."""

    def allowances(self, fallback: "Quota | None" = None) -> dict[str, Allowance]:
        """What this entry names. `fallback` supplies `per` and `when_spent` where it does not."""
        per = self.per or (fallback.per if fallback else None)
        stops = (self.when_spent or (fallback.when_spent if fallback else None)) != "block"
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
    """The hub group of its members. By default, the group with the team's name."""
    leads: Names = []
    """Users who decide its members' requests."""
    cost_center: Text | None = None
    """Recorded with each of its runs, for reports."""
    formerly: Names = []
    """Its former names. Needed only if its group changes in the same edit."""

    @cached_property
    def limits(self) -> dict[str, Allowance]:
        return self.allowances()

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.allowances()
        return self


class Quotas(Section):
    """Each resource by itself: the user's, else the most generous group's, else the default."""

    default: Quota = Quota()
    """For everyone."""
    groups: dict[Text, Quota] = {}
    """For each member of a hub group. Letter case is ignored."""
    users: dict[Text, Quota] = {}
    """For one person, by user name."""

    def allowances_for(self, user: str, groups: Iterable[str], today: date) -> dict[str, Allowance]:
        rules = self.rules_for(user, groups, today)
        return {resource: rule.allowance for resource, rule in rules.items()}

    def rules_for(self, user: str, groups: Iterable[str], today: date) -> dict[str, Rule]:
        def rules(quota: Quota, *entry: str) -> dict[str, Rule]:
            named = quota.allowances(self.default)
            return {resource: Rule(allowance, entry) for resource, allowance in named.items()}

        member_of = {group.casefold() for group in groups}
        of_groups: dict[str, Rule] = {}
        for group, quota in self.groups.items():
            if group.casefold() in member_of:
                for resource, rule in rules(quota, "groups", group).items():
                    best = of_groups.get(resource, rule)
                    of_groups[resource] = max(
                        best, rule, key=lambda r: r.allowance.generosity(today)
                    )
        own = rules(self.users[user], "users", user) if user in self.users else {}
        unlimited = dict.fromkeys(_ALWAYS_SHOWN, Rule(Allowance(None), ()))
        return unlimited | rules(self.default, "default") | of_groups | own
