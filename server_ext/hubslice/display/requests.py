"""The answer of the requests route: each request, with its status and next step in words."""

from hubslice.display import quantities
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer

STATUS_WORDS = {"pending": "Waiting for approval"}
# A decision should show within seconds. With none due, the hub is spared.
WAITING_POLL_SECONDS = 1.5
IDLE_POLL_SECONDS = 10
SHOWN_CLOSED = 2


def describe_requests(answer: Answer, home_url: str | None) -> dict[str, object]:
    requests = (answer.body or {}).get("requests", [])
    waiting = any(request["status"] == "pending" for request in requests)
    # Whatever is waiting or in force stays in view. The rest soon gives way to newer requests.
    shown = [
        request
        for position, request in enumerate(requests)
        if request["status"] in ("pending", "approved") or position < SHOWN_CLOSED
    ]
    return {
        "hub": answer.hub,
        "requests": requests,
        "rows": [_row(request, home_url) for request in shown],
        "can_request": answer.body is not None,
        "poll_seconds": WAITING_POLL_SECONDS if waiting else IDLE_POLL_SECONDS,
    }


def _row(request: Json, home_url: str | None) -> Json:
    status = request["status"]
    name = request["display_name"] or request["template"]
    next_step = None
    if status == "approved":
        next_step = {
            "text": f"To use it, save your work, stop this server and pick {name}.",
            "link_text": "Open the hub's home page",
            "url": home_url,
        }
    return {
        "title": name,
        "status": status,
        "status_text": STATUS_WORDS.get(status, status.capitalize()),
        "detail": f"For {quantities.hours(request['hours'])}",
        # Left as a timestamp, since only the browser knows the person's time zone.
        "until": request["expires"] if status == "approved" else None,
        "message": request["message"],
        "next_step": next_step,
    }
