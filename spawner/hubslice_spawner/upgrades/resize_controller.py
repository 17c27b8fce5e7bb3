"""Brings each server to the size that its grants come to, in place.

Each pass compares that size with the pod's, so a crash neither loses nor repeats a step.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from ..admission.grants import GrantsInForce
from ..admission.quotas import Payers, QuotaTracker
from ..admission.reservations import Reservations
from ..cluster.own_pods import OwnPods
from ..cluster.pod_api import PodApi
from ..cluster.watch import ApiRefused
from ..cluster.workload_pod import WorkloadPod
from ..policy.decision import needs
from ..policy.grants import Grant
from ..policy.quota import exceeds
from ..policy.sizes import Enlargement, Size, enlargement
from ..policy.stamp import account_scope
from ..policy.stops import REVOKED, SHRINK, Stop, cause_of, why_grant_ended
from ..policy.words import budget_name, describe_size, sentence
from ..signals import WORKLOADS, Changes
from ..store.audit import HUBSLICE, Step
from ..store.events import Event
from ..store.grants import Grants
from ..store.ledger import Ledger
from ..store.workloads import Run
from ..workloads.events import Topic, WorkloadEvents
from ..workloads.stopper import Stopper

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 60
_NODE_SAYS = {
    "Deferred": "Its node has no room for that now.",
    "Infeasible": "Its node cannot give it that size.",
}
_REVOKED_SHRINK = cause_of(SHRINK, REVOKED)


@dataclass
class ResizeController:
    _clock: Callable[[], int]
    _ledger: Ledger
    _table: Grants
    _grants: GrantsInForce
    _quotas: QuotaTracker
    _reservations: Reservations
    _pods: OwnPods
    _pod_api: PodApi
    _stopper: Stopper
    _events: WorkloadEvents
    _changes: Changes

    def __post_init__(self) -> None:
        self._asked: dict[str, tuple[Size, int]] = {}  # by run: what was patched in, and when
        self._unready_since: dict[str, int] = {}  # by run, while it should change its size

    async def rest(self) -> None:
        await self._changes.wait(WORKLOADS, 1)
        await asyncio.sleep(0.05)

    async def reconcile(self) -> None:
        if not self._pods.live:
            return
        holders = {grant.holder for grant in self._table.all() if grant.wish.kind == "size"}
        runs = self._ledger.runs
        due = [
            key
            for key, run in runs.items()
            if run.base or (holders and account_scope(run.stamp.account) in holders)
        ]
        self._asked = {key: self._asked[key] for key in due if key in self._asked}
        self._unready_since = {key: at for key, at in self._unready_since.items() if key in runs}
        outcomes = await asyncio.gather(*map(self._converge, due), return_exceptions=True)
        for error in filter(None, outcomes):
            log.warning("HubSlice could not resize a server, and will try again: %r", error)

    async def _converge(self, run_id: str) -> None:
        if not (run := self._ledger.runs.get(run_id)):
            return
        payers, pod = await self._quotas.payers_of(run), self._pods.going_on(run.id)
        unready_since = self._unready_since.pop(run_id, payers.now)
        if pod is None or run.stop_code or not self._has_begun(run, pod):
            return
        if self._reservations.is_restarting(pod.key):
            return  # what is kept for the restart would count against the resize
        grants = self._grants.of(payers.person, payers.teams, payers.now)
        wanted = enlargement(pod.size.but(run.base), self._grants.for_size(run, grants))
        # Nothing that it really has is taken away before its owner has been warned.
        target = wanted.size if run.shrink_due else wanted.size.or_larger(pod.actual_size)
        if grant := self._past_the_quota(run, pod, payers, wanted):
            await self._table.end(grant.id, "lapsed")
        elif pod.size == pod.actual_size == target:
            await self._arrive(run, pod, wanted)
        elif not pod.ready:
            self._unready_since[run_id] = unready_since
            if payers.now > unready_since + _PATIENCE_SECONDS:
                await self._give_up(run, pod, wanted, "The server or its node is not ready.")
        elif cause := await self._approach(run, pod, payers, wanted, target):
            await self._give_up(run, pod, wanted, cause)

    def _has_begun(self, run: Run, pod: WorkloadPod) -> bool:
        """A start is left in peace, and so is a silent server on a lost node."""
        has_run = run.charged_since is not None and bool(run.reached or run.shrink_due)
        return self._pods.is_working(pod) or has_run

    def _past_the_quota(
        self, run: Run, pod: WorkloadPod, payers: Payers, wanted: Enlargement
    ) -> Grant | None:
        """A new size without an end, which the pod has only by approved hours, and which no longer
        fits its owner's quota. It takes no growing, so nothing else would find that.
        """
        for grant in wanted.active:
            if grant.wish.within_quota and not grant.first_used_at and pod.size.has(grant.wish):
                others = enlargement(wanted.base, (it for it in wanted.active if it != grant))
                takes = wanted.own.beyond(others.own)
                quota = self._quotas.status(payers, (run.id, wanted))
                for limit in quota.limits if quota.enforced else ():
                    is_over = limit.limit is not None and limit.used > limit.limit
                    lifted = others.lift.get(limit.resource) and takes[limit.resource]
                    if is_over and lifted and not limit.team:
                        return grant
        return None

    async def _approach(
        self, run: Run, pod: WorkloadPod, payers: Payers, wanted: Enlargement, target: Size
    ) -> str:
        """Returns why the target cannot be had."""
        run_id = run.id
        grows = target.or_larger(pod.actual_size) != pod.actual_size
        if self._asked.get(run_id, (None,))[0] != target:
            self._asked[run_id] = (target, payers.now)
        overdue = payers.now > self._asked[run_id][1] + _PATIENCE_SECONDS
        if pod.size == target:
            # A node's other complaints may pass, and it tries again by itself.
            refusal = _NODE_SAYS.get(pod.resize_problem, "") if grows else ""
            return refusal or ("Its node did not apply that size in time." if overdue else "")
        if overdue and not (grows or run.shrink_due):
            return ""  # a take-back that the cluster refuses: what the pod gets, its grant covers
        if not target.states_the_same_as(pod.size):
            return "The server has no such size to change."
        if grows and (cause := self._over_a_limit(run, pod, payers, wanted, target)):
            return cause
        try:
            with self._reservations.growing(pod, target.beyond(pod.size)):
                if (base := pod.size.differing_from(target) | run.base) != run.base:
                    await self._ledger.amend(run_id, base=base)
                await self._pod_api.resize(pod.key, pod.uid, target)
                await self._changes.until(lambda: self._pods.by_key.get(pod.key) != pod, pod.key, 2)
        except ApiRefused as error:
            if overdue or not (error.status == 409 or error.status >= 429):
                return _in_plain_words(error)
            raise
        return ""

    def _over_a_limit(
        self, run: Run, pod: WorkloadPod, payers: Payers, wanted: Enlargement, target: Size
    ) -> str:
        more = target.beyond(pod.size)
        draws = {"cpu_hours": more["cpu"], "cost": run.stamp.charge["cost"]}
        quota = self._quotas.status(payers, (run.id, wanted))
        for limit in quota.limits if quota.enforced else ():
            if limit.budget and exceeds(draws, limit):
                return sentence(f"{budget_name(limit)} is spent")
            # A granted template is on top of the person's limits, whatever its size.
            if exceeds(more, limit) and (limit.team or not run.grant_id):
                return needs(more, limit)
        return ""

    async def _arrive(self, run: Run, pod: WorkloadPod, wanted: Enlargement) -> None:
        size = pod.size
        self._asked.pop(run.id, None)
        for grant in wanted.active:
            await self._table.use(grant.id, run.stamp.account, run.user_name)
        base = wanted.base.differing_from(size)
        changed = size != (run.reached or wanted.base)
        # While it awaits a shrink, this still tells which grants it had its size from.
        drawn_on = tuple(g.id for g in wanted.active) if wanted.size == size else run.size_grants
        if not (changed or run.shrink_due or base != run.base or drawn_on != run.size_grants):
            return
        shrunk, warnings = changed and run.shrink_due, run.warnings
        if run.shrink_due:  # a later shrink has warnings of its own
            warnings = {k: v for k, v in warnings.items() if k not in (SHRINK, _REVOKED_SHRINK)}
        what = ("shrunk" if shrunk else "resized", run.user_name, describe_size(size))
        await self._ledger.amend(
            run.id,
            Step(self._clock(), HUBSLICE, *what) if changed else None,
            base=base,
            reached=size if base else None,
            size_grants=drawn_on,
            shrink_due=False,
            warnings=warnings,
        )
        if shrunk:
            facts = {"size": describe_size(size), "amounts": [size.cpu, size.memory]}
            event = Event(
                "shrunk", self._clock(), run.id, facts | {"reason": self._why_it_shrinks(run)}
            )
            await self._events.record(run.workload, Topic.SIZE, event)

    async def _give_up(self, run: Run, pod: WorkloadPod, wanted: Enlargement, cause: str) -> None:
        """On the newest grant that it lacks, which a restart can still apply, or on shrinking."""
        step = Step(self._clock(), HUBSLICE, "resize_failed", run.user_name, cause)
        if lacking := [g.id for g in wanted.active if not pod.actual_size.has(g.wish)]:
            unmet = run.unmet | {max(lacking): cause}
            await self._ledger.amend(run.id, step._replace(grant_id=max(lacking)), unmet=unmet)
        elif run.shrink_due:
            await self._ledger.edit({}, step=step._replace(team=run.stamp.team))
            reason = f"{self._why_it_shrinks(run)}, and it could not shrink"
            await self._stopper.force(run, Stop(step.at, "grant", reason))

    def _why_it_shrinks(self, run: Run) -> str:
        return why_grant_ended(revoked=not self._table.revoked.isdisjoint(run.size_grants))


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
