"""The answer of the quota route. The hub words each limit."""

from hubslice.display import quantities
from hubslice.display.meters import Group, Meter
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer

POLL_SECONDS = {"connected": 5, "away": 5, "absent": 60}


def describe_quota(answer: Answer) -> dict[str, object]:
    return {
        "hub": answer.hub,
        "age": answer.age,
        "limits": answer.field("limits") or [],
        "groups": [_group(group) for group in answer.field("groups") or ()],
        "note": away_note(answer.age) if answer.hub == "away" else None,
        "poll_seconds": POLL_SECONDS[answer.hub],
    }


def away_note(age: float | None) -> str:
    if age is None:
        return "The hub is not answering, so your quota cannot be shown."
    return f"The hub is not answering. This quota is from {quantities.duration(age)} ago."


def _group(group: Json) -> Group:
    return Group(group["title"], group["subtitle"], [_meter(meter) for meter in group["meters"]])


def _meter(meter: Json) -> Meter:
    return Meter(
        meter["name"],
        meter["text"],
        fraction=None if meter["percent"] is None else meter["percent"] / 100,
        warning=meter["warning"],
        caption=meter.get("set_by"),  # an older hub does not say
        parts=meter["parts"],
    )
