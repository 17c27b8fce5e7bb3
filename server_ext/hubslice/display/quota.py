"""The answer of the quota route. Scopes and resources that are not known here are drawn too."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from hubslice.display import quantities
from hubslice.display.meters import Group, Meter, Spelling, gauge_meter
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer
from hubslice.measure.figures import Gauge

# A name such as `slices.1g.10gb` has a subject after its first dot, which fills the braces.
RESOURCES: dict[str, tuple[str, Spelling]] = {
    "cpu": ("CPU", quantities.cores),
    "memory": ("Memory", quantities.size),
    "gpus": ("GPUs", quantities.cards),
    "servers": ("Servers", quantities.number),
    "gpus_by_pool": ("GPUs in {}", quantities.cards),
    "slices": ("{} slices", quantities.number),
}
BUDGETS = {
    "gpu_hours": ("GPU time", "GPU-hours"),
    "cpu_hours": ("CPU time", "core-hours"),
    "cost": ("Spending", ""),
}
POLL_SECONDS = {"connected": 5, "away": 5, "absent": 60}


def describe_quota(answer: Answer) -> dict[str, object]:
    limits = answer.field("limits") or []
    return {
        "hub": answer.hub,
        "age": answer.age,
        "limits": limits,
        "groups": quota_groups(limits),
        "note": away_note(answer.age) if answer.hub == "away" else None,
        "poll_seconds": POLL_SECONDS[answer.hub],
    }


def quota_groups(limits: Iterable[Json]) -> list[Group]:
    by_scope = defaultdict(list)
    for limit in limits:
        meter = _budget(limit) if limit["resource"] in BUDGETS else _reservation(limit)
        by_scope[limit["scope"]].append(meter)
    return [_group(scope, meters) for scope, meters in by_scope.items()]


def away_note(age: float | None) -> str:
    if age is None:
        return "The hub is not answering, so your quota cannot be shown."
    return f"The hub is not answering. This quota is from {quantities.duration(age)} ago."


def _group(scope: str, meters: list[Meter]) -> Group:
    if scope == "user":
        return Group("Your quota", "Reserved by your servers", meters)
    kind, _, name = scope.partition(":")
    return Group(f"{kind.capitalize()} {name}".strip(), "Shared quota", meters)


def _reservation(limit: Json) -> Meter:
    kind, _, subject = limit["resource"].partition(".")
    label, spell = RESOURCES.get(kind, (None, quantities.number))
    used, most = limit["used"], limit["limit"]
    title = label.format(subject) if label else limit["resource"]
    over = used is not None and most is not None and used > most
    return replace(
        gauge_meter(title, Gauge(used, most), spell), warning="Over quota" if over else None
    )


def _budget(limit: Json) -> Meter:
    """Reads as "61" "of 100 GPU-hours left, resets Monday". Like any bar, its own fills up."""
    label, unit = BUDGETS[limit["resource"]]
    unit = limit.get("currency") or unit
    spell = quantities.number if limit["resource"] != "cost" else quantities.money
    used, most = limit["used"], limit["limit"]
    meter = gauge_meter(label, Gauge(used, most), spell)
    if used is None:
        return meter
    if most is None:
        return replace(meter, detail=f"{unit} used, no limit".strip())
    left = max(0, most - used)
    total = f"{spell(most)} {unit}".strip()
    return replace(
        meter,
        value=spell(left),
        fraction=meter.fraction if most else 1,
        detail=f"of {total} left{_period_end(limit)}",
        warning="Used up" if used >= most else "Running low" if used >= 0.9 * most else None,
    )


def _period_end(limit: Json) -> str:
    """In the hub's time zone, where the period is defined."""
    if not limit.get("resets"):
        return ""
    end = datetime.fromisoformat(limit["resets"])
    date = f"{end.day} {end:%B}"
    when = {"day": "resets tomorrow", "week": f"resets {end:%A}", "term": f"ends {date}"}
    return ", " + when.get(limit["per"], f"resets {date}")
