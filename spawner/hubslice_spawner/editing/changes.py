"""How two catalogs differ, and whether one looks like a file that was cut short."""

from collections.abc import Sequence

from hubslice_config import Catalog
from hubslice_config.quotas import Quota

_NAMES_SHOWN = 8


def changed_entries(former: Catalog, new: Catalog) -> list[str]:
    """Such as `templates.small` and `currency`."""
    before, after = _entries(former), _entries(new)
    return [name for name in before | after if before.get(name) != after.get(name)]


def dropped_limits(former: Catalog, new: Catalog) -> list[str]:
    """Those that are left out now. One that says `unlimited` is not."""
    kept = _limits(new)
    return [name for name, binds in _limits(former).items() if binds and name not in kept]


def doubt_about(former: Catalog, new: Catalog) -> str:
    """Most beginnings of a catalog are sound catalogs too, so soundness proves too little."""
    dropped, left = dropped_limits(former, new), _limits(new)
    if (former.pools or former.templates or dropped) and not (new.pools or new.templates or left):
        return "it has no pool, template or limit"
    if any(map(_is_personal, dropped)) and not any(map(_is_personal, left)):
        return "it would lift every quota"
    return "it would lift every limit" if dropped and not left else ""


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _is_personal(limit: str) -> bool:
    return limit.startswith("quotas.")


def _entries(catalog: Catalog) -> dict[str, object]:
    sections = dict(catalog) | {f"quotas.{name}": part for name, part in catalog.quotas}
    del sections["quotas"]
    entries: dict[str, object] = {}
    for section, value in sections.items():
        if isinstance(value, dict):
            entries |= {f"{section}.{name}": entry for name, entry in value.items()}
        else:
            entries[section] = value
    return entries


def _limits(catalog: Catalog) -> dict[str, bool]:
    """Each resource that a quota or a team names, and whether that limits it."""
    return {
        f"{name}.{resource}": allowance.amount is not None
        for name, entry in _entries(catalog).items()
        if isinstance(entry, Quota)
        for resource, allowance in entry.allowances(catalog.quotas.default).items()
    }
