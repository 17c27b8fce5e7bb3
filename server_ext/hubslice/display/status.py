"""The answer of the status route: the forced stop, the hub's notices, and advice."""

from datetime import UTC, datetime

from hubslice.display import notices, quantities
from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer

POLL_SECONDS = {"connected": 8, "away": 8, "absent": 60}
IN_LINE_POLL_SECONDS = 2
SOON_SECONDS = 30 * 60
EXTENSION_HOURS = 1
SHRINK_REMARK = "Kernels keep running, unless the server cannot shrink and is stopped."


def describe_status(
    answer: Answer, advice: dict[str, str] | None, own: Account | None
) -> dict[str, object]:
    """A collaborator's work ends at the stop too, but the rest is the owner's business."""
    run = answer.field("run")
    from_hub = (answer.field("notices") or ()) if own else ()
    can_ask = own is not None and answer.body is not None
    return {
        "hub": answer.hub,
        "run": run,
        "stop": _stop(run, can_ask=can_ask) if run and run["stop"] else None,
        "notices": notices.of_hub(run, from_hub, own.hub_host if own else ""),
        "advice": advice,
        "can_request": can_ask,
        "poll_seconds": IN_LINE_POLL_SECONDS
        if answer.field("in_line")
        else POLL_SECONDS[answer.hub],
    }


def _stop(run: Json, *, can_ask: bool) -> Json:
    left = (datetime.fromisoformat(run["stop"]["at"]) - datetime.now(UTC)).total_seconds()
    hours = min(EXTENSION_HOURS, run["extendable_hours"]) if can_ask else 0
    verb, reason = "stop", run["stop"]["reason"]
    if run["stop"]["shrinks"]:
        verb, reason = "shrink", f"{reason} {SHRINK_REMARK}"
    # An older hub does not send it.
    if (keeps := run.get("keeps_left")) is not None:
        reason = f"{reason} {_how_to_keep(keeps if can_ask else 0)}"
    countdown = f"{verb.capitalize()}s in {quantities.countdown(left)}"
    return {
        "text": countdown if left > 0 else f"Due to {verb}",
        # Left as a timestamp, since only the browser knows the person's time zone.
        "at": run["stop"]["at"],
        "reason": reason,
        "soon": left <= SOON_SECONDS,
        "extension": {"hours": hours, "text": f"Extend by {quantities.countdown(3600 * hours)}"}
        if hours > 0
        else None,
        "can_keep": bool(can_ask and keeps),
    }


def _how_to_keep(keeps_left: int) -> str:
    if not keeps_left:
        return "Work in the server to keep it."
    times = "once more" if keeps_left == 1 else f"{keeps_left} more times"
    return f"Work in the server, or keep it idle {times}."
