"""The one decision: may this person start this server now, and is there room for it?"""

from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from hubslice_config.charges import Charge

from .availability import Availability, Shortage
from .grants import HOUR, Grant
from .quota import Limit, QuotaStatus, exceeds
from .stops import Stop, end_of_booking, end_of_grant, ends_of_budgets, time_limit
from .turns import Turn
from .words import budget_name, duration, name_of, sentence, show, whose

_ALWAYS_USED = ("cpu", "memory", "cpu_hours")
_OF_GPUS = ("gpus", "gpu_hours", "gpus_by_pool", "slices", "cost")


class State(StrEnum):
    AVAILABLE = "available"
    SCALES_UP = "scales_up"
    FULL = "full"
    NEVER_FITS = "never_fits"
    CLOSED = "closed"
    OVER_QUOTA = "over_quota"
    ON_REQUEST = "on_request"
    UNKNOWN = "unknown"


class Opening(NamedTuple):
    """What the opening hours mean for a start at this moment."""

    closed: str = ""
    """Why it cannot start, in sentences. Empty while it is open."""
    note: str = ""
    """A few words for the card, such as "Opens at 06:00" or "Closes at midnight"."""
    stop: Stop | None = None
    rest: str = ""
    """While only the kept nodes are open: a sentence on when the others open."""
    opens_at: int | None = None


class MainSize(NamedTuple):
    """The cores or memory of the container in which its owner works, where it may use more."""

    resource: str
    guarantee: Fraction
    limit: Fraction | None


class Ask(NamedTuple):
    template: str
    charge: Charge
    on_request: bool = False
    fixed_pool: bool = False
    """The catalog declares the pool, without `autoscale`: no other node is coming."""
    max_hours: float | None = None
    nodes_to_come: int | None = None
    """How many nodes an autoscaled pool may still add."""
    opening: Opening = Opening()
    turn: Turn = Turn()
    uncounted: str = ""
    """How it asks for a GPU of unknown size."""
    has_unit_rates: bool = False
    """Its cores or memory have a price, whether or not it reserves any."""
    main_sizes: tuple[MainSize, ...] = ()

    def is_barred_by(self, limit: Limit) -> bool:
        """A pod that reserves no core or memory still uses some."""
        uses = limit.resource in _ALWAYS_USED or (limit.resource == "cost" and self.has_unit_rates)
        if uses and limit.limit is not None and not self.charge.get(limit.resource):
            return limit.used >= limit.limit if limit.budget else not limit.limit
        return exceeds(self.charge, limit)


class Decision(NamedTuple):
    state: State
    free: int | None
    status: str
    """A few words, for a card."""
    reason: str = ""
    refused: bool = False
    requestable: bool = False
    """An approved request would lift the refusal."""
    grant: Grant | None = None
    """The grant that this start would use."""
    stop: Stop | None = None
    observed: bool = False
    """It would have been refused, if limits were enforced."""
    note: str = ""
    """Of its opening hours."""
    position: int | None = None
    """In its line, or the one that they would get by joining."""
    in_line: bool = False
    booked_until: int | None = None
    """A booked seat lifts a refusal, for this long."""
    has_seat: bool = False
    lowered: tuple[MainSize, ...] = ()
    """The sizes whose limit was above a whole quota, with that in its place."""


def decide(ask: Ask, quota: QuotaStatus, availability: Availability) -> Decision:
    closed, note, closing, *_ = ask.opening
    if closed:
        decision = Decision(State.CLOSED, 0, note, closed, refused=True)
    else:
        decision = _judge(ask, quota, availability)
        decision = decision._replace(note=note) if note else decision
    if not quota.enforced:
        return decision._replace(refused=False, observed=decision.refused)
    if decision.refused:
        return decision
    now, grant = quota.now, decision.grant
    if lowered := _lowered(ask, quota, on_top=bool(grant or decision.booked_until)):
        decision = decision._replace(lowered=lowered)
    stops = (
        closing,
        ask.turn.stop,
        end_of_booking(decision.booked_until),
        time_limit(now + round(ask.max_hours * HOUR) if ask.max_hours else None),
        end_of_grant(grant.used_from(now).expires_at) if grant else None,
        *ends_of_budgets(ask.charge, quota.limits, now, running=False),
    )
    stop = min(filter(None, stops), default=None)
    return decision._replace(stop=stop) if stop else decision


def _lowered(ask: Ask, quota: QuotaStatus, on_top: bool) -> tuple[MainSize, ...]:
    """`on_top`: the start comes on top of the person's own limits."""
    lowered = []
    for size in ask.main_sizes:
        quotas = [
            limit.limit
            for limit in quota.limits
            if limit.resource == size.resource and limit.limit and (limit.team or not on_top)
        ]
        if quotas and (size.limit is None or size.limit > min(quotas)):
            lowered.append(size._replace(limit=max(min(quotas), size.guarantee)))
    return tuple(lowered)


def uncountable(ask: Ask, quota: QuotaStatus) -> str:
    """Why a GPU of unknown size cannot be had. Empty where nothing limits GPUs."""
    for limit in quota.limits if ask.uncounted else ():
        if limit.limit is not None and limit.resource.partition(".")[0] in _OF_GPUS:
            return (
                f"It asks for a GPU through {ask.uncounted}, which cannot be counted against "
                f"{whose(limit)} {name_of(limit.resource)} limit. Tell an admin."
            )
    return ""


