"""The answer of the status route: the coming stops, the hub's notices, and advice."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from hubslice.display import quantities
from hubslice.display.notices import Notice, from_hub
from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer

POLL_SECONDS = {"connected": 8, "away": 8, "absent": 60}
IN_LINE_POLL_SECONDS = 2
SOON_SECONDS = 30 * 60
EXTENSION_HOURS = 1
ASKING_FOR = {"hours": "Ask for more time", "budget": "Ask for more budget"}


def describe_status(
    answer: Answer, advice: dict[str, str] | None, own: Account | None
) -> dict[str, object]:
    """A collaborator's work ends at a stop too, but the rest is the owner's business."""
    run = answer.field("run") or {}
    can_ask = own is not None and answer.body is not None
    stops = list(_stops(run, can_ask=can_ask))
    if run and not own:
        # Whoever has this URL can read why the run ended, without a login.
        run = run | {"ending_url": None}
    return {
        "hub": answer.hub,
        "run": run or None,
        "stop": stops[0] if stops else None,
        "stops": stops,
        "notices": _notices(answer.field("notices") or (), stops, own) if own else [],
        "ending_url": own.page_url(run.get("ending_url")) if own else None,
        "advice": advice,
        "can_request": can_ask,
        "poll_seconds": IN_LINE_POLL_SECONDS
        if answer.field("in_line")
        else POLL_SECONDS[answer.hub],
    }


def _notices(sent: Iterable[Json], stops: Iterable[Json], account: Account) -> list[Notice]:
    counted_down = {stop["code"] for stop in stops}
    notices = (from_hub(notice, account) for notice in sent if "key" in notice)
    # The views would say the same twice, in a stop's countdown and in its warning.
    return [replace(notice, pinned=notice.code not in counted_down) for notice in notices]


def _stops(run: Json, *, can_ask: bool) -> Iterator[Json]:
    # Two grants end with the same code, and each needs a row of its own.
    seen: Counter[str] = Counter()
    for stop in run.get("stops", ()):
        seen[stop["code"]] += 1
        row = _stop(stop, run["extension_key"], can_ask=can_ask)
        yield {"id": f"{stop['code']}-{seen[stop['code']]}"} | row


def _stop(stop: Json, extension_key: str, *, can_ask: bool) -> Json:
    left = (datetime.fromisoformat(stop["at"]) - datetime.now(UTC)).total_seconds()
    hours = min(EXTENSION_HOURS, stop["extendable_hours"]) if can_ask else 0
    verb = "shrink" if stop["shrinks"] else "stop"
    countdown = f"{verb.capitalize()}s in {quantities.countdown(left)}"
    extend = f"Extend by {quantities.countdown(3600 * hours)}"
    upgrade = stop.get("upgrade") if can_ask else None
    return {
        "code": stop["code"],
        "text": countdown if left > 0 else f"Due to {verb}",
        # Left as a timestamp, since only the browser knows the person's time zone.
        "at": stop["at"],
        "reason": f"{stop['reason']} {stop['advice']}".strip(),
        "soon": left <= SOON_SECONDS,
        "extension": {"hours": hours, "text": extend, "key": extension_key} if hours > 0 else None,
        "upgrade": {"kind": upgrade, "text": ASKING_FOR[upgrade]}
        if upgrade in ASKING_FOR
        else None,
        "can_keep": bool(can_ask and stop["keeps_left"]),
    }
