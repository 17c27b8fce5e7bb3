"""The console's lists."""

from typing import Literal

from msgspec import Struct

from .common import Bytes, Cards, Cores, Number, TextParts, Time
from .quota import Limit, QuotaWarning
from .upgrades import Grant, Wish

HolderKind = Literal["server", "pod", "promise", "hidden"]
ServerState = Literal["starting", "running", "stopping"]


class Listed(Struct):
    total: int
    page: int
    limit: int


class Stock(Struct):
    total: Number | None
    held: Number
    promised: Number
    free: Number | None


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
    """`hours` says in words when it opens or closes. Nothing is free while it is `closed`."""

    nodes: int | None
    closed: bool
    hours: str


class Holder(Struct):
    kind: HolderKind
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
    kind: str
    user: str
    server: str
    team: str | None
    template: str
    pool: str | None
    node: str | None
    state: ServerState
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
    parts: TextParts
    percent: int | None
    warning: QuotaWarning | None
    set_by: str | None


class WaitingRequest(Wish):
    """A lead may not decide their own, or one for their team's budget."""

    user: str
    may_decide: bool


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
