"""What would come of a request, judged net of the server that it replaces."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config.catalog import ApprovalRule

from .availability import Availability
from .decision import Ask, State, capacity_of, needs, uncountable
from .grants import Wish
from .quota import QuotaStatus
from .sizes import Size


class Outcome(StrEnum):
    ALLOWED = "allowed"
    AUTOMATIC = "automatic"
    NEEDS_APPROVAL = "needs_approval"
    NEVER_FITS = "never_fits"


_VERDICTS = {
    Outcome.ALLOWED: "It is already allowed.",
    Outcome.AUTOMATIC: "It will be approved at once.",
    Outcome.NEEDS_APPROVAL: "It needs approval.",
    Outcome.NEVER_FITS: "This can never fit.",
}


class Outlook(NamedTuple):
    outcome: Outcome
    notes: Sequence[str] = ()
    free: int | None = None
    rule: str | None = None

    @property
    def message(self) -> str:
        return " ".join([_VERDICTS[self.outcome], *self.notes])


def outlook(ask: Ask, quota: QuotaStatus, availability: Availability, in_place: bool) -> Outlook:
    """Without regard to rules. `ask.on_request` says that it is not open to all."""
    capacity = capacity_of(ask, availability)
    if capacity.state is State.NEVER_FITS and capacity.refused:
        return Outlook(Outcome.NEVER_FITS, [availability.cause])
    if reason := uncountable(ask, quota):
        return Outlook(Outcome.NEVER_FITS, [reason])
    exceeded = list(filter(ask.is_barred_by, quota.limits))
    for limit in exceeded:
        if limit.team and not limit.budget and ask.charge[limit.resource] > (limit.limit or 0):
            return Outlook(Outcome.NEVER_FITS, [needs(ask.charge, limit)])

    # What a pool has free says little of the one node on which a server would grow.
    notes = [] if in_place or capacity.free is None else [f"{capacity.status} now."]
    if ask.opening.closed and not in_place:
        notes = ["It is closed now."]
    if firm := next((limit for limit in exceeded if limit.team or limit.budget), None):
        notes.append(
            "Your budget is spent." if firm.budget else "Your team has no room for it now."
        )
    over = ask.on_request or any(not (limit.team or limit.budget) for limit in exceeded)
    if over and ask.template not in quota.spare_grants:
        return Outlook(Outcome.NEEDS_APPROVAL, notes, availability.free)
    if in_place:
        notes.insert(0, "The hours do not apply: the server keeps it until it is stopped.")
    return Outlook(Outcome.ALLOWED, notes, availability.free)


def covers(rule: ApprovalRule, wish: Wish, uncontested: bool) -> bool:
    """Apart from the rule's groups and cap. `uncontested`: it is free, and nobody waits for it."""
    if wish.kind == "size":
        sized = (wish.cpu or 0) <= (rule.cpu or 0) and (wish.memory or 0) <= (rule.memory or 0)
    else:
        sized = wish.kind == "template" and not (rule.cpu or rule.memory)
    return (
        sized
        and (rule.templates is None or wish.template in rule.templates)
        and wish.hours <= rule.max_hours
        and (uncontested or not rule.only_when_free)
    )


def without_what_stays(wish: Wish, own: Size) -> Wish:
    """Someone who wants more memory often types the cores that they have, or the reverse."""
    if not (wish.cpu and wish.memory):
        return wish
    cores_stay = wish.cpu * 1000 <= own.cpu or wish.cpu * 1000 == own.cpu_limit
    memory_stays = wish.memory <= own.memory or wish.memory == own.memory_limit
    if cores_stay == memory_stays:
        return wish
    return replace(wish, cpu=None) if cores_stay else replace(wish, memory=None)
