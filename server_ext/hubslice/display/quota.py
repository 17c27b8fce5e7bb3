"""The answer of the quota route. Scopes and resources that are not known here are drawn too."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from hubslice.display import quantities
from hubslice.display.meters import Group, Meter, gauge_meter
from hubslice.hub.account import Answer
from hubslice.hub.client import Json
from hubslice.usage.figures import Gauge

RESOURCES: dict[str, tuple[str, Callable[[float], str]]] = {
    "cpu": ("CPU", quantities.cores),
    "memory": ("Memory", quantities.size),
    "gpus": ("GPUs", quantities.cards),
    "gpu_hours": ("GPU time", quantities.hours),
}
POLL_SECONDS = {"connected": 5, "away": 5, "absent": 60}


def describe_quota(answer: Answer) -> dict[str, object]:
    limits = (answer.body or {}).get("limits", [])
    by_scope = defaultdict(list)
    for limit in limits:
        by_scope[limit["scope"]].append(_meter(limit))
    return {
        "hub": answer.hub,
        "age": answer.age,
        "limits": limits,
        "groups": [_group(scope, meters) for scope, meters in by_scope.items()],
        "note": _away_note(answer.age) if answer.hub == "away" else None,
        "poll_seconds": POLL_SECONDS[answer.hub],
    }


def _group(scope: str, meters: list[Meter]) -> Group:
    if scope == "user":
        return Group("Your quota", "Reserved by your servers", meters)
    kind, _, name = scope.partition(":")
    return Group(f"{kind.capitalize()} {name}".strip(), "Shared quota", meters)


def _meter(limit: Json) -> Meter:
    label, spell = RESOURCES.get(limit["resource"], (limit["resource"], quantities.number))
    used, most = limit["used"], limit["limit"]
    meter = gauge_meter(label, Gauge(used, most), spell)
    over = used is not None and most is not None and used > most
    return replace(meter, warning="Over quota" if over else None)


def _away_note(age: float | None) -> str:
    if age is None:
        return "The hub is not answering, so your quota cannot be shown."
    return f"The hub is not answering. This quota is from {quantities.duration(age)} ago."
