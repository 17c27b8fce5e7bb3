"""What the picker opens on: the choices that its person made last, wherever they made them."""

import operator
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from hubslice_config.profiles import parse_chosen_memory
from hubslice_config.quantities import GIB, format_number, parse_cores

from ..hub.people import person_of
from ..parts import Parts
from ..policy.decision import Decision, State
from ..policy.payers import one_of
from ..policy.people import teams_of

_SIZE_ORDER = ("gpus", "cpu", "memory")


class Remembered(NamedTuple):
    options: dict[str, dict[str, Any]]
    """By template, where they go beyond its defaults."""
    team: str | None
    last: object
    """The template of their last start, or of their try at one."""
    was_just_refused: bool


class Entry(NamedTuple):
    name: str
    is_default: bool
    charge: Mapping[str, Any]
    decision: Decision


def remembered(parts: Parts, spawner: Any) -> Remembered:
    """A start that was just refused counts most, then a place in line, then the last start."""
    person, asked = person_of(spawner.user), getattr(spawner.handler, "asked_options", None) or {}
    place, saved = parts.waitlist.entry_of(person.account), spawner.last_options
    awaited = place.options if place else {}
    options = {
        each["profile"]: each
        for each in (saved, awaited, asked)
        if isinstance(each.get("profile"), str)
    }
    is_about_place = place and (place.name == spawner.name or place.held_until)
    named = (each.get("team") for each in (asked, awaited if is_about_place else {}, saved))
    teams = teams_of(parts.catalog, person)
    return Remembered(
        {name: each for name, each in options.items() if each.keys() - {"profile", "team"}},
        one_of(teams, *named),
        asked.get("profile") or saved.get("profile"),
        "profile" in asked,
    )


def preselect(entries: list[Entry], known: Remembered) -> str | None:
    def size(entry: Entry) -> tuple[Any, ...]:
        return tuple(entry.charge.get(name, 0) for name in _SIZE_ORDER)

    awaited = next((entry for entry in entries if entry.decision.in_line), None)

    def preference(entry: Entry) -> tuple[Any, ...]:
        decision = entry.decision
        is_last = entry.name == known.last
        is_refused_one = is_last and known.was_just_refused
        if awaited is None:
            is_last &= decision.state is not State.ON_REQUEST
            return is_refused_one, is_last, entry.is_default
        if awaited.decision.state is not State.FULL:  # it is held for them
            return is_refused_one, entry is awaited
        # Something to work on meanwhile.
        is_last &= all(map(operator.le, size(entry), size(awaited)))
        can_start = (not decision.refused, decision.state is State.AVAILABLE)
        return is_refused_one, *can_start, is_last, *(-it for it in size(entry))

    return max(entries, key=preference).name if entries else None


def as_typed(name: str, chosen: object) -> str:
    """A call may have chosen `500m` or `4Gi`, which a number field would show as nothing."""
    try:
        size = parse_cores(chosen) if name == "cpu" else Fraction(parse_chosen_memory(chosen), GIB)
    except ValueError:
        return ""
    return format_number(size, 10)


def picker_url(spawner: Any, server: str, options: Mapping[str, Any]) -> str:
    """The choices go in the fragment, since a query on /hub/spawn would start them unasked."""
    if options.get("profile") in list(spawner.hubslice.catalog.templates):
        sizes = {name: as_typed(name, options[name]) for name in {"cpu", "memory"} & {*options}}
        options = {**options, **sizes}
    names = {"profile": "template", "team": "team"}
    chosen = {names.get(name, f"opt-{name}"): value for name, value in options.items() if value}
    fragment = f"#{urlencode(chosen, quote_via=quote)}" if chosen else ""
    path = f"{spawner.user.escaped_name}/{quote(server, safe='')}".removesuffix("/")
    return f"{spawner.hub.base_url}spawn/{path}{fragment}"
