"""The audit log, the log of refusals and forced stops, and the ledger."""

from typing import Literal

from msgspec import Struct

from .common import Bytes, Cards, Cores, DecimalText, Time


class AuditStep(Struct):
    id: int
    at: Time
    actor: str
    action: str
    subject: str
    detail: str
    request_id: int | None
    grant_id: int | None
    team: str | None


class Audit(Struct):
    """Pass `before` back for older rows."""

    audit: list[AuditStep]
    before: int | None


class Intervention(Struct):
    id: int
    at: Time
    kind: Literal["refusal", "stop"]
    enforced: bool
    account: str
    user_name: str
    team: str | None
    template: str
    cause: str
    reason: str
    workload_kind: str


class Interventions(Struct):
    """Pass `before` back for older rows."""

    interventions: list[Intervention]
    before: int | None


class LedgerRow(Struct, gc=False):
    """Hours and cost are those within the days asked for. A run under way has no `id` or end."""

    id: int | None
    run: str
    part: int
    account: str
    user_name: str
    server: str
    team: str | None
    cost_center: str | None
    template: str
    pool: str | None
    cpu: Cores
    memory: Bytes
    gpus: Cards
    rate: DecimalText
    currency: str | None
    started_at: Time
    ended_at: Time | None
    end_reason: str | None
    estimated: bool
    kind: str
    hours: float
    cpu_hours: float
    gpu_hours: float
    cost: DecimalText


class Ledger(Struct):
    """Pass `after` back for the next page. The last page adds the runs under way."""

    rows: list[LedgerRow]
    after: int | None
