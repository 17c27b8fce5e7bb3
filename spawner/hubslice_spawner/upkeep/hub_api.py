"""Stops a server through the hub's REST API, so that its proxy and database stay right."""

import logging
import secrets
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import aiohttp
from jupyterhub import orm
from jupyterhub.utils import make_ssl_context

from ..gate import Gate
from ..store.ledger import Run

SERVICE = "hubslice"
ROLE = {"name": SERVICE, "scopes": ["delete:servers"], "services": [SERVICE]}
FORCED_STOP_GRACE = 30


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

    async def stop(self, run: Run) -> None:
        view, owner = self._gate.view, self._gate.people.with_account(run.stamp.account)
        server = view.servers.get(run.pod_key)
        if server is None or server.stamp.run != run.stamp.run or server.terminating:
            return
        spawner = self._hub.users[owner.name].spawners.get(run.server) if owner else None
        try:
            if owner and spawner and spawner.active and spawner.pod_key == run.pod_key:
                named = f"servers/{quote(run.server, safe='')}" if run.server else "server"
                await self._delete(f"users/{quote(owner.name, safe='')}/{named}")
            elif server.stamped:  # ours beyond doubt, though the hub has lost track of it
                await view.delete_pod(
                    run.pod_key, server.uid, max(run.stamp.grace, FORCED_STOP_GRACE)
                )
        except Exception as error:
            self._log.warning(
                "HubSlice could not stop %s, and will try again: %s", run.pod_key, error
            )

    async def _delete(self, path: str) -> None:
        """Where the hub listens: a network policy may close the address that it gives out."""
        hub, bound = self._hub, urlsplit(self._hub.hub.bind_url)
        connector: aiohttp.BaseConnector
        if bound.scheme.startswith("http+unix"):
            origin, connector = "http://localhost", aiohttp.UnixConnector(unquote(bound.netloc))
        else:
            everywhere = bound.hostname in (None, "0.0.0.0", "::")
            origin = f"{bound.scheme}://{f'localhost:{bound.port}' if everywhere else bound.netloc}"
            tls = make_ssl_context(hub.internal_ssl_key, hub.internal_ssl_cert, hub.internal_ssl_ca)
            connector = aiohttp.TCPConnector(ssl=tls or True)
        headers = {"Authorization": f"token {self._token}"}
        async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
            await session.delete(f"{origin}{hub.hub.base_url}api/{path}", headers=headers)