def _judge(ask: Ask, quota: QuotaStatus, availability: Availability) -> Decision:
    capacity = capacity_of(ask, availability)
    if quota.enforced:
        capacity = _in_turn(capacity, ask, availability)
    if capacity.state is State.NEVER_FITS and capacity.refused:
        return capacity  # no approval would help

    if reason := uncountable(ask, quota):
        return Decision(State.OVER_QUOTA, 0, "Cannot be counted", reason, refused=True)

    exceeded = list(filter(ask.is_barred_by, quota.limits))
    if firm := [limit for limit in exceeded if limit.team or limit.budget]:
        budget, status = firm[0].budget, "Over your team's quota"
        if budget:
            status = "Budget not begun" if quota.now < budget.window.start else "Budget spent"
        reason = _over_firm_limit(ask.charge, firm[0], quota.now)
        return Decision(State.OVER_QUOTA, availability.free, status, reason, refused=True)
    if not (ask.on_request or exceeded):
        return capacity
    if ask.turn.seat and ask.turn.seat.lifts:
        return capacity._replace(booked_until=ask.turn.seat.ends_at)
    if grant := quota.spare_grants.get(ask.template):
        return capacity._replace(grant=grant)
    if ask.on_request:
        state, status = State.ON_REQUEST, "Needs approval"
        reason = "It starts once a request for it is approved."
    else:
        state, status = State.OVER_QUOTA, "Over your quota"
        fits_alone = all(0 < ask.charge[it.resource] <= (it.limit or 0) for it in exceeded)
        next_step = "Stop another server" if fits_alone else "Pick a smaller one"
        shortfall = " ".join(needs(ask.charge, limit) for limit in exceeded)
        reason = f"{shortfall} {next_step}, or request an upgrade."
    return Decision(state, availability.free, status, reason, refused=True, requestable=True)


def _in_turn(capacity: Decision, ask: Ask, availability: Availability) -> Decision:
    turn = ask.turn
    if capacity.state is not State.FULL:
        if turn.seat and capacity.free:
            status = "A seat is booked for you"
            return capacity._replace(status=status, reason=turn.seat.note, has_seat=True)
        if turn.held_until and not capacity.refused:
            status = f"Held for you until {turn.held_until}"
            return capacity._replace(status=status, position=1, in_line=True)
        return capacity

    # Where a start may wait for a node, it would still take the next place from those before it.
    refused = capacity.refused or bool(turn.ahead or turn.behind_holds or turn.booked)
    # While only some nodes are open, its reason says when the others are.
    restate = refused and not ask.opening.rest
    words = [turn.booked or availability.cause if restate else capacity.reason]
    if turn.ahead and not turn.in_line:
        words.append(f"{turn.ahead} {'is' if turn.ahead == 1 else 'are'} waiting.")
    if turn.expected:
        words.append(f"Your turn {'should' if turn.in_line else 'would'} come by {turn.expected}.")
    if restate and not turn.in_line:
        words.append("Join the line, or try again later.")
    position = turn.ahead + 1
    return capacity._replace(
        status=f"Full: you are number {position} in line" if turn.in_line else capacity.status,
        reason=" ".join(words),
        refused=refused,
        position=position,
        in_line=turn.in_line,
    )


def needs(charge: Charge, limit: Limit) -> str:
    assert limit.limit is not None
    in_use = f", with {show(limit, limit.used)} in use" if limit.used else ""
    amount, name = charge[limit.resource], name_of(limit.resource)
    return (
        f"It needs {show(limit, amount) if amount else name}, and {whose(limit)} "
        f"{name} quota is {show(limit, limit.limit)}{in_use}."
    )


def _over_firm_limit(charge: Charge, limit: Limit, now: int) -> str:
    if limit.budget is None:
        fits_alone = 0 < charge[limit.resource] <= (limit.limit or 0)
        next_step = "Wait for one of its servers to stop" if fits_alone else "Pick a smaller one"
        return f"{needs(charge, limit)} {next_step}."
    start, end = limit.budget.window
    if now < start:
        return sentence(f"{budget_name(limit)} begins in {duration(start - now)}")
    spent = sentence(f"{budget_name(limit)} {'has ended' if now >= end else 'is spent'}")
    if now >= end:
        return spent
    if limit.budget.per == "term" or not limit.limit:
        return f"{spent} You can request more."
    return f"{spent} It is renewed in {duration(end - now)}."


def capacity_of(ask: Ask, availability: Availability) -> Decision:
    """Capacity fails open: only a fixed pool is ever refused."""
    free, shortage, cause = availability
    if free is None:
        return Decision(State.UNKNOWN, None, "Availability unknown", f"{cause} You can still try.")
    if free:
        return Decision(State.AVAILABLE, free, f"{free} free")

    refused = ask.fixed_pool
    if shortage is Shortage.NAMESPACE_FORBIDS:
        return Decision(State.NEVER_FITS, 0, "Not possible", f"{cause} Tell an admin.", refused)
    if shortage is Shortage.NAMESPACE_FULL:
        return Decision(State.FULL, 0, "Full", f"{cause} Try again later.", refused)
    if ask.opening.rest and shortage is not Shortage.TOO_SMALL:
        # Even where the pool scales, since a new node would be closed as it came.
        reason = f"The nodes that stay open have no room for it. {ask.opening.rest}"
        return Decision(State.FULL, 0, "Full", reason, refused=True)
    if ask.nodes_to_come:
        reason = "The cluster adds a node for it, which can take a few minutes."
        return Decision(State.SCALES_UP, 0, "Starts a new node", reason)

    if shortage is Shortage.BUSY:
        state, status, next_step = State.FULL, "Full", "Try again later."
    else:
        state, status, next_step = State.NEVER_FITS, "Fits no node", "Tell an admin."
    if ask.nodes_to_come == 0:
        next_step = "The pool is at its largest, so a start may wait for someone to leave."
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
