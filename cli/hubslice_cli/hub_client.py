"""Reads HubSlice's routes on a running hub, with the standard library alone."""

import json
import re
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

_TIMEOUT = 120
_PAGE = 1000
_HINTS = {
    403: "The token must be an admin's, with the scope admin:servers.",
    404: "Is this the hub's address, and is HubSlice installed there?",
}


class HubError(Exception):
    """In words for whoever typed the command."""


class _NoRedirects(HTTPRedirectHandler):
    """The token would follow a redirect to any host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class HubClient:
    def __init__(self, url: str, token: str | None) -> None:
        """`url` is the hub's address, or that of any page under its `/hub/`."""
        try:
            parts = urlsplit(url.strip())
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise HubError("The hub's address must look like https://hub.example.org")
        self._token = (token or "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise HubError("Set JUPYTERHUB_API_TOKEN to a token from the hub's Token page.")
        prefix = re.sub(r"/hub(?!.*/hub(/|$))(/.*)?$", "", parts.path.rstrip("/"))
        self.url = f"{parts.scheme}://{parts.netloc}{prefix}"

    def read(self, route: str, **query: object) -> bytes:
        """`route` lies under `/hub/api/hubslice`. Parameters that are None are left out."""
        given = urlencode({name: value for name, value in query.items() if value is not None})
        request = Request(
            f"{self.url}/hub/api/hubslice/{route.lstrip('/')}?{given}",
            headers={"Authorization": f"token {self._token}"},
        )
        try:
            with build_opener(_NoRedirects).open(request, timeout=_TIMEOUT) as response:
                return bytes(response.read())
        except HTTPError as error:
            with error:
                raise HubError(f"{self.url} answered {error.code}: {_why(error)}") from None
        except (OSError, HTTPException, ValueError) as error:
            raise HubError(f"Cannot reach {self.url}: {getattr(error, 'reason', error)}") from None

    def get(self, route: str, **query: object) -> Any:
        try:
            return json.loads(self.read(route, **query))
        except ValueError:
            raise HubError(f"{self.url} did not answer in JSON. {_HINTS[404]}") from None

    def ledger(self, **days: object) -> Iterator[dict[str, Any]]:
        """Every row within `since` and `before`, and then the runs under way."""
        after = 0
        while after is not None:
            page = self.get("ledger", after=after, limit=_PAGE, **days)
            yield from page["rows"]
            after = page["after"]

    def interventions(self) -> Iterator[dict[str, Any]]:
        """Newest first, fetched as they are asked for."""
        before = None
        while page := self.get("interventions", before=before, limit=_PAGE)["interventions"]:
            yield from page
            before = page[-1]["id"]


def _why(error: HTTPError) -> str:
    if moved := error.headers.get("Location"):
        return f"it sends us on to {moved.partition('?')[0]!r}. Give the hub's own address."
    try:
        message = str(json.load(error)["message"])
    except (OSError, ValueError, KeyError, TypeError):
        message = error.reason
    return f"{message.rstrip('.')}. {_HINTS.get(error.code, '')}".rstrip()
