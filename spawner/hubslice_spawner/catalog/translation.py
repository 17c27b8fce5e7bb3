"""A catalog in other names, so that it can be tried on the records as they are."""

from collections.abc import Mapping
from typing import Any

from hubslice_config import Catalog
from hubslice_config.quotas import Quota

from ..policy.names import SECTIONS, Renaming, Section


def unused_name(name: str, *taken: Mapping[str, object]) -> str:
    return unused_name(f"{name}'", *taken) if any(name in each for each in taken) else name


def renamed(catalog: Catalog, renaming: Renaming) -> Catalog:
    """The same catalog in other names. An entry whose name another takes makes way."""
    names: dict[Section, dict[str, str]] = {}
    for section in SECTIONS:
        own, entries = renaming.changes.get(section, {}), getattr(catalog, section)
        names[section] = {old: new for old, new in own.items() if old in entries}
        in_the_way = entries.keys() & names[section].values() - own.keys()
        names[section] |= {name: unused_name(f"{name} (other)", entries) for name in in_the_way}
    if not any(names.values()):
        return catalog
    name = Renaming(names).name

    def quota(entry: Quota, **more: Any) -> Any:
        by_pool = {name("pools", pool): limit for pool, limit in entry.gpus_by_pool.items()}
        stated: dict[str, Any] = {key: getattr(entry, key) for key in entry.model_fields_set}
        # Not a copy, which would keep what the original has cached.
        return entry.model_construct(None, **stated | more | {"gpus_by_pool": by_pool})

    def changed(entry: Any, key: str, value: object) -> Any:
        return entry.model_copy(update={key: value}) if getattr(entry, key) != value else entry

    quotas = catalog.quotas
    sections: dict[Section, dict[str, Any]] = {
        "pools": catalog.pools,
        "templates": {
            n: changed(t, "pool", name("pools", t.pool)) for n, t in catalog.templates.items()
        },
        "teams": {n: quota(team, group=team.group or n) for n, team in catalog.teams.items()},
        "approvals": {
            n: changed(
                it, "templates", it.templates and [name("templates", t) for t in it.templates]
            )
            for n, it in catalog.approvals.items()
        },
    }
    update: dict[str, Any] = {
        section: {name(section, old): entry for old, entry in entries.items()}
        for section, entries in sections.items()
    }
    update["quotas"] = quotas.model_copy(
        update={
            "default": quota(quotas.default),
            "groups": {group: quota(entry) for group, entry in quotas.groups.items()},
            "users": {user: quota(entry) for user, entry in quotas.users.items()},
        }
    )
    return catalog.model_copy(update=update)
