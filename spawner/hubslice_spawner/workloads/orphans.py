"""Deletes the pods that have outlasted their workloads."""

import asyncio
import logging
from dataclasses import dataclass

from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import FoundPod, WorkloadPod
from ..store.ledger import Ledger
from ..store.workloads import Run
from .drivers import Drivers
from .recorder import RunRecorder
from .stopper import Stopper

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 3


@dataclass
class OrphanCleaner:
    _ledger: Ledger
    _pods: OwnPods
    _drivers: Drivers
    _recorder: RunRecorder
    _stopper: Stopper

    def __post_init__(self) -> None:
        # Unless they were stopped, the hub's database was reset or restored. They hold work.
        self._forgotten = {run.id for run in self._unclaimed()}

    def orphans(self) -> list[WorkloadPod | FoundPod]:
        """Our pods that hold resources for nothing that their driver knows of."""
        return [*self._with_runs(), *self._without_users()]

    def _without_users(self) -> list[FoundPod]:
        """After both databases were reset, until a user of their name is there again."""
        return list(filter(self._drivers.started_here, self._pods.strangers.values()))

    def _with_runs(self) -> list[WorkloadPod]:
        pods = (self._pods.by_run.get(run.id) for run in self._unclaimed())
        return [pod for pod in pods if pod and not pod.terminating]

    async def rest(self) -> None:
        await asyncio.sleep(_SWEEP_SECONDS)

    async def reconcile(self) -> None:
        """Delete each pod that this hub started and has let go of. Others are only reported."""
        await self._drivers.until_ready()
        for stranger in self._without_users():
            self._pods.identify_stranger(stranger.key)
            await asyncio.sleep(0)
        for pod in self._with_runs() if self._pods.live and self._pods.by_key else ():
            run = self._ledger.runs.get(pod.stamp.run)
            if run is None or run.adopted or run.id not in self._pods.by_run:
                continue
            let_go = run.stop_code or run.id not in self._forgotten
            # While the last one was deleted, its owner may have started this one.
            if let_go and not self._drivers.instance_in(pod):
                log.warning("HubSlice deletes pod %s: the hub has no server for it", pod.key)
                self._recorder.note_stop(run.id)
                await self._stopper.finish(run)

    def _unclaimed(self) -> list[Run]:
        runs = self._ledger.runs.values()
        return [
            run
            for kind, driver in self._drivers.items()
            for run in driver.unclaimed(run for run in runs if run.stamp.kind == kind)
        ]
