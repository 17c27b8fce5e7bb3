"""Upgrade requests and grants."""

from typing import Literal

from msgspec import Struct

from ...policy.outlook import Outcome
from .common import Bytes, Cores, Number, Time
from .notices import Notice

RequestStatus = Literal["pending", "approved", "denied", "withdrawn", "expired", "revoked"]


class Wish(Struct):
    """`hours` is null for a size that was allowed already, which has no end."""

    id: int
    kind: Literal["template", "size", "budget"]
    summary: str
    template: str | None
    display_name: str
    cpu: Cores | None
    memory: Bytes | None
    budget: str | None
    scope: str | None
    amount: Number | None
    hours: float | None


class Progress(Struct):
    state: Literal["ready", "applying", "applied", "needs_restart"]
    message: str


class Request(Wish):
    """`expires` is the end of its hours, or when to use it by. `news` lasts for an hour.

    `asked` is what was asked for, in words, where something else was approved. `line_url` is the
    page on which to wait for a template that is approved but full.
    """

    user: str
    team: str | None
    server: str
    reason: str
    peak: dict[str, float]
    status: RequestStatus
    status_text: str
    message: str
    decided_by: str | None
    rule: str | None
    created: Time
    expires: Time | None
    expires_label: str | None
    progress: Progress | None
    restart_url: str | None
    news: Notice | None
    options: dict[str, str]
    asked: str | None
    verdict_text: str
    dismissed: bool
    line_url: str | None


class Requests(Struct):
    requests: list[Request]


class Outlook(Struct):
    outcome: Outcome
    message: str
    free: int | None


class Grant(Wish):
    """`expires` is null for a size without an end, and for more of another period's budget."""

    to: str
    used: bool
    expires: Time | None
    awaits_group: bool


class Grants(Struct):
    grants: list[Grant]
