"""What the upgrade forms offer. The preview judges each, so little is ruled out here."""

from collections.abc import Iterator, Mapping
from typing import Any

from hubslice_config.quantities import GIB

from ..hub.people import person_of
from ..kinds.notebook.offers import offers_for
from ..parts import Parts
from ..policy.decision import State
from ..policy.hours import when
from ..policy.people import Person, teams_of
from ..policy.quota import Limit
from ..policy.sizes import Size
from ..policy.words import budget_name, describe_size, name_of
from ..store.workloads import Run
from .answers.choices import Amount, Choice
from .answers.common import Moment, TextParts
from .forms import LARGEST
from .picker import Judged, judge
from .sizes import size_label
from .status import run_of

_THIS_SERVER = "This server"


async def upgrade_choices(
    parts: Parts,
    spawner: Any,
    team: str | None,
    chosen: Mapping[str, Mapping[str, str]] = {},
) -> list[Choice]:
    """`chosen` is the template that a link names, with its options."""
    person = person_of(spawner.user)
    _, judged = await judge(parts, spawner, await offers_for(spawner, chosen), team)
    teams = teams_of(parts.catalog, person)
    quota = parts.quotas.status(await parts.quotas.payers(person, teams))
    run = run_of(parts, spawner) if spawner.active else None
    present = run.stamp.template if run else None
    choices = list(_for_this_server(parts, person, run, judged)) if run else []

    def is_worth_asking_for(entry: Judged) -> bool:
        state = entry.decision.state
        if entry.offer.candidate.name == present:
            wants_more = bool(chosen.get(present)) or state is State.ON_REQUEST
            return wants_more and not (run and run.grant_id)
        if state is State.OVER_QUOTA and entry.offer.candidate.name in chosen and teams[1:]:
            return True  # another of their teams may have room for it
        # A closed one stays on offer: an approval takes time, and may be wanted for the morning.
        return spawner.active or entry.decision.requestable or state is State.CLOSED

    group = "Another template, by a restart" if spawner.active else "A template"
    templates = sorted(filter(is_worth_asking_for, judged), key=_order)
    choices += [_template(parts, entry, group) for entry in templates]
    return choices + [_budget(it) for it in quota.limits if _can_be_raised(it, quota.now)]


def _for_this_server(
    parts: Parts, owner: Person, run: Run, judged: list[Judged]
) -> Iterator[Choice]:
    """More of it, and more time with whatever it has only for some hours."""
    if (server := parts.pods.going_on(run.id)) is None:
        return
    has, own = server.actual_size, parts.grants.own_size(run, server, owner, parts.clock())
    yield _larger(Size(has.cpu_limit or has.cpu, has.memory_limit or has.memory))
    if any((granted := has.beyond(own)).values()):
        yield _longer(
            Size(has.cpu if granted["cpu"] else 0, has.memory if granted["memory"] else 0)
        )
    for offer, size, _ in judged if run.grant_id else ():
        if (name := offer.candidate.name) == run.stamp.template:
            label, hint = f"More time on {offer.title}", size_label(size).summary
            yield Choice(name, "hours", _THIS_SERVER, label, hint, (hint,), {"template": name}, [])


def _larger(size: Size) -> Choice:
    hint = f"It has {describe_size(size)}. " if size.cpu or size.memory else ""
    hint += "Give the new total, and leave empty what is to stay."
    doubled = round(2 * size.memory / GIB, 2) or None
    amounts = [
        Amount("cpu", "Cores", LARGEST["cpu"]),
        Amount("memory", "Memory (GiB)", LARGEST["memory"] / GIB, doubled, GIB),
    ]
    return Choice(":size", "size", _THIS_SERVER, "More memory or cores", hint, (hint,), {}, amounts)


def _longer(granted: Size) -> Choice:
    sizes = {"cpu": granted.cpu / 1000, "memory": granted.memory}
    fields: dict[str, str | float] = {name: size for name, size in sizes.items() if size}
    label, hint = "More time at this size", describe_size(granted)
    return Choice(":hours", "hours", _THIS_SERVER, label, hint, (hint,), fields, [])


def _order(entry: Judged) -> tuple[bool, ...]:
    """A form opens on the first, which had better be one that can start now."""
    state = entry.decision.state
    return state is State.CLOSED, state is not State.ON_REQUEST, not entry.decision.requestable


def _template(parts: Parts, entry: Judged, group: str) -> Choice:
    offer, size, decision = entry
    name, label, hint = offer.candidate.name, offer.title, size_label(size).summary
    hint_parts: TextParts = (hint,)
    if decision.state is State.CLOSED:
        label, hint = f"{label} (closed now)", f"{hint}. " if hint else ""
        if opens_at := parts.admission.assess(offer.candidate)[0].opening.opens_at:
            hint += "It is closed until "
            hint_parts = (hint, Moment(parts.catalog.local_time(opens_at).isoformat()), ".")
            hint += f"{when(opens_at, parts.clock(), parts.catalog.time_zone, bare=True)}."
        else:
            hint += decision.reason
            hint_parts = (hint,)
    return Choice(name, "template", group, label, hint, hint_parts, {"template": name}, [])


def _can_be_raised(limit: Limit, now: int) -> bool:
    budget = limit.budget
    return bool(
        budget and limit.limit is not None and budget.window.start <= now < budget.window.end
    )


def _budget(limit: Limit) -> Choice:
    assert limit.budget
    unit = limit.budget.currency or name_of(limit.resource)
    hint = f"The {unit} to add, for this {limit.budget.per} only."
    return Choice(
        key=f":{limit.resource}:{limit.scope}",
        kind="budget",
        group="More budget",
        label=f"More of {budget_name(limit)}",
        hint=hint,
        hint_parts=(hint,),
        fields={"budget": limit.resource, "scope": limit.scope},
        amounts=[Amount("amount", "Amount", LARGEST["amount"])],
    )
