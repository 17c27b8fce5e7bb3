"""Calls to HubSlice's API in the hub, made with the server's token."""

import json
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import quote, urlencode

from tornado.httpclient import HTTPClientError, HTTPResponse
from tornado.simple_httpclient import SimpleAsyncHTTPClient

TIMEOUT_SECONDS = 10
AWAY = "The hub is not answering. Try again in a moment."
NO_HUB = "This server was not started by a hub."
NO_HUBSLICE = "This hub does not run HubSlice, or runs an older version than this server does."

Json = dict[str, Any]


class HubError(Exception):
    """The hub refused a call or did not answer it. The message is fit to show."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


@dataclass(frozen=True)
class HubClient:
    """The routes of one user: the server's owner."""

    api_url: str
    owner: str
    server: str
    host: str
    token: str = field(repr=False)
    tls: ssl.SSLContext | None = None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        """The hub that started this server, if one did."""
        api_url, owner, token = (
            environment.get(f"JUPYTERHUB_{name}") for name in ("API_URL", "USER", "API_TOKEN")
        )
        if not (api_url and owner and token):
            return None
        host = environment.get("JUPYTERHUB_HOST", "")
        server = environment.get("JUPYTERHUB_SERVER_NAME", "")
        return cls(api_url.rstrip("/"), owner, server, host, token, _internal_tls(environment))

    def page_url(self, path: str | None) -> str | None:
        """A page of the hub, which has a host of its own where servers have subdomains."""
        return path and self.host + path

    async def call(self, route: str, body: Json | None = None) -> Json:
        """GET one of the owner's routes, or POST to it if there is a body."""
        user, query = quote(self.owner, safe=""), urlencode({"server": self.server})
        try:
            # A client of our own: the shared one may be busy with logins, or set up for a proxy.
            with closing(SimpleAsyncHTTPClient(force_instance=True)) as client:
                response = await client.fetch(
                    f"{self.api_url}/hubslice/users/{user}/{route}?{query}",
                    method="GET" if body is None else "POST",
                    body=None if body is None else json.dumps(body),
                    headers={
                        "Authorization": f"token {self.token}",
                        "Content-Type": "application/json",
                    },
                    ssl_options=self.tls,
                    request_timeout=TIMEOUT_SECONDS,
                    follow_redirects=False,
                    raise_error=False,
                )
        except (OSError, HTTPClientError) as error:
            raise HubError(HTTPStatus.SERVICE_UNAVAILABLE, AWAY) from error
        return _read(response)


def _read(response: HTTPResponse) -> Json:
    try:
        answer = json.loads(response.body)
    except ValueError:
        answer = None
    # The hub's API always answers in JSON. Anything else is from something standing in its way.
    if not isinstance(answer, dict):
        raise HubError(HTTPStatus.BAD_GATEWAY, AWAY)
    if response.code >= HTTPStatus.BAD_REQUEST:
        message = str(answer.get("message") or response.reason)
        # HubSlice's own refusals always say more than this.
        raise HubError(response.code, NO_HUBSLICE if message == "Not Found" else message)
    return answer


def _internal_tls(environment: Mapping[str, str]) -> ssl.SSLContext | None:
    """With the hub's `internal_ssl`, each side checks the other's certificate."""
    key, certificate, authority = (
        environment.get(f"JUPYTERHUB_SSL_{name}") for name in ("KEYFILE", "CERTFILE", "CLIENT_CA")
    )
    if not (key and certificate):
        return None
    context = ssl.create_default_context(cafile=authority or None)
    context.load_cert_chain(certificate, key)
    return context
