"""Watches over the servers of nodes that are lost, and gives up those that stay silent.

A node may only blink, or be cut off from the control plane alone. So a server that answers is never
given up: its work would be lost, and its successor would share its home with it.
"""

import asyncio
import time
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from ..cluster.servers import Server
from ..gate import Gate
from .hub_api import HubApi
from .messenger import Messenger

_LOOK_SECONDS = 2
_IN_DOUBT = "has lost contact with its node, and is not charged meanwhile"


class LostNodes:
    def __init__(self, gate: Gate, messenger: Messenger, hub: HubApi, timeout: float) -> None:
        self._gate, self._view, self._messenger = gate, gate.view, messenger
        self._hub, self._timeout = hub, timeout
        self._watched: set[str] = set()
        self._has_looked = False

    async def rest(self) -> None:
        await asyncio.sleep(0.25)

    async def reconcile(self) -> None:
        await self._hub.until_serving()
        if not self._has_looked and self._view.knows_holdings:
            self._has_looked = True
            for server in list(self._view.servers.values()):  # told before the hub's last stop
                await self._take_back(server)
        for server in filter(self._view.has_lost_node, self._view.servers.values()):
            if not (server.finished or server.uid in self._watched):
                self._watched.add(server.uid)
                self._view.in_background(self._watch_over(server))

    async def _watch_over(self, server: Server) -> None:
        view, spawner = self._view, self._hub.spawner_of(server)
        was_up = spawner is not None and spawner.pending in (None, "check")
        heard_at, answers = time.monotonic(), False

        def is_settled() -> bool:
            return not (self._exists(server) and view.has_lost_node(server))

        try:
            if was_up:
                view.in_background(self._tell(server, spawner.user.name))
            while not is_settled():
                if was_up and spawner.server:
                    spawner.out_of_touch = not answers
                    if answers := await spawner.answers(_LOOK_SECONDS):
                        heard_at, spawner.out_of_touch = time.monotonic(), False
                if not (answers or is_settled()) and time.monotonic() > heard_at + self._timeout:
                    await self._give_up(server)
                await view.signals.until(is_settled, "servers", _LOOK_SECONDS if answers else 0.2)
            view.in_background(self._take_back(server))
        except Exception as error:
            self._gate.log.warning("HubSlice will look at %s again: %r", server.key, error)
            await asyncio.sleep(_LOOK_SECONDS)
        finally:
            if was_up:
                spawner.out_of_touch = False
            self._watched.remove(server.uid)

    def _exists(self, server: Server) -> bool:
        now = self._view.servers.get(server.key)
        return now is not None and now.uid == server.uid and not now.finished

    async def _give_up(self, server: Server) -> None:
        """With no grace, since no kubelet would confirm its end."""
        run = self._gate.ledger.runs.get(server.stamp.run)
        if self._hub.spawner_of(server) or (run and (run.stop_code or not run.adopted)):
            self._gate.log.warning("HubSlice gives up %s with its node %s", server.key, server.node)
            await self._view.requests.delete(server.key, server.uid, 0)

    async def _tell(self, server: Server, user: str) -> None:
        with suppress(SQLAlchemyError):  # it shows all the same
            await self._messenger.tell(server.stamp.account, user, server.name, "info", _IN_DOUBT)

    async def _take_back(self, server: Server) -> None:
        journal, who = self._gate.journal, (server.stamp.account, server.name)
        notice = journal.notices_of(server.stamp.account).get(server.name)
        if notice and _IN_DOUBT in notice.message:
            with suppress(SQLAlchemyError):
                await journal.set_notice(*who, None)
