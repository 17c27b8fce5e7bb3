"""Stops and starts servers through the hub's REST API, so its proxy and database stay right."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import aiohttp
from jupyterhub.utils import make_ssl_context

from ..policy.errors import Refused
from .application import until_serving

_BUSY_TRIES = 600


class HubRestApi:
    def __init__(self, hub: Any, token: str) -> None:
        self._hub, self._token = hub, token

    async def until_serving(self) -> None:
        await until_serving(self._hub)

    async def begin_start(self, user: str, server: str, options: dict[str, Any]) -> None:
        """Raises Refused unless the start is under way or done."""
        for _ in range(_BUSY_TRIES):
            try:
                async with self._call("POST", user, server, json=options) as response:
                    status, answer = response.status, await response.text()
            except aiohttp.ClientError:
                status = HTTPStatus.TOO_MANY_REQUESTS
            if status < 400:
                return
            if status != HTTPStatus.TOO_MANY_REQUESTS:
                raise Refused(status, json.loads(answer)["message"] if status < 500 else "")
            await asyncio.sleep(1)
        raise Refused(status, "The hub is too busy to start it.")

    async def last_progress(self, user: str, server: str) -> str:
        """The last message of a start, once that is over."""
        message = ""
        async with self._call("GET", user, server, "/progress") as response:
            async for line in response.content:
                if line.startswith(b"data:"):
                    message = json.loads(line[5:])["message"].removeprefix("Spawn failed: ")
        return message

    async def begin_stop(self, user: str, server: str) -> None:
        async with self._call("DELETE", user, server) as response:
            response.raise_for_status()

    @asynccontextmanager
    async def _call(
        self, method: str, user: str, server: str, suffix: str = "", **more: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Where the hub listens: a network policy may close the address that it gives out."""
        hub, bound = self._hub, urlsplit(self._hub.hub.bind_url)
        await self.until_serving()
        connector: aiohttp.BaseConnector
        if bound.scheme.startswith("http+unix"):
            origin, connector = "http://localhost", aiohttp.UnixConnector(unquote(bound.netloc))
        else:
            everywhere = bound.hostname in (None, "*", "0.0.0.0", "::")
            origin = f"{bound.scheme}://{f'localhost:{bound.port}' if everywhere else bound.netloc}"
            tls = make_ssl_context(hub.internal_ssl_key, hub.internal_ssl_cert, hub.internal_ssl_ca)
            connector = aiohttp.TCPConnector(ssl=tls or True)
        headers = {"Authorization": f"token {self._token}"}
        named = f"servers/{quote(server, safe='')}" if server else "server"
        url = f"{origin}{hub.hub.base_url}api/users/{quote(user, safe='')}/{named}{suffix}"
        async with (
            aiohttp.ClientSession(
                connector=connector, timeout=aiohttp.ClientTimeout(sock_read=120)
            ) as session,
            session.request(method, url, headers=headers, **more) as response,
        ):
            yield response
