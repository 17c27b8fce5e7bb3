"""`hubslice.request_upgrade()`, and following a request from Python."""

import json
import os
import time
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Literal

from pydantic import TypeAdapter

from hubslice import local_socket
from hubslice.hub.client import NO_HUB, HubClient, HubError, Json
from hubslice.hub.request_stages import UNSETTLED
from hubslice.in_kernel.reading import run_aside

WAIT_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Progress:
    """How far an approved request has come."""

    state: Literal["ready", "applying", "applied", "needs_restart"]
    message: str


@dataclass(frozen=True, repr=False)
class UpgradeRequest:
    """A request as it stood when it was read. `message` is from whoever decided it."""

    id: int
    kind: Literal["template", "size", "budget"]
    summary: str
    server: str
    reason: str
    status: Literal["pending", "approved", "denied", "withdrawn", "expired", "revoked"]
    message: str
    expires: datetime | None
    progress: Progress | None
    restart_url: str | None
    status_text: str = ""
    expires_label: str | None = None
    verdict_text: str = ""
    line_url: str | None = None

    def current(self) -> "UpgradeRequest":
        """The same request, as it stands now."""
        for request in upgrade_requests():
            if request.id == self.id:
                return request
        raise HubError(HTTPStatus.NOT_FOUND, f"The hub no longer lists request {self.id}.")

    def wait(self, timeout: float = 60) -> "UpgradeRequest":
        """The same request, once it is decided and any resize is over. Else `TimeoutError`."""
        deadline = time.monotonic() + timeout
        while True:
            now = self.current()
            if (now.progress.state if now.progress else now.status) not in UNSETTLED:
                return now
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Request {self.id} is not settled after {timeout:g} s.")
            time.sleep(WAIT_POLL_SECONDS)

    def withdraw(self) -> "UpgradeRequest":
        """Take back a request that is still waiting, and return it as withdrawn."""
        hub = _hub()
        return _typed(_call(hub, f"requests/{self.id}/withdraw", {}), hub)

    def __repr__(self) -> str:
        progress = self.progress.message if self.progress else ""
        restart = self.restart_url and f"Save your work, then restart at {self.restart_url}"
        lines = [
            f"Request {self.id}: {self.summary}",
            f"{self.status_text or self.status}. {progress}".strip(),
            self.verdict_text,
            self.message,
            f"Wait in line at {self.line_url}" if self.line_url else restart,
        ]
        return "\n  ".join(filter(None, lines))


_REQUEST = TypeAdapter(UpgradeRequest)


def request_upgrade(
    template: str | None = None,
    *,
    cpu: float | None = None,
    memory: int | str | None = None,
    budget: Literal["gpu_hours", "cpu_hours", "cost"] | None = None,
    amount: float | None = None,
    scope: str = "user",
    hours: float = 4,
    reason: str = "",
    team: str | None = None,
) -> UpgradeRequest:
    """Ask for one of: a template, a larger size for this server, or more of a budget.

    The server's recent peak usage goes with it. Asking again gives the same request.

    Args:
        template: The template's name in the catalog.
        cpu: Cores in all.
        memory: Bytes in all, or text with a unit, such as "16Gi".
        budget: The budget to add `amount` to, for its present period.
        scope: Whose budget that is: "user" or "team:NAME", as in `quota().limits`.
        hours: How long the template or the size is needed. A size that is already allowed
            has no end.
        team: The team that pays for the template. Unless given, the one that pays for this server.

    Raises:
        HubError: The hub refused the request, is not answering, or is not there.
    """
    hub = _hub()
    wanted = {"template": template, "cpu": cpu, "memory": memory}
    wanted |= {"budget": budget, "amount": amount, "scope": scope, "hours": hours}
    peak = json.loads(local_socket.ask("peak", 0) or "{}")
    fields = wanted | {"reason": reason, "server": hub.server, "peak": peak}
    fields |= {"team": team} if team else {}
    return _typed(_call(hub, "requests", fields), hub)


def upgrade_requests() -> list[UpgradeRequest]:
    """Your latest requests and all that wait, newest first."""
    hub = _hub()
    return [_typed(request, hub) for request in _call(hub, "requests")["requests"]]


def _hub() -> HubClient:
    if hub := HubClient.from_environment(os.environ):
        return hub
    raise HubError(HTTPStatus.NOT_FOUND, NO_HUB)


def _call(hub: HubClient, route: str, body: Json | None = None) -> Json:
    try:
        answer = run_aside(hub.call(route, body))
    except HubError as error:
        # Raised anew, since a traceback through threads and event loops buries the message.
        raise HubError(error.status, error.message) from None
    if body is not None:
        # The server reads the requests again, so that the views follow this one at once.
        local_socket.ask("requests", 0)
    return answer


def _typed(request: Json, hub: HubClient) -> UpgradeRequest:
    pages = {name: hub.page_url(request.get(name)) for name in ("restart_url", "line_url")}
    return _REQUEST.validate_python(request | pages)
