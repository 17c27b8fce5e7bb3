"""Starts a grant's hours at its first use, moves a server on to the next, and ends those over."""

import asyncio

from ..gate import Gate
from ..store.audit import HUBSLICE, Step


class GrantKeeper:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def rest(self) -> None:
        await asyncio.sleep(1)

    async def reconcile(self) -> None:
        gate = self._gate
        for run in [run for run in gate.ledger.runs.values() if run.grant_id or run.enlargement]:
            account, server = run.stamp.account, gate.view.servers.get(run.pod_key)
            # Not with a start that fails, or while an image is pulled.
            if not (server and server.ready and server.stamp.run == run.stamp.run):
                continue
            if run.enlargement:
                await gate.grants.use(run.enlargement.grant_id, account, run.user_name)
            grant = gate.grants.get(run.grant_id, account)
            if grant and gate.clock() < grant.expires_at:
                await gate.grants.use(grant.id, account, run.user_name)
            elif run.grant_id:
                standing = gate.standing(await gate.payers_of(run))
                if spare := standing.spare_grants.get(run.stamp.template):
                    step = Step(gate.clock(), HUBSLICE, "renewed", run.user_name, grant_id=spare.id)
                    await gate.ledger.amend(run.stamp.run, step, grant_id=spare.id)
                    await gate.grants.use(spare.id, account, run.user_name)
        await gate.grants.end_those_over()
