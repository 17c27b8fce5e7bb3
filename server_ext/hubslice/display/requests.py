"""The answer of the requests route: a row for each request, and the hub's news of them."""

from dataclasses import replace

from hubslice.display.notices import Notice, from_hub
from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer
from hubslice.hub.request_stages import stage_of

# Most of these polls end here. `Account.current_requests` decides which go on to the hub.
POLL_SECONDS = {"connected": 1, "away": 2, "absent": 60}
SHOWN_CLOSED = 2


def describe_requests(answer: Answer, account: Account | None) -> dict[str, object]:
    requests = answer.field("requests") or []
    # Whatever is waiting, in force or news stays in view. The rest gives way to newer requests.
    shown = [
        request
        for position, request in enumerate(requests)
        if not request.get("dismissed")
        if request["status"] in ("pending", "approved")
        or position < SHOWN_CLOSED
        or request.get("news")
    ]
    return {
        "hub": answer.hub,
        "requests": requests,
        "rows": [_row(request, account) for request in shown] if account else [],
        "notices": _news(requests, account) if account else [],
        "can_request": answer.body is not None,
        "poll_seconds": POLL_SECONDS[answer.hub],
    }


def _row(request: Json, account: Account) -> Json:
    status, server = request["status"], request["server"]
    # Progress speaks of "your server", and only this server's documents can be saved from here.
    here = server == account.server
    elsewhere = f"For your server {server}" if server else "For your default server"
    progress = request["progress"]["message"] if request["progress"] else None
    return {
        "id": request["id"],
        "title": request["summary"],
        "status": status,
        "status_text": request.get("status_text", status),
        "until_label": request.get("expires_label"),
        # Left as a timestamp, since only the browser knows the person's time zone.
        "until": request["expires"],
        "reason": request["reason"],
        "verdict": request.get("verdict_text", ""),
        "message": request["message"],
        "progress": progress if here else elsewhere,
        "can_withdraw": status == "pending",
        "can_dismiss": status != "pending" and "dismissed" in request,
        "line_url": account.page_url(request.get("line_url")) if here else None,
        "restart_url": account.page_url(request["restart_url"]) if here else None,
    }


def _news(requests: list[Json], account: Account) -> list[Notice]:
    return [
        replace(
            from_hub(request["news"], account),
            standing=False,
            pinned=stage_of(request) == "needs_restart",
            request=request["id"],
        )
        for request in requests
        if request["server"] == account.server and request.get("news")
    ]
