"""The one path of every stop that HubSlice makes."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ..cluster.nodes import Nodes
from ..cluster.own_pods import OwnPods
from ..cluster.pod_api import PodApi
from ..cluster.workload_pod import WorkloadPod
from ..hub.people import People, owner_of
from ..policy.stops import Stop
from ..policy.words import sentence
from ..store.audit import HUBSLICE, Step
from ..store.journal import Intervention, Journal
from ..store.ledger import Change, Ledger
from ..store.workloads import LOST_GRANT, Run, WorkloadKey
from ..tasks import Tasks
from .drivers import Drivers, Phase
from .recorder import RunRecorder

log = logging.getLogger(__name__)

_FORCED_GRACE = 30


@dataclass
class Stopper:
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _journal: Journal
    _recorder: RunRecorder
    _pods: OwnPods
    _nodes: Nodes
    _pod_api: PodApi
    _drivers: Drivers
    _tasks: Tasks

    async def force(self, run: Run, stop: Stop, by: str = HUBSLICE) -> None:
        """At once: its owner has been warned, or an admin has ordered it. Twice is once."""
        why, is_first = sentence(stop.reason), False

        def mark(latest: Run | None) -> Change:
            nonlocal is_first
            if latest is None or latest.stop_code:
                return Change(latest)
            is_first = True
            grant_id = None if run.grant_id == LOST_GRANT else run.grant_id
            step = Step(self._clock(), by, "stopped", run.user_name, why, grant_id=grant_id)
            return Change(replace(latest, stop_code=stop.code, stop_reason=stop.reason), step=step)

        await self._ledger.edit({run.id: mark}, {run.workload: lambda it: it.stopped_with(run.id)})
        if is_first:
            await self._record(run, stop, enforced=True)
            self._tasks.start(self.finish(run))

    async def observe(self, run: Run, stop: Stop) -> None:
        """Record the stop that `mode: observe` spares it."""
        await self._record(run, stop, enforced=False)
        await self._ledger.amend(run.id, observed_stop=True)

    async def finish(self, run: Run) -> None:
        """Carry out a stop that is decided. The `StopController` calls again if this fails."""
        pod = self._pods.by_run.get(run.id)
        if pod is None or (pod.terminating and not self._pods.going_on(run.id)):
            return
        try:
            if instance := self._drivers.instance_in(pod):
                if instance.phase is Phase.RUNNING:  # a start is not cancelled
                    await self.stop(run.workload)
            elif pod.stamped:  # ours beyond doubt, though its driver has lost track of it
                grace = max(run.stamp.grace, _FORCED_GRACE)
                await self.delete(pod, 0 if self.lacks_kubelet(pod) else grace)
        except Exception as error:
            log.warning("HubSlice could not stop %s, and will try again: %s", run.pod_key, error)

    async def stop(self, workload: WorkloadKey) -> None:
        """As its owner would. Returns once it has stopped."""
        await self._drivers[workload.kind].stop(workload)

    async def delete(self, pod: WorkloadPod, grace: int) -> None:
        """For a pod that its driver does not or cannot stop."""
        await self._pod_api.delete(pod.key, pod.uid, grace)

    def lacks_kubelet(self, pod: WorkloadPod) -> bool:
        """Nobody would end it if it were deleted, or confirm its end."""
        return self._nodes.is_lost_to(pod)

    def begin_deletion(self, pod: WorkloadPod, usual_grace: int) -> int:
        """A driver is about to delete this pod, for whatever cause. Returns the grace to give."""
        run, grace = self._ledger.runs.get(pod.stamp.run), usual_grace
        if self.lacks_kubelet(pod):
            grace = 0
        elif usual_grace and pod.ready:
            by_us = self._ledger.workload(pod.workload).restart or (run and run.stop_reason)
            grace = max(usual_grace, pod.stamp.grace, _FORCED_GRACE if by_us else 0)
        if self._pods.going_on(pod.stamp.run):  # or the cause of its end is another
            self._recorder.note_stop(pod.stamp.run)
        return grace

    async def _record(self, run: Run, stop: Stop, enforced: bool) -> None:
        stamp = run.stamp
        who = (stamp.account, owner_of(self._people, run).name, stamp.team)
        why = (stamp.template, stop.code, sentence(stop.reason))
        await self._journal.record(
            Intervention(self._clock(), "stop", enforced, *who, *why, stamp.kind)
        )
