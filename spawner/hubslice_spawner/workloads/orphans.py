"""Sees to it that neither outlasts the other: the hub's server, and its pod."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ..admission.gate import Gate
from ..cluster.workload_pod import WorkloadPod
from ..hub.rest_api import HubApi
from ..notices.notifier import Notifier

_SWEEP_SECONDS = 3
OUT_OF_MEMORY = "ran out of memory, and was killed and restarted. Its kernels' variables are lost"

BringBack = Callable[[WorkloadPod, str, dict[str, Any]], Awaitable[None]]


class OrphanCleaner:
    def __init__(self, gate: Gate, messenger: Notifier, hub: HubApi, bring_back: BringBack) -> None:
        self._gate, self._messenger, self._hub = gate, messenger, hub
        self._bring_back = bring_back
        gate.view.on_end, gate.view.on_oom = self._on_end, self._on_oom
        self._forgotten = {run.stamp.run for run in gate.unclaimed() if run.pod_uid}
        """Unless they were stopped, the hub's database was reset or restored. They hold work."""

    async def rest(self) -> None:
        await asyncio.sleep(_SWEEP_SECONDS)

    async def reconcile(self) -> None:
        """Delete each pod that this hub started and has let go of. Others are only reported."""
        gate, view = self._gate, self._gate.view
        await self._hub.until_serving()
        for key in gate.strays() if view.knows_holdings and view.servers else ():
            server = view.servers.get(key)
            run = server and gate.ledger.runs.get(server.stamp.run)
            if not (server and run) or run.adopted:
                continue
            let_go = run.stop_code or run.stamp.run not in self._forgotten
            # While the last one was deleted, its owner may have started this one.
            if let_go and not self._hub.spawner_of(server):
                gate.log.warning("HubSlice deletes pod %s: the hub has no server for it", key)
                gate.note_stop(run.stamp.run)
                await self._hub.stop(run)

    def _on_oom(self, server: WorkloadPod) -> None:
        if spawner := self._hub.spawner_of(server):
            who = (server.stamp.account, spawner.user.name, server.name)
            self._messenger.send(*who, "info", OUT_OF_MEMORY)

    def _on_end(self, server: WorkloadPod) -> None:
        gate, spawner = self._gate, self._hub.spawner_of(server)
        if spawner is None or spawner.pending == "stop":
            return
        run = gate.ledger.runs.get(server.stamp.run)
        was_in_use = spawner.pending != "spawn" and not (run and run.stop_code)
        lost = was_in_use and gate.view.has_lost_node(server)
        gate.view.in_background(self._follow_end(server, spawner, lost))

    async def _follow_end(self, server: WorkloadPod, spawner: Any, lost: bool) -> None:
        user, options = spawner.user.name, dict(spawner.orm_spawner.user_options or {})
        try:
            await self._hub.poll_now(spawner)
            if lost and self._gate.restarts_elsewhere(server):
                await self._bring_back(server, user, options | {"profile": server.stamp.template})
            elif lost:
                what = "was lost with its node. You can start it again"
                await self._messenger.tell(server.stamp.account, user, server.name, "stopped", what)
        except Exception:
            self._gate.log.exception("HubSlice could not see to the end of %s", server.key)
