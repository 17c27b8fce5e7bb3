"""Starts a grant's hours at first use, moves a server on to the next, and ends what is over."""

import asyncio

from ..admission.gate import Gate
from ..store.audit import HUBSLICE, Step
from ..store.upgrade_requests import Verdict


class GrantController:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def rest(self) -> None:
        await asyncio.sleep(1)

    async def reconcile(self) -> None:
        gate = self._gate
        for run in [run for run in gate.ledger.runs.values() if run.grant_id]:
            account, server = run.stamp.account, gate.server_of(run)
            if not (server and server.ready):
                continue  # not with a start that fails, or while an image is pulled
            grant = gate.grants.get(run.grant_id, account)
            if grant and gate.clock() < grant.expires_at:
                await gate.grants.use(grant.id, account, run.user_name)
            else:
                standing = gate.standing(await gate.payers_of(run))
                if spare := standing.spare_grants.get(run.stamp.template):
                    step = Step(gate.clock(), HUBSLICE, "renewed", run.user_name, grant_id=spare.id)
                    await gate.ledger.amend(run.stamp.run, step, grant_id=spare.id)
                    await gate.grants.use(spare.id, account, run.user_name)
        await gate.grants.end_those_over()
        for request in list(gate.requests.pending.values()):
            if request.wish.kind == "size" and request.run not in gate.ledger.runs:
                verdict = Verdict("withdrawn", HUBSLICE, "The server that it was for has stopped.")
                await gate.requests.decide(request.id, verdict)
