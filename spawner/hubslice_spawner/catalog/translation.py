"""A catalog in the names and the currency that the records have, to be tried on those."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from hubslice_config import Catalog
from hubslice_config.catalog import Rates
from hubslice_config.quotas import Quota

from ..policy.names import SECTIONS, Exchange, Renaming, Section


def unused_name(name: str, *taken: Mapping[str, object]) -> str:
    return unused_name(f"{name}'", *taken) if any(name in each for each in taken) else name


def as_if_not_renamed(catalog: Catalog, renaming: Renaming, currency: str | None) -> Catalog:
    """`renaming` is what the catalog would bring about, and `currency` is the one in force."""
    if not renaming:
        return catalog
    back = Renaming({section: _undone(catalog, renaming, section) for section in SECTIONS})
    name, factor = back.name, (renaming.exchange or Exchange("", Fraction(1))).factor

    def rates(entry: Rates) -> Rates:
        return entry.model_copy(update={unit: it / factor for unit, it in entry.stated().items()})

    def quota(entry: Quota, **more: Any) -> Any:
        by_pool = {name("pools", pool): limit for pool, limit in entry.gpus_by_pool.items()}
        return _with(entry, gpus_by_pool=by_pool, cost=entry.cost and entry.cost / factor, **more)

    sections: dict[Section, dict[str, Any]] = {
        "pools": {n: _with(it, rates=rates(it.rates)) for n, it in catalog.pools.items()},
        "templates": {
            n: _with(it, pool=name("pools", it.pool), rate=it.rate and it.rate / factor)
            for n, it in catalog.templates.items()
        },
        "teams": {n: quota(it, group=it.group or n) for n, it in catalog.teams.items()},
        "approvals": {
            n: _with(it, templates=it.templates and [name("templates", t) for t in it.templates])
            for n, it in catalog.approvals.items()
        },
    }
    changes: dict[str, Any] = {
        section: {name(section, new): entry for new, entry in entries.items()}
        for section, entries in sections.items()
    }
    for old, new in renaming.joined.get("teams", {}).items():  # for its servers that still run
        changes["teams"][old] = _with(sections["teams"][new], group=f"{old} (joined)")
    quotas = _with(
        catalog.quotas,
        default=quota(catalog.quotas.default),
        groups={group: quota(entry) for group, entry in catalog.quotas.groups.items()},
        users={user: quota(entry) for user, entry in catalog.quotas.users.items()},
    )
    currency = currency if renaming.exchange else catalog.currency
    translated: Catalog = _with(
        catalog, **changes, quotas=quotas, rates=rates(catalog.rates), currency=currency
    )
    return translated


def joined_teams(catalog: Catalog, renaming: Renaming) -> dict[str, list[str]]:
    """By present name, the others whose spending and servers would count as its own."""
    back = _undone(catalog, renaming, "teams")
    together: dict[str, list[str]] = {}
    for old, new in renaming.joined.get("teams", {}).items():
        together.setdefault(new, [back.get(new, new)]).append(old)
    return {one: [it for it in each if it != one] for each in together.values() for one in each}


def _undone(catalog: Catalog, renaming: Renaming, section: Section) -> dict[str, str]:
    """A new entry makes way where it takes a name that another would give up."""
    entries, joined = getattr(catalog, section), renaming.joined.get(section, {})
    moves = renaming.changes.get(section, {}).items()
    back = {new: old for old, new in moves if new in entries and old not in joined}
    in_the_way = entries.keys() & back.values() - back.keys()
    return back | {name: unused_name(f"{name} (new)", entries) for name in in_the_way}


def _with(entry: Any, **values: Any) -> Any:
    """Not a copy, which would keep what the original has cached. What is unsaid stays so."""
    changed = {key: value for key, value in values.items() if getattr(entry, key) != value}
    stated = {key: getattr(entry, key) for key in entry.model_fields_set}
    return entry.model_construct(None, **stated | changed) if changed else entry
