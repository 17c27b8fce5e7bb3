"""Starts a grant's hours at first use, moves a run on to the next, and ends what is over."""

from collections.abc import Callable
from dataclasses import dataclass

from ..admission.grants import GrantsInForce, size_grants
from ..admission.quotas import QuotaTracker
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..hub.people import People, owner_of
from ..pacing import in_turns
from ..policy.grants import Grant
from ..policy.stamp import NOTEBOOK, account_scope
from ..signals import Signals
from ..store.audit import HUBSLICE, Step
from ..store.grants import Grants
from ..store.ledger import Ledger
from ..store.upgrade_requests import UpgradeRequestTable, Verdict
from ..store.workloads import Run, Workload, WorkloadKey

_REVIVE_SECONDS = 60
_SERVER_STOPPED = "The server that it was for has stopped. Ask again if you still need it."


@dataclass
class GrantController:
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _table: Grants
    _in_force: GrantsInForce
    _quotas: QuotaTracker
    _upgrade_requests: UpgradeRequestTable
    _pods: OwnPods

    def __post_init__(self) -> None:
        self._outlived: set[int] = set()  # sizes without an end, whose server was seen to stop
        self._revived_at = 0
        self._signals = Signals()
        self._pods.listen(self._on_pod)

    async def rest(self) -> None:
        await self._signals.wait(seconds=1)

    async def reconcile(self) -> None:
        for run in [run for run in self._ledger.runs.values() if run.grant_id]:
            pod = self._pods.by_run.get(run.id)
            # Not with a start that fails, or while an image is pulled.
            if pod and (self._pods.is_working(pod) or self._is_past_its_grant(run)):
                await self._draw_on_grant(run)
        now = self._clock()
        for grant in self._table.all():
            if grant.wish.within_quota:
                await self._end_with_its_server(grant)
            elif grant.wish.budget and now >= grant.lapses_at:
                await self._follow_its_period(grant)
        if now >= self._revived_at + _REVIVE_SECONDS:
            self._revived_at = now
            async for grant in in_turns(self._table.expired()):
                await self._follow_its_period(grant)
        await self._table.end_those_over(now)
        for request in list(self._upgrade_requests.pending.values()):
            if request.wish.kind == "size" and request.run not in self._ledger.runs:
                verdict = Verdict("withdrawn", HUBSLICE, _SERVER_STOPPED)
                await self._upgrade_requests.decide(request.id, verdict)

    def _on_pod(self, _: str, former: WorkloadPod | None, pod: WorkloadPod | None) -> None:
        """The next start may come before the next pass, and must not inherit a size."""
        if former is None or self._lasting(former.stamp.run):
            return
        key, workload = former.workload, self._ledger.workload(former.workload)
        is_last = former.stamp.run == workload.last_run or not self._lasting(workload.last_run)
        if is_last and not _is_upgrading(workload):
            held = self._table.in_force(key.account, [account_scope(key.account)], self._clock())
            sizes = size_grants(held, key.name, former.stamp.template)
            if outlived := {grant.id for grant in sizes if grant.wish.within_quota}:
                self._outlived |= outlived
                self._signals.notify()

    async def _end_with_its_server(self, grant: Grant) -> None:
        """At any other start than a restart into an upgrade, it has the size that was picked."""
        account = grant.holder.removeprefix("account:")
        workload = self._ledger.workload(WorkloadKey(NOTEBOOK, account, grant.wish.server))
        pod = self._lasting(workload.last_run)
        goes_on = _is_upgrading(workload) or (pod and pod.stamp.template == grant.wish.template)
        if grant.id in self._outlived or (self._pods.live and not goes_on):
            await self._table.end(grant.id, "expired")
            self._outlived.discard(grant.id)

    def _lasting(self, run_id: str) -> WorkloadPod | None:
        """Also one that is evicted and silent, since it may yet answer from a lost node."""
        pod, run = self._pods.by_run.get(run_id), self._ledger.runs.get(run_id)
        return None if pod is None or pod.finished or (run and run.stop_code) else pod

    async def _follow_its_period(self, grant: Grant) -> None:
        """More of a budget is listed, and can be revoked, for as long as it counts."""
        if ends_at := self._quotas.counts_until(grant):
            await self._table.keep_until(grant.id, ends_at)

    def _is_past_its_grant(self, run: Run) -> bool:
        """Then a renewal is all that lets it run on, ready or not."""
        grant = self._table.get(run.grant_id, run.stamp.account)
        return run.charged_since is not None and not (grant and self._clock() < grant.expires_at)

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


def _is_upgrading(workload: Workload) -> bool:
    return workload.restart is not None and workload.restart.cause == "upgrade"
