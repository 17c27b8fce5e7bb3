"""Limits, as figures and in words."""

from typing import Literal

from msgspec import Struct

from .common import Number, TextParts, Time

Per = Literal["day", "week", "month", "term"]
QuotaWarning = Literal["Over quota", "Running low", "Used up"]


class Limit(Struct):
    """`scope` is `user` or `team:NAME`. `resource` is as in the catalog, such as `slices.1g.10gb`.

    `limit` is null for none. Only a budget has `per` and `resets`.
    """

    scope: str
    resource: str
    used: Number
    limit: Number | None
    per: Per | None
    resets: Time | None
    currency: str | None


class QuotaMeter(Struct, frozen=True):
    """`parts` is `text` with its clock times set apart. Without a limit, `percent` is null.

    `set_by` says which entry of the catalog sets a person's limit. It is null for a team's.
    """

    resource: str
    name: str
    text: str
    parts: TextParts
    percent: int | None
    warning: QuotaWarning | None
    set_by: str | None


class QuotaGroup(Struct, frozen=True):
    scope: str
    title: str
    subtitle: str
    meters: tuple[QuotaMeter, ...]


class Quota(Struct):
    """`groups` has the same `limits` in words, by whose they are."""

    limits: list[Limit]
    groups: tuple[QuotaGroup, ...]
