"""Sees to it that neither outlasts the other: the hub's server, and its pod."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ..cluster.servers import Server
from ..gate import Gate
from .hub_api import HubApi
from .messenger import Messenger

_SWEEP_SECONDS = 3

BringBack = Callable[[Server, str, dict[str, Any]], Awaitable[None]]


class Undertaker:
    def __init__(
        self, gate: Gate, messenger: Messenger, hub: HubApi, bring_back: BringBack
    ) -> None:
        self._gate, self._messenger, self._hub = gate, messenger, hub
        self._bring_back = bring_back
        gate.view.on_end = self._on_end

    async def rest(self) -> None:
        await asyncio.sleep(_SWEEP_SECONDS)

    async def reconcile(self) -> None:
        """Delete each pod that this hub started and has no server for. Others are only reported."""
        gate, view = self._gate, self._gate.view
        await self._hub.until_serving()
        for key in gate.strays() if view.knows_holdings and view.servers else ():
            server = view.servers.get(key)
            run = server and gate.ledger.runs.get(server.stamp.run)
            # While the last one was deleted, its owner may have started this one.
            if server and run and not run.adopted and not self._hub.spawner_of(server):
                gate.log.warning("HubSlice deletes pod %s: the hub has no server for it", key)
                gate.note_stop(run.stamp.run)
                await self._hub.stop(run)

    def _on_end(self, server: Server) -> None:
        gate, spawner = self._gate, self._hub.spawner_of(server)
        if spawner is None or spawner.pending == "stop":
            return
        run = gate.ledger.runs.get(server.stamp.run)
        was_in_use = spawner.pending != "spawn" and not (run and run.stop_code)
        lost = was_in_use and gate.view.has_lost_node(server)
        gate.view.in_background(self._follow_end(server, spawner, lost))

    async def _follow_end(self, server: Server, spawner: Any, lost: bool) -> None:
        user, options = spawner.user.name, dict(spawner.orm_spawner.user_options or {})
        template = self._gate.catalog.templates.get(server.stamp.template)
        try:
            await self._hub.poll_now(spawner)
            if lost and template and template.restart == "on_node_loss":
                await self._bring_back(server, user, options | {"profile": server.stamp.template})
            elif lost:
                what = "was lost with its node. You can start it again"
                await self._messenger.tell(server.stamp.account, user, server.name, "stopped", what)
        except Exception:
            self._gate.log.exception("HubSlice could not see to the end of %s", server.key)
