"""What surrounds each page of the console: the tabs, and what admins need to know now."""

from typing import NamedTuple

from ..app import HubSlice
from ..upgrades.requests import Decider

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
_FOR_ADMINS = ("grants", "catalog")


class Frame(NamedTuple):
    tabs: dict[str, str]
    """Labels, by path."""
    alerts: list[str]
    missing_rules: list[str]
    strays: list[str]


def frame_for(hubslice: HubSlice, decider: Decider) -> Frame:
    gate, waiting = hubslice.open_gate, len(hubslice.desk.inbox(decider))
    assert gate
    tabs = _TABS | ({"requests": f"Requests ({waiting})"} if waiting else {})
    if decider.teams is not None:
        return Frame({path: tabs[path] for path in tabs if path not in _FOR_ADMINS}, [], [], [])
    alerts = list(hubslice.messenger.alerts.values())
    return Frame(tabs, alerts, gate.view.missing_rules(), gate.strays())
