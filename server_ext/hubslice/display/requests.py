"""The answer of the requests route: each request in words, and news of those that have moved."""

from datetime import datetime

from hubslice.display.notices import Level, Notice
from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.hub.remembered import Answer
from hubslice.hub.request_news import stage_of

STATUS_WORDS = {"pending": "Waiting for approval"}
# The user withdrew it themselves, and the hub warns of an expiry.
NO_NEWS = ("pending", "withdrawn", "expired")
NEWS_LEVELS: dict[str, Level] = {"approved": "success", "denied": "warning", "revoked": "warning"}
# Most of these polls end here. `Account.current_requests` decides which go on to the hub.
POLL_SECONDS = {"connected": 1, "away": 2, "absent": 60}
SHOWN_CLOSED = 2


def describe_requests(answer: Answer, account: Account | None) -> dict[str, object]:
    requests = answer.field("requests") or []
    # Whatever is waiting or in force stays in view. The rest soon gives way to newer requests.
    shown = [
        request
        for position, request in enumerate(requests)
        if request["status"] in ("pending", "approved") or position < SHOWN_CLOSED
    ]
    return {
        "hub": answer.hub,
        "requests": requests,
        "rows": [_row(request, account) for request in shown] if account else [],
        "notices": _news(requests, account) if account else [],
        "can_request": answer.body is not None,
        "poll_seconds": POLL_SECONDS[answer.hub],
    }


def status_text(status: str) -> str:
    return STATUS_WORDS.get(status, status.capitalize())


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
        "status_text": status_text(status),
        # Left as a timestamp, since only the browser knows the person's time zone.
        "until": request["expires"] if status == "approved" else None,
        "reason": request["reason"],
        "message": request["message"],
        "progress": progress if here else elsewhere,
        "can_withdraw": status == "pending",
        "restart_url": account.page_url(request["restart_url"]) if here else None,
    }


def _news(requests: list[Json], account: Account) -> list[Notice]:
    return [
        _notice(request, at)
        for request in requests
        if request["server"] == account.server and request["status"] not in NO_NEWS
        if (at := account.request_news.moved_at.get(request["id"]))
    ]


def _notice(request: Json, at: datetime) -> Notice:
    status, progress = request["status"], request["progress"]
    quoted = request["message"] and f"\u201c{request['message']}\u201d"
    said = [progress and progress["message"], quoted]
    message = " ".join(filter(None, [f"{status_text(status)}: {request['summary']}.", *said]))
    return Notice(
        f"request-{request['id']}-{request['created']}-{stage_of(request)}",
        at.isoformat(),
        NEWS_LEVELS.get(status, "info"),
        message,
        pinned=stage_of(request) == "needs_restart",
        request=request["id"],
    )
