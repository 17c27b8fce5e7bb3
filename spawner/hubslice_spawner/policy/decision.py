"""The one decision: may this person start this server now, and is there room for it?"""

from enum import StrEnum
from typing import NamedTuple

from .quota import SHOW, Charge, Grant, Limit, Standing
from .room import Room, Shortage


class State(StrEnum):
    AVAILABLE = "available"
    SCALES_UP = "scales_up"
    FULL = "full"
    NEVER_FITS = "never_fits"
    OVER_QUOTA = "over_quota"
    ON_REQUEST = "on_request"
    UNKNOWN = "unknown"


class Ask(NamedTuple):
    template: str
    charge: Charge
    on_request: bool = False
    fixed_pool: bool = False
    """The catalog declares the pool, without `autoscale`: no other node is coming."""
    nodes_to_come: int | None = None
    """How many nodes an autoscaled pool may still add."""


class Decision(NamedTuple):
    state: State
    free: int | None
    status: str
    """A few words, for a card."""
    reason: str = ""
    refused: bool = False
    grant: Grant | None = None
    """The grant that this start would use."""

    @property
    def requestable(self) -> bool:
        return self.state in (State.ON_REQUEST, State.OVER_QUOTA)


_ASK_FOR_IT = "press \u201cRequest upgrade\u201d in a notebook"
_RESOURCE_NAMES = {"cpu": "CPU", "memory": "memory", "gpus": "GPU"}


def decide(ask: Ask, standing: Standing, room: Room) -> Decision:
    capacity = _capacity(ask, room)
    if capacity.state is State.NEVER_FITS and capacity.refused:
        return capacity  # no approval would help

    exceeded = [limit for limit in standing.limits if _exceeds(ask.charge, limit)]
    if not (ask.on_request or exceeded):
        return capacity
    if grant := standing.spare_grants.get(ask.template):
        return capacity._replace(grant=grant)
    if ask.on_request:
        reason = f"An admin has to approve it first: {_ASK_FOR_IT}."
        return Decision(State.ON_REQUEST, room.free, "Needs approval", reason, refused=True)
    reason = _over_quota(ask.charge, exceeded)
    return Decision(State.OVER_QUOTA, room.free, "Over your quota", reason, refused=True)


def _exceeds(charge: Charge, limit: Limit) -> bool:
    # Someone who is over one limit may still start what takes none of it.
    needed = charge.get(limit.resource)
    return bool(needed and limit.limit is not None and limit.used + needed > limit.limit)


def _over_quota(charge: Charge, exceeded: list[Limit]) -> str:
    sentences, stopping_helps = [], True
    for _, resource, used, limit in exceeded:
        assert limit is not None
        show = SHOW[resource]
        in_use = f", with {show(used)} in use" if used else ""
        sentences.append(
            f"It needs {show(charge[resource])}, and your {_RESOURCE_NAMES[resource]} quota is "
            f"{show(limit)}{in_use}."
        )
        stopping_helps &= charge[resource] <= limit
    first_step = "Stop another server" if stopping_helps else "Pick a smaller one"
    return " ".join([*sentences, f"{first_step}, or {_ASK_FOR_IT}."])


def _capacity(ask: Ask, room: Room) -> Decision:
    """Capacity fails open: only a fixed pool is ever refused."""
    free, shortage, cause = room
    if free is None:
        return Decision(State.UNKNOWN, None, "Availability unknown", f"{cause} You can still try.")
    if free:
        return Decision(State.AVAILABLE, free, f"{free} free")

    refused = ask.fixed_pool
    if shortage is Shortage.NAMESPACE_FORBIDS:
        return Decision(State.NEVER_FITS, 0, "Not possible", f"{cause} Tell an admin.", refused)
    if shortage is Shortage.NAMESPACE_FULL:
        return Decision(State.FULL, 0, "Full", f"{cause} Try again later.", refused)
    if ask.nodes_to_come:
        reason = "The cluster adds a node for it, which can take a few minutes."
        return Decision(State.SCALES_UP, 0, "Starts a new node", reason)

    if shortage is Shortage.BUSY:
        state, status, next_step = State.FULL, "Full", "Try again later."
    else:
        state, status, next_step = State.NEVER_FITS, "Fits no node", "Tell an admin."
    if ask.nodes_to_come == 0:
        next_step = "The pool is at its largest, so a start would wait for someone to leave."
    elif not refused:
        # Nothing says whether this cluster scales, or has other kinds of node to add.
        next_step = "You can still try: the cluster may add a node."
        if shortage is Shortage.NO_NODES:
            state, status = State.UNKNOWN, "No such node is up"
    return Decision(state, 0, status, f"{cause} {next_step}", refused)


def distance(one: Charge, other: Charge) -> tuple[float, ...]:
    """Orders alternatives to a refused start: alike in GPU first, then in cores and memory."""
    gaps = (abs(float(one.get(name, 0) - other.get(name, 0))) for name in ("gpus", "cpu", "memory"))
    return (bool(one.get("gpus")) != bool(other.get("gpus")), *gaps)
