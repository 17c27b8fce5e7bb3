"""What surrounds each page of the console: the tabs, and what admins need to know now."""

from typing import NamedTuple

from hubslice_config.quantities import some_of

from ..parts import Parts
from ..upgrades.deciders import Decider

_TABS = {
    "pools": "Pools",
    "servers": "Servers",
    "people": "People",
    "requests": "Requests",
    "grants": "Grants",
    "audit": "Audit log",
    "reports": "Reports",
    "schedule": "Schedule",
    "catalog": "Catalog",
}
_ORPHANS_NAMED = 20
_FOR_ADMINS = ("grants", "catalog")


class Frame(NamedTuple):
    tabs: dict[str, str]
    """Labels, by path."""
    alerts: list[str]
    cautions: list[str]


def frame_for(parts: Parts, decider: Decider) -> Frame:
    waiting = len(parts.deciders.inbox(decider))
    tabs = _TABS | ({"requests": f"Requests ({waiting})"} if waiting else {})
    if decider.teams is not None:
        return Frame({path: tabs[path] for path in tabs if path not in _FOR_ADMINS}, [], [])
    return Frame(tabs, list(parts.alerts.by_topic.values()), cautions(parts))


def cautions(parts: Parts) -> list[str]:
    """What an admin should know, though it may be meant and is sent to nobody."""
    found = []
    if rules := parts.view.missing_rules():
        found.append(
            "The hub's service account lacks these RBAC rules, so free counts are missing or "
            "incomplete:\n" + "\n".join(rules)
        )
    if orphans := [pod.key for pod in parts.orphan_cleaner.orphans()]:
        found.append(
            "These pods hold resources, but the hub has no server for them: "
            + some_of(orphans, _ORPHANS_NAMED)
        )
    return found


def navigation_for(parts: Parts, user: str, is_admin: bool) -> dict[str, str]:
    """By path, the labels of the pages that are this person's to see."""
    pages = {"upgrade": "Upgrade"} | ({"line": "Waitlist"} if parts.catalog.pools else {})
    if (teams := None if is_admin else parts.deciders.teams_led_by(user)) != []:
        waiting = len(parts.deciders.inbox(Decider(user, teams)))
        pages |= {"requests": f"Console ({waiting} waiting)"} if waiting else {"pools": "Console"}
    return pages
