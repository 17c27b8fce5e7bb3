"""Starts a grant's hours at first use, moves a run on to the next, and ends what is over."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from ..admission.grants import GrantsInForce
from ..cluster.own_pods import OwnPods
from ..hub.people import People, owner_of
from ..store.audit import HUBSLICE, Step
from ..store.grants import Grants
from ..store.ledger import Ledger
from ..store.upgrade_requests import UpgradeRequestTable, Verdict
from ..store.workloads import Run


@dataclass
class GrantController:
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _table: Grants
    _in_force: GrantsInForce
    _upgrade_requests: UpgradeRequestTable
    _pods: OwnPods

    async def rest(self) -> None:
        await asyncio.sleep(1)

    async def reconcile(self) -> None:
        for run in [run for run in self._ledger.runs.values() if run.grant_id]:
            pod = self._pods.by_run.get(run.id)
            # Not with a start that fails, or while an image is pulled.
            if pod and self._pods.is_working(pod):
                await self._draw_on_grant(run)
        await self._table.end_those_over()
        for request in list(self._upgrade_requests.pending.values()):
            if request.wish.kind == "size" and request.run not in self._ledger.runs:
                verdict = Verdict("withdrawn", HUBSLICE, "The server that it was for has stopped.")
                await self._upgrade_requests.decide(request.id, verdict)

    async def _draw_on_grant(self, run: Run) -> None:
        account, now = run.stamp.account, self._clock()
        grant = self._table.get(run.grant_id, account)
        if not (grant and now < grant.expires_at):
            grant = self._in_force.next_for(run, owner_of(self._people, run), now)
            if grant is None:
                return
            step = Step(now, HUBSLICE, "renewed", run.user_name, grant_id=grant.id)
            await self._ledger.amend(run.id, step, grant_id=grant.id)
        await self._table.use(grant.id, account, run.user_name)
