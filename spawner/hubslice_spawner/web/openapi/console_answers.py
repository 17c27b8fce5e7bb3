"""The shapes of the console's lists."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from ..answers.common import Bytes, Cards, Cores, Parts, Time
from ..answers.quota import Limit, QuotaWarning
from .answers import Grant, Place, Wish


class Listed(Struct):
    total: int
    page: int
    limit: int


class Stock(Struct):
    total: float | None
    held: float
    promised: float
    free: float | None


class GpuStock(Stock):
    """In units of that resource."""

    resource: str
    label: str


class Stocked(Struct):
    name: str
    cpu: Stock
    memory: Stock
    gpus: list[GpuStock]


class Pool(Stocked):
    nodes: int | None


class Holder(Struct):
    kind: Literal["server", "pod", "promise", "hidden"]
    name: str
    detail: str
    cpu: Cores
    memory: Bytes
    devices: dict[str, int]


class Node(Stocked):
    pools: list[str]
    product: str | None
    in_service: bool
    closed: bool
    holders: list[Holder]


class Pools(Listed):
    """Only `nodes` is searched and paged."""

    sees_nodes: bool
    sees_pods: bool
    pools: list[Pool]
    nodes: list[Node]


class Amounts(Struct):
    gpus: Cards | None
    cpu: Cores | None
    memory: Bytes | None


class Use(Amounts):
    gpu_memory: Bytes | None


class OwnerWarning(Struct):
    at: Time
    message: str


class Server(Struct):
    run: str
    user: str
    server: str
    team: str | None
    template: str
    pool: str | None
    node: str | None
    state: Literal["starting", "running", "stopping"]
    started: Time | None
    reserved: Amounts
    used: Use
    unused: Amounts
    simulated: bool
    waste: Cards | None
    fully_measured: bool
    warning: OwnerWarning | None


class Servers(Listed):
    servers: list[Server]


class Held(Struct):
    gpus: Cards
    cpu: Cores
    memory: Bytes
    servers: int


class Meter(Limit):
    name: str
    text: str
    parts: Parts
    percent: int
    warning: QuotaWarning | None


class WaitingRequest(Wish):
    user: str


class Payer(Struct):
    name: str
    held: Held
    limits: list[Meter]
    requests: list[WaitingRequest]
    grants: list[Grant]


class Person(Payer):
    teams: list[str]
    enforced: bool


class UnseenGroup(Struct):
    """The catalog names it, and the hub has no such group."""

    group: str
    named_in: list[str]


class People(Listed):
    people: list[Person]
    unseen_groups: list[UnseenGroup]


class Team(Payer):
    group: str
    leads: list[str]
    cost_center: str | None


class Teams(Listed):
    teams: list[Team]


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


class LedgerRow(Struct):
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
    rate: Decimal
    currency: str | None
    started_at: Time
    ended_at: Time | None
    end_reason: str | None
    estimated: bool
    kind: str
    hours: float
    cpu_hours: float
    gpu_hours: float
    cost: Decimal


class Ledger(Struct):
    """Pass `after` back for the next page. The last page adds the runs under way."""

    rows: list[LedgerRow]
    after: int | None


class Waiter(Place):
    user: str


class Waitlist(Struct):
    waitlist: list[Waiter]


class Booking(Struct):
    """`by` and `team` are null for the lead of another team."""

    id: int
    template: str
    seats: int
    group: str
    start: Time
    end: Time
    opens: Time
    lapses: Time
    taken: int
    lacking: int
    by: str | None
    team: str | None


class Bookings(Struct):
    bookings: list[Booking]
