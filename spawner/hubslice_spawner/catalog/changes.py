"""How two catalogs differ, and whether one looks like a file that was cut short."""

import re
from fractions import Fraction

from hubslice_config import Catalog, Template
from hubslice_config.periods import Period, Term
from hubslice_config.quotas import Allowance, Quota, Team


def changed_entries(former: Catalog, new: Catalog) -> list[str]:
    """Such as `templates.small` and `currency`."""
    before, after = _entries(former), _entries(new)
    return [name for name in before | after if before.get(name) != after.get(name)]


def dropped_limits(former: Catalog, new: Catalog) -> list[str]:
    """Those that are left out now. One that says `unlimited` is not."""
    kept = _limits(new)
    return [name for name, binds in _limits(former).items() if binds and name not in kept]


def changed_budgets(former: Catalog, new: Catalog) -> list[str]:
    """Those with another period, or that no longer stop servers."""

    def period(per: Period) -> str:
        return f"{per.start} to {per.end}" if isinstance(per, Term) else f"a {per}"

    found, after = [], _allowances(new)
    for name, was in _allowances(former).items():
        if was.per and (now := after.get(name)) and now.per:
            if was.per != now.per:
                found.append(f"{name}: for {period(now.per)}, in place of {period(was.per)}")
            if was.stops and not now.stops:
                found.append(f"{name}: servers run on when it is spent")
    return found


def changed_rates(former: Catalog, new: Catalog) -> list[tuple[str, Fraction, Fraction]]:
    """Each key with its old and new rate. A hub's own profiles pay these too."""

    def rates(catalog: Catalog) -> dict[str, Fraction]:
        usual = catalog.rates.stated()
        found = {f"rates.{unit}": rate for unit, rate in usual.items()}
        for name in (it for it in former.pools if it in new.pools):
            units = former.pools[name].rates.stated() | new.pools[name].rates.stated()
            own = usual | catalog.pools[name].rates.stated()
            found |= {f"pools.{name}.rates.{it}": own.get(it, Fraction(0)) for it in units}
        return found

    before, after = rates(former), rates(new)
    pairs = ((key, before.get(key, 0), after.get(key, 0)) for key in before | after)
    return [(key, Fraction(old), Fraction(rate)) for key, old, rate in pairs if old != rate]


def opened_templates(former: Catalog, new: Catalog) -> list[str]:
    """Those that someone could start without a grant who cannot now."""

    def opens(was: Template, now: Template) -> bool:
        if was.groups is not None:
            known = {group.casefold() for group in was.groups}
            if now.groups is None or any(group.casefold() not in known for group in now.groups):
                return not now.on_request
        return was.on_request and not now.on_request

    kept = [name for name in former.templates if name in new.templates]
    return [name for name in kept if opens(former.templates[name], new.templates[name])]


def doubt_about(former: Catalog, new: Catalog) -> str:
    """Most beginnings of a catalog are sound catalogs too, so soundness proves too little."""
    dropped, left = dropped_limits(former, new), _limits(new)
    if (former.pools or former.templates or dropped) and not (new.pools or new.templates or left):
        return "it has no pool, template or limit"
    if former.teams and not new.teams:
        return "it would remove every team"
    for section, what in {"quotas.": "quota", "teams.": "team's limit"}.items():
        loses, keeps = (any(name.startswith(section) for name in each) for each in (dropped, left))
        if loses and not keeps:
            return f"it would lift every {what}"
    return ""


def breaks_off(former: str, new: str) -> bool:
    """Whether a text ends in the middle of one of the former's lines, as `cpu: 1` of `cpu: 16`."""
    ending = new.split("\n")[-2:]
    if not (former.endswith("\n") and ending[-1].strip()):
        return False
    return bool(re.search(re.escape("\n".join(ending)) + r" *[^\s#]", former))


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
    return {name: allowance.amount is not None for name, allowance in _allowances(catalog).items()}


def _allowances(catalog: Catalog) -> dict[str, Allowance]:
    """A team takes nothing from the default."""
    return {
        f"{name}.{resource}": allowance
        for name, entry in _entries(catalog).items()
        if isinstance(entry, Quota)
        for resource, allowance in entry.allowances(
            None if isinstance(entry, Team) else catalog.quotas.default
        ).items()
    }
