"""Which entry of a new catalog is which of the former ones, whatever it is called now."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog

from ..policy.names import SECTIONS, Entry, Names, Renaming, Section
from .translation import renamed, unused_name

_FORMER_KEPT = 50
_NOT_THE_BODY = ("formerly", "default", "display_name", "pool", "templates")
"""The last two are others' names, which may change too."""


class Recognised(NamedTuple):
    entries: dict[Section, dict[str, Entry]]
    renaming: Renaming


def recognise(names: Names, catalog: Catalog) -> Recognised:
    entries: dict[Section, dict[str, Entry]] = {}
    changes: dict[Section, dict[str, str]] = {}
    for section in SECTIONS:
        known, own = names.entries.get(section, {}), getattr(catalog, section)
        traits = {name: _trait(catalog, section, name) for name in own}
        formerly = {name: getattr(entry, "formerly", []) for name, entry in own.items()}
        heirs = _match(known, traits, formerly, section in ("pools", "teams"))
        entries[section], moved = _carry_over(known, traits, heirs)
        changes |= {section: moved} if moved else {}
    return Recognised(entries, Renaming(changes))


def _match(
    known: Mapping[str, Entry],
    traits: Mapping[str, str],
    formerly: Mapping[str, list[str]],
    trait_outranks_name: bool,
) -> dict[str, str]:
    """By known name, what it is called in the new catalog."""
    heirs: dict[str, str] = {}
    taken: set[str] = set()

    def pairs(is_same: Callable[[str, str], object]) -> dict[str, str]:
        found: dict[str, str] = {}
        left = sorted(known.keys() - heirs.keys(), key=lambda it: (known[it].is_dormant, it))
        for new in (name for name in traits if name not in taken):
            if old := next((it for it in left if it not in found and is_same(it, new)), None):
                found[old] = new
        return found

    def settle(found: Mapping[str, str]) -> None:
        heirs.update(found)
        taken.update(found.values())

    def is_alike(old: str, new: str) -> bool:
        return known[old].trait == traits[new]

    settle({name: name for name in traits if name in known and is_alike(name, name)})
    settle(pairs(lambda old, new: (new, traits[new]) in known[old].former))  # a rollback
    settle(pairs(lambda old, new: old in formerly[new] and new not in known))
    # A template that is resized may come to be like another was, so only a swap outranks a name.
    settle(pairs(is_alike) if trait_outranks_name else _cycles(pairs(is_alike)))
    settle(pairs(lambda old, new: old == new and not known[old].is_dormant))
    settle(pairs(is_alike))
    settle(pairs(lambda old, new: old == new))
    settle(pairs(lambda old, new: new in dict(known[old].former)))
    # Named only afterwards, or beside another: its records join those that the heir has.
    for new, olds in formerly.items():
        heirs |= {old: new for old in olds if old in known and old not in (*heirs, *traits)}
    return heirs


def _cycles(pairs: dict[str, str]) -> dict[str, str]:
    """Those that only trade their names among themselves."""
    names = pairs.keys() & pairs.values()
    kept = {old: new for old, new in pairs.items() if old in names and new in names}
    return kept if kept == pairs else _cycles(kept)


def _carry_over(
    known: Mapping[str, Entry], traits: Mapping[str, str], heirs: Mapping[str, str]
) -> tuple[dict[str, Entry], dict[str, str]]:
    """The entries under their new names, and the names that change."""
    entries = {name: Entry(trait) for name, trait in traits.items()}
    moved: dict[str, str] = {}
    for old, entry in known.items():
        # One that has gone makes way where another takes its name.
        new = heirs.get(old) or (
            unused_name(f"{old} (former)", known, entries) if old in traits else old
        )
        left = ((old, entry.trait),) if new != old else ()
        heir = entries.get(new) or replace(entry, is_dormant=True, former=())
        former = tuple(dict.fromkeys((*heir.former, *entry.former, *left)))
        entries[new] = replace(heir, former=former[-_FORMER_KEPT:])
        moved |= {old: new} if left else {}
    return entries, moved


def _trait(catalog: Catalog, section: Section, name: str) -> str:
    entry = getattr(catalog, section)[name]
    if section == "teams":
        trait: object = (entry.group or name).casefold()
    elif section == "pools":
        trait = sorted(entry.labels.items())
    else:  # what is left at its default stays out, so that a release can add keys
        pool = getattr(entry, "pool", None)
        trait = [*_plain(entry, leave_out=_NOT_THE_BODY), pool and _trait(catalog, "pools", pool)]
    return hashlib.sha256(repr(trait).encode()).hexdigest()[:16]


def _plain(entry: Any, leave_out: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    for key in sorted(entry.model_fields_set.difference(leave_out)):
        yield key, _comparable(getattr(entry, key))


def _comparable(value: Any) -> object:
    """Alike from one start of the hub to the next, whatever the order of its keys."""
    if hasattr(value, "model_fields_set"):
        return list(_plain(value, ()))
    if isinstance(value, dict):
        return sorted((str(key), repr(_comparable(item))) for key, item in value.items())
    if isinstance(value, list | tuple):
        return list(map(_comparable, value))
    return getattr(value, "__qualname__", None) or str(value)


def in_present_names(names: Names, catalog: Catalog) -> Catalog:
    """A catalog that is not in force, with each entry called what its records call it now."""
    changes = recognise(names, catalog).renaming.changes.items()
    undone = {it: {new: old for old, new in reversed(own.items())} for it, own in changes}
    return renamed(catalog, Renaming(undone))
