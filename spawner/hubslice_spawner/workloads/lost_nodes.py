"""Watches over the servers of nodes that are lost, and gives up those that are not worth the wait.

A node may only blink, or be cut off from the control plane alone. So a server that answers is never
given up: its work would be lost, and its successor would share its home with it.
"""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from ..admission.gate import Gate
from ..cluster.workload_pod import WorkloadPod
from ..hub.rest_api import HubApi
from ..notices.notifier import Notifier

_LOOK_SECONDS = 2
_IN_DOUBT = "has lost contact with its node, and is not charged meanwhile"
_ADVICE = "It goes on if the node comes back. To start afresh instead, stop it"


class LostNodes:
    def __init__(self, gate: Gate, messenger: Notifier, hub: HubApi, timeout: float) -> None:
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

    async def _watch_over(self, server: WorkloadPod) -> None:
        view, spawner = self._view, None
        heard_at, answers = time.monotonic(), False

        def is_settled() -> bool:
            return not (self._exists(server) and view.has_lost_node(server))

        try:
            while not is_settled():
                if spawner is None and (came_up := self._spawner_if_up(server)):
                    spawner, heard_at = came_up, time.monotonic()
                    view.in_background(self._tell(server, spawner.user.name))
                if spawner and spawner.server:
                    spawner.out_of_touch = not answers
                    if answers := await spawner.answers(_LOOK_SECONDS):
                        heard_at, spawner.out_of_touch = time.monotonic(), False
                give_up_at = heard_at + self._patience(server, is_up=spawner is not None)
                if not (answers or is_settled()) and time.monotonic() > give_up_at:
                    await self._give_up(server)
                await view.signals.until(is_settled, "servers", _LOOK_SECONDS if answers else 0.2)
            view.in_background(self._take_back(server))
        except Exception as error:
            self._gate.log.warning("HubSlice will look at %s again: %r", server.key, error)
            await asyncio.sleep(_LOOK_SECONDS)
        finally:
            if spawner:
                spawner.out_of_touch = False
            self._watched.remove(server.uid)

    def _spawner_if_up(self, server: WorkloadPod) -> Any:
        spawner = self._hub.spawner_of(server)
        return spawner if spawner and spawner.pending in (None, "check") else None

    def _patience(self, server: WorkloadPod, is_up: bool) -> float:
        """For its silence. Work that may yet go on is kept until Kubernetes evicts its pod."""
        gate, node_is_gone = self._gate, self._view.lacks_node(server)
        run = gate.ledger.runs.get(server.stamp.run)
        ending = self._view.servers.get(server.key, server).terminating
        if (is_up and node_is_gone) or (run and run.stop_code and not ending):
            return 0
        # One that is still starting has no work to lose.
        moves_on = gate.restarts_elsewhere(server) if is_up else self._hub.spawner_of(server)
        return self._timeout if node_is_gone or ending or moves_on else math.inf

    def _exists(self, server: WorkloadPod) -> bool:
        now = self._view.servers.get(server.key)
        return now is not None and now.uid == server.uid and not now.finished

    async def _give_up(self, server: WorkloadPod) -> None:
        """With no grace, since no kubelet would confirm its end."""
        run = self._gate.ledger.runs.get(server.stamp.run)
        if self._hub.spawner_of(server) or (run and (run.stop_code or not run.adopted)):
            self._gate.log.warning("HubSlice gives up %s with its node %s", server.key, server.node)
            await self._view.requests.delete(server.key, server.uid, 0)

    async def _tell(self, server: WorkloadPod, user: str) -> None:
        with suppress(SQLAlchemyError):  # it shows all the same
            what = f"{_IN_DOUBT}. {_ADVICE}"
            await self._messenger.tell(server.stamp.account, user, server.name, "info", what)

    async def _take_back(self, server: WorkloadPod) -> None:
        journal, who = self._gate.journal, (server.stamp.account, server.name)
        notice = journal.notices_of(server.stamp.account).get(server.name)
        if notice and _IN_DOUBT in notice.message:
            with suppress(SQLAlchemyError):
                await journal.set_notice(*who, None)
