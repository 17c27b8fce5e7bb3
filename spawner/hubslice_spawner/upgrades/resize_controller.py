"""Brings each server to the size that its grants come to, in place.

Each pass compares that size with the pod's, so a crash neither loses nor repeats a step.
"""

import asyncio
import logging

from ..admission.gate import Gate, Payers
from ..cluster.watch import ApiRefused
from ..cluster.workload_pod import WorkloadPod
from ..notices.notifier import Notifier
from ..policy.decision import needs
from ..policy.quota import exceeds
from ..policy.sizes import Enlargement, Size, enlargement
from ..policy.stamp import account_scope
from ..policy.stops import Stop, Warned
from ..policy.words import budget_name, describe_size, sentence
from ..store.audit import HUBSLICE, Step
from ..store.ledger import Run
from ..workloads.stop_controller import record_stop

_PATIENCE_SECONDS = 60
_NODE_SAYS = {
    "Deferred": "Its node has no room for that now.",
    "Infeasible": "Its node cannot give it that size.",
}
_CANNOT_SHRINK = "its approved hours are over, and it could not shrink"


class ResizeController:
    def __init__(self, gate: Gate, messenger: Notifier, log: logging.Logger) -> None:
        self._gate, self._messenger, self._log = gate, messenger, log
        self._asked: dict[str, tuple[Size, int]] = {}  # by run: what was patched in, and when

    async def rest(self) -> None:
        await self._gate.view.signals.wait("servers", 1)
        await asyncio.sleep(0.05)

    async def reconcile(self) -> None:
        gate = self._gate
        if not gate.view.knows_holdings:
            return
        holders = {grant.holder for grant in gate.grants.all() if grant.wish.kind == "size"}
        runs = gate.ledger.runs
        due = [
            key
            for key, run in runs.items()
            if run.base or (holders and account_scope(run.stamp.account) in holders)
        ]
        self._asked = {key: self._asked[key] for key in due if key in self._asked}
        outcomes = await asyncio.gather(*map(self._converge, due), return_exceptions=True)
        for error in filter(None, outcomes):
            self._log.warning("HubSlice could not resize a server, and will try again: %r", error)

    async def _converge(self, run_id: str) -> None:
        gate = self._gate
        if not (run := gate.ledger.runs.get(run_id)):
            return
        payers, server = await gate.payers_of(run), gate.server_of(run)
        if not (server and server.ready) or server.terminating or run.stop_code:
            return
        if gate.view.reservations.is_restarting(server.key):
            return  # what is kept for the restart would count against the resize
        wanted = enlargement(server.size.but(run.base), gate.size_grants(payers, run))
        # Nothing that it really has is taken away before the warden has warned of it.
        target = wanted.size if run.shrink_due else wanted.size.or_larger(server.actual_size)
        if server.size == server.actual_size == target:
            await self._arrive(run, server, wanted)
        elif cause := await self._approach(run, server, payers, wanted, target):
            await self._give_up(run, server, wanted, cause)

    async def _approach(
        self, run: Run, server: WorkloadPod, payers: Payers, wanted: Enlargement, target: Size
    ) -> str:
        """Returns why the target cannot be had."""
        gate, view, run_id = self._gate, self._gate.view, run.stamp.run
        grows = target.or_larger(server.actual_size) != server.actual_size
        if self._asked.get(run_id, (None,))[0] != target:
            self._asked[run_id] = (target, payers.now)
        overdue = payers.now > self._asked[run_id][1] + _PATIENCE_SECONDS
        if server.size == target:
            # A node's other complaints may pass, and it tries again by itself.
            refusal = _NODE_SAYS.get(server.resize_problem, "") if grows else ""
            return refusal or ("Its node did not apply that size in time." if overdue else "")
        if overdue and not (grows or run.shrink_due):
            return ""  # a take-back that the cluster refuses: what the pod gets, its grant covers
        if not target.states_the_same_as(server.size):
            return "The server has no such size to change."
        if grows and (cause := self._over_a_limit(run, server, payers, wanted, target)):
            return cause
        try:
            with view.reservations.growing(server, target.beyond(server.size)):
                if (base := server.size.differing_from(target) | run.base) != run.base:
                    await gate.ledger.amend(run_id, base=base)
                await view.requests.resize(server.key, server.uid, target)
                await view.signals.until(
                    lambda: view.servers.get(server.key) != server, server.key, 2
                )
        except ApiRefused as error:
            if overdue or not (error.status == 409 or error.status >= 429):
                return _in_plain_words(error)
            raise
        return ""

    def _over_a_limit(
        self, run: Run, server: WorkloadPod, payers: Payers, wanted: Enlargement, target: Size
    ) -> str:
        more = target.beyond(server.size)
        draws = {"cpu_hours": more["cpu"], "cost": run.stamp.charge["cost"]}
        standing = self._gate.standing(payers, (run.stamp.run, wanted))
        for limit in standing.limits if standing.enforced else ():
            if limit.budget and exceeds(draws, limit):
                return sentence(f"{budget_name(limit)} is spent")
            # A granted template is on top of the person's limits, whatever its size.
            if exceeds(more, limit) and (limit.team or not run.grant_id):
                return needs(more, limit)
        return ""

    async def _arrive(self, run: Run, server: WorkloadPod, wanted: Enlargement) -> None:
        gate, size = self._gate, server.size
        self._asked.pop(run.stamp.run, None)
        for grant in wanted.active:
            await gate.grants.use(grant.id, run.stamp.account, run.user_name)
        base = wanted.base.differing_from(size)
        changed = size != (run.reached or wanted.base)
        if not (changed or run.shrink_due or base != run.base):
            return
        shrunk = changed and run.shrink_due
        what = ("shrunk" if shrunk else "resized", run.user_name, describe_size(size))
        await gate.ledger.amend(
            run.stamp.run,
            Step(gate.clock(), HUBSLICE, *what) if changed else None,
            base=base,
            reached=size if base else None,
            shrink_due=False,
            warned=Warned() if run.shrink_due else run.warned,
        )
        if shrunk:
            back = f"is back to {describe_size(size)}, since the approved hours are over"
            await self._messenger.inform(run, back)

    async def _give_up(
        self, run: Run, server: WorkloadPod, wanted: Enlargement, cause: str
    ) -> None:
        """On the newest grant that it lacks, which a restart can still apply, or on shrinking."""
        gate = self._gate
        step = Step(gate.clock(), HUBSLICE, "resize_failed", run.user_name, cause)
        if lacking := [g.id for g in wanted.active if not server.actual_size.has(g.wish)]:
            unmet = run.unmet | {max(lacking): cause}
            await gate.ledger.amend(
                run.stamp.run, step._replace(grant_id=max(lacking)), unmet=unmet
            )
        elif run.shrink_due:
            await gate.ledger.amend(
                run.stamp.run, step, stop_code="grant", stop_reason=_CANNOT_SHRINK
            )
            await record_stop(gate, run, Stop(step.at, "grant", _CANNOT_SHRINK), enforced=True)


def _in_plain_words(error: ApiRefused) -> str:
    if "exceeded quota" in str(error):
        return "The hub has used up its share of the cluster."
    if "QOS" in str(error):
        return "That would change its quality-of-service class, which a running server cannot do."
    if "pods/resize" in str(error) and error.status == 403:
        return "The hub has no right to resize a running server."
    if error.status in (404, 405):
        return "This cluster cannot resize a running server."
    return "The cluster refused to resize it."
