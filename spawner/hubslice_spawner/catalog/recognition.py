"""Which entry of a new catalog is which of the former ones, whatever it is called now."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog

from ..policy.names import SECTIONS, Entry, Names, Renaming, Section
from .currencies import follow_currency
from .translation import unused_name

_FORMER_KEPT = 50
_NOT_THE_BODY = ("formerly", "default", "display_name", "pool", "templates")
"""The last two are others' names, which may change too."""


class Recognised(NamedTuple):
    names: Names
    """As they are once the renaming is added."""
    renaming: Renaming


def recognise(names: Names, catalog: Catalog) -> Recognised:
    entries: dict[Section, dict[str, Entry]] = {}
    changes: dict[Section, dict[str, str]] = {}
    joined: dict[Section, dict[str, str]] = {}
    for section in SECTIONS:
        known, own = names.entries.get(section, {}), getattr(catalog, section)
        found = {
            name: Entry(
                _trait(catalog, section, name), claimed=frozenset(getattr(it, "formerly", ()))
            )
            for name, it in own.items()
        }
        heirs = _match(known, found, section in ("pools", "teams"))
        joins = _joins(known, found, heirs)
        entries[section], moved = _carry_over(known, found, heirs | joins)
        changes |= {section: moved} if moved else {}
        joined |= {section: joins} if joins else {}
    priced, exchange = follow_currency(replace(names, entries=entries), catalog)
    return Recognised(priced, Renaming(changes, exchange=exchange, joined=joined))


def _match(
    known: Mapping[str, Entry],
    entries: Mapping[str, Entry],
    trait_outranks_name: bool,
) -> dict[str, str]:
    """By known name, what it is called in the new catalog."""
    traits = {name: entry.trait for name, entry in entries.items()}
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

    def is_named(old: str, new: str) -> bool:
        """By a `formerly` that is not left over from another's renaming."""
        others = (it for name, it in known.items() if name != old)
        is_new = new not in known and old in entries[new].claimed
        return is_new and not any(old in it.claimed for it in others)

    settle({name: name for name in traits if name in known and is_alike(name, name)})
    # A rollback. One whose present name stays has rather got a namesake.
    back = pairs(lambda old, new: (new, traits[new]) in known[old].former)
    settle({old: new for old, new in back.items() if old not in traits or old in back.values()})
    settle(pairs(is_named))
    # A template that is resized may come to be like another was, so only a swap outranks a name.
    settle(pairs(is_alike) if trait_outranks_name else _cycles(pairs(is_alike)))
    settle(pairs(lambda old, new: old == new and not known[old].is_dormant))
    settle(pairs(is_alike))
    settle(pairs(lambda old, new: old == new))
    settle(pairs(lambda old, new: new in dict(known[old].former)))
    return heirs


def _joins(
    known: Mapping[str, Entry], entries: Mapping[str, Entry], heirs: Mapping[str, str]
) -> dict[str, str]:
    """Those that a `formerly` names only afterwards, or beside another."""
    spent = {name for entry in known.values() for name in entry.claimed}
    unmatched = known.keys() - heirs.keys() - entries.keys() - spent
    return {old: new for new, it in entries.items() for old in sorted(it.claimed & unmatched)}


def _cycles(pairs: dict[str, str]) -> dict[str, str]:
    """Those that only trade their names among themselves."""
    names = pairs.keys() & pairs.values()
    kept = {old: new for old, new in pairs.items() if old in names and new in names}
    return kept if kept == pairs else _cycles(kept)


def _carry_over(
    known: Mapping[str, Entry], found: Mapping[str, Entry], heirs: Mapping[str, str]
) -> tuple[dict[str, Entry], dict[str, str]]:
    """The entries under their new names, and the names that change."""
    entries = dict(found)
    moved: dict[str, str] = {}
    for old, entry in known.items():
        # One that has gone makes way where another takes its name.
        new = heirs.get(old) or (
            unused_name(f"{old} (former)", known, entries) if old in found else old
        )
        left = ((old, entry.trait),) if new != old else ()
        heir = entries.get(new) or replace(entry, is_dormant=True, former=())
        former = tuple(dict.fromkeys((*heir.former, *entry.former, *left)))
        entries[new] = replace(
            heir, former=former[-_FORMER_KEPT:], claimed=heir.claimed | entry.claimed
        )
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
