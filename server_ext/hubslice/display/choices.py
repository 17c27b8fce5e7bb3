"""What the upgrade form offers. The hub's preview judges each, so little is ruled out here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hubslice.display import quantities
from hubslice.display.quota import BUDGETS
from hubslice.hub.client import Json

Kind = Literal["size", "hours", "template", "budget"]

GIB = 2**30
THIS_SERVER = "This server"


@dataclass(frozen=True)
class Amount:
    """A number to type. Times `scale`, it becomes the request's field `name`."""

    name: str
    label: str
    suggested: float | None = None
    scale: int = 1


@dataclass(frozen=True)
class Choice:
    """A request made of `fields`, and of whichever `amounts` are filled in."""

    key: str
    kind: Kind
    group: str
    label: str
    hint: str
    fields: Json = field(default_factory=dict)
    amounts: Sequence[Amount] = ()


def describe_choices(
    run: Json | None, templates: Sequence[Json], limits: Sequence[Json], requests: Sequence[Json]
) -> list[Choice]:
    present = next((each for each in templates if run and each["name"] == run["template"]), None)
    others = (each for each in templates if each is not present)
    return [
        *([_size(run)] if run else []),
        *(_more_hours(run, present, requests) if run and present else []),
        *map(_template, sorted(others, key=_order)),
        *(_budget(it) for it in limits if it["resource"] in BUDGETS and it["limit"] is not None),
    ]


def _size(run: Json) -> Choice:
    cpu, memory = (run[name]["limit"] or run[name]["guarantee"] for name in ("cpu", "memory"))
    now = _spelt(cpu, memory)
    hint = f"It has {now}. " if now else ""
    hint += "Give the new total, and leave empty what is to stay."
    amounts = [
        Amount("cpu", "Cores"),
        Amount("memory", "Memory (GiB)", memory and round(2 * memory / GIB, 2), GIB),
    ]
    return Choice(":size", "size", THIS_SERVER, "More memory or cores", hint, amounts=amounts)


def _more_hours(run: Json, template: Json, requests: Sequence[Json]) -> Iterator[Choice]:
    """Of whatever the server has only by a grant, whose end is a forced stop."""
    if not run["stop"]:
        return
    sizes = {name: run[name]["guarantee"] or 0 for name in ("cpu", "memory")}
    grown = {name: size for name, size in sizes.items() if size > (template[name] or 0)}
    if run["stop"]["shrinks"] and grown:
        hint = _spelt(grown.get("cpu"), grown.get("memory"))
        yield Choice(":hours", "hours", THIS_SERVER, "More time at this size", hint, grown)
    name = template["name"]
    granted = (it for it in requests if it["status"] == "approved" and it["expires"])
    if template["requestable"] or any(
        (it["kind"], it["template"]) == ("template", name) for it in granted
    ):
        label = f"More time on {template['display_name']}"
        yield Choice(name, "hours", THIS_SERVER, label, template["summary"], {"template": name})


def _order(template: Json) -> tuple[bool, ...]:
    """The form opens on the first, which had better be one that can start now."""
    state = template["state"]
    return state == "closed", state != "on_request", not template["requestable"]


def _template(template: Json) -> Choice:
    name, label, hint = template["name"], template["display_name"], template["summary"]
    if template["state"] == "closed":
        # It stays on offer: an approval takes time, and may be wanted for the morning.
        label, hint = f"{label} (closed now)", f"{hint}. {template['reason']}"
    group = "Another template, by a restart"
    return Choice(name, "template", group, label, hint, {"template": name})


def _budget(limit: Json) -> Choice:
    resource, scope = limit["resource"], limit["scope"]
    name, unit = BUDGETS[resource]
    whose = "" if scope == "user" else f" of {scope.replace(':', ' ', 1)}"
    hint = f"The {limit.get('currency') or unit or 'sum'} to add, for this {limit['per']} only."
    fields, amounts = {"budget": resource, "scope": scope}, [Amount("amount", "Amount")]
    key = f":{resource}:{scope}"
    return Choice(key, "budget", "More budget", name + whose, hint, fields, amounts)


def _spelt(cpu: float | None, memory: float | None) -> str:
    parts = [quantities.cores(cpu) if cpu else "", quantities.size(memory) if memory else ""]
    return " and ".join(filter(None, parts))
