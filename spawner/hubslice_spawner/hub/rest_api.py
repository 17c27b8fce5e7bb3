"""Stops and starts servers through the hub's REST API, so its proxy and database stay right."""

import asyncio
import json
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import aiohttp
from jupyterhub import orm
from jupyterhub.utils import make_ssl_context

from ..admission.gate import Gate
from ..cluster.workload_pod import WorkloadPod
from ..store.ledger import Run

SERVICE = "hubslice"
ROLE = {"name": SERVICE, "scopes": ["servers"], "services": [SERVICE]}
FORCED_STOP_GRACE = 30
_BUSY_TRIES = 600


def new_service() -> dict[str, Any]:
    return {"name": SERVICE, "api_token": secrets.token_hex(32), "display": False}


class HubApi:
    def __init__(self, hub: Any, token: str, gate: Gate, log: logging.Logger) -> None:
        self._hub, self._token, self._gate, self._log = hub, token, gate, log
        # Each start of the hub registers a new token.
        for former in list(orm.Service.find(hub.db, SERVICE).api_tokens):
            if not former.match(token):
                hub.db.delete(former)
        hub.db.commit()

    def spawner_of(self, server: WorkloadPod) -> Any:
        """None unless the hub has a server in this pod, running or on its way in or out."""
        owner = self._gate.people.with_account(server.stamp.account)
        spawner = self._hub.users[owner.id].spawners.get(server.name) if owner else None
        return spawner if spawner and spawner.active and spawner.pod_key == server.key else None

    async def until_serving(self) -> None:
        await asyncio.shield(self._hub._start_future)  # the hub's only sign that it listens

    async def poll_now(self, spawner: Any) -> None:
        """Have the hub find out that a server has ended. A stop could hit its successor."""
        await self.until_serving()
        await self._while_pending(spawner.user.name, spawner.name)
        if spawner.ready:
            await spawner.poll_and_notify()

    async def stop(self, run: Run) -> None:
        view = self._gate.view
        server = self._gate.server_of(run)
        if server is None or server.terminating:
            return
        spawner = self.spawner_of(server)
        try:
            if spawner and spawner.pending:
                return  # a stop is under way, or a start that is not to be cancelled
            if spawner:
                await self._delete(spawner.user.name, run.server)
            elif server.stamped:  # ours beyond doubt, though the hub has lost track of it
                await view.requests.delete(
                    run.pod_key, server.uid, max(run.stamp.grace, FORCED_STOP_GRACE)
                )
        except Exception as error:
            self._log.warning(
                "HubSlice could not stop %s, and will try again: %s", run.pod_key, error
            )

    async def stop_and_wait(self, user: str, server: str) -> None:
        await self._delete(user, server)
        await self._while_pending(user, server)

    async def settle(self, user: str, server: str, old_run: str) -> None:
        """After a crash of the hub, which may still take a dying pod for the server."""
        await self._while_pending(user, server)
        spawner = self._hub.users[user].spawners.get(server)
        pod = self._gate.view.servers.get(spawner.pod_key) if spawner else None
        if spawner and spawner.active and (pod is None or pod.stamp.run == old_run):
            await self.stop_and_wait(user, server)

    async def start(self, user: str, server: str, options: dict[str, Any]) -> str:
        """Returns why it failed, or nothing once the server is ready."""
        for _ in range(_BUSY_TRIES):
            try:
                async with self._call("POST", user, server, json=options) as response:
                    status, answer = response.status, await response.text()
            except aiohttp.ClientError:
                status = HTTPStatus.TOO_MANY_REQUESTS
            if status != HTTPStatus.TOO_MANY_REQUESTS:
                break
            await asyncio.sleep(1)
        else:
            return "The hub is too busy to start it."
        refusal = json.loads(answer)["message"] if 400 <= status < 500 else ""
        if status < 400:
            async with self._call("GET", user, server, "/progress") as response:
                async for line in response.content:
                    if line.startswith(b"data:"):
                        refusal = json.loads(line[5:])["message"].removeprefix("Spawn failed: ")
        await self._while_pending(user, server)
        spawner = self._hub.users[user].spawners.get(server)
        return "" if spawner and spawner.ready else refusal or "The server did not start."

    async def _while_pending(self, user: str, server: str) -> None:
        spawners = self._hub.users[user].spawners
        while server in spawners and spawners[server].pending:  # noqa: ASYNC110 - it has no event
            await asyncio.sleep(0.1)

    async def _delete(self, user: str, server: str) -> None:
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
