"""Watches over the pods of nodes that are lost, and gives up those that are not worth the wait.

A node may only blink, or be cut off from the control plane alone. So a pod that answers is never
given up: its work would be lost, and its successor would share its home with it. It is
charged instead, and its limits hold.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..cluster.nodes import Nodes
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..signals import WORKLOADS, Changes
from ..store.events import Event
from ..store.ledger import Ledger
from ..tasks import Tasks
from .drivers import Drivers, Instance, Phase
from .endings import restarts_elsewhere
from .events import WorkloadEvents
from .stopper import Stopper

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2


@dataclass
class LostNodeController:
    _catalog: Callable[[], Catalog]
    _ledger: Ledger
    _pods: OwnPods
    _nodes: Nodes
    _drivers: Drivers
    _stopper: Stopper
    _events: WorkloadEvents
    _tasks: Tasks
    _changes: Changes
    _timeout: float

    def __post_init__(self) -> None:
        self._watched: set[str] = set()

    async def rest(self) -> None:
        await asyncio.sleep(0.25)

    async def reconcile(self) -> None:
        await self._drivers.until_ready()
        for pod in filter(self._nodes.is_lost_to, self._pods.by_key.values()):
            if not (pod.finished or pod.uid in self._watched):
                self._watched.add(pod.uid)
                self._tasks.start(self._watch_over(pod))

    async def _watch_over(self, pod: WorkloadPod) -> None:
        instance, heard_at, answers = None, time.monotonic(), False
        told: set[str] = set()

        def is_settled() -> bool:
            now = self._pods.by_run.get(pod.stamp.run)
            return now is None or now.finished or not self._nodes.is_lost_to(pod)

        try:
            while not is_settled():
                if instance is None and (instance := self._instance_if_up(pod)):
                    heard_at = time.monotonic()
                answered = answers
                if instance:
                    instance.set_unreachable(not answers)
                    if answers := await instance.answers(_LOOK_SECONDS):
                        heard_at = time.monotonic()
                        instance.set_unreachable(False)
                    self._set_answering(pod, answers)
                    code = "cut_off" if answers else "out_of_touch"
                    if code not in told and not is_settled() and self._instance_if_up(pod):
                        told.add(code)
                        self._events.send(pod.workload, Event(code, 0))
                elif not self._drivers.instance_in(pod):
                    if answers := await self._answers_by_address(pod):
                        heard_at = time.monotonic()
                    self._set_answering(pod, answers)
                give_up_at = heard_at + self._patience(pod, is_up=instance is not None)
                if not (answers or answered or is_settled()) and time.monotonic() > give_up_at:
                    await self._give_up(pod)
                await self._changes.until(is_settled, WORKLOADS, _LOOK_SECONDS if answers else 0.2)
        except Exception as error:
            log.warning("HubSlice will look at %s again: %r", pod.key, error)
            await asyncio.sleep(_LOOK_SECONDS)
        finally:
            if instance:
                instance.set_unreachable(False)
            self._set_answering(pod, False)
            self._watched.remove(pod.uid)

    async def _answers_by_address(self, pod: WorkloadPod) -> bool:
        """One that its driver has forgotten may hold work all the same."""
        driver = self._drivers.get(pod.stamp.kind)
        return bool(driver and await driver.answers_in(self._pods.whole(pod.key), _LOOK_SECONDS))

    def _set_answering(self, pod: WorkloadPod, answers: bool) -> None:
        answering, run_id = self._pods.answering, pod.stamp.run
        if answers != (run_id in answering):
            (answering.add if answers else answering.remove)(run_id)
            self._changes.notify_workloads()

    def _instance_if_up(self, pod: WorkloadPod) -> Instance | None:
        found = self._drivers.instance_in(pod)
        return found if found and found.phase in (Phase.RUNNING, Phase.UNREACHABLE) else None

    def _patience(self, pod: WorkloadPod, is_up: bool) -> float:
        """For its silence. Work that may yet go on is kept until Kubernetes evicts its pod."""
        node_is_gone, run = self._nodes.is_gone(pod.node), self._ledger.runs.get(pod.stamp.run)
        ending = self._pods.by_run.get(pod.stamp.run, pod).terminating
        if (is_up and node_is_gone) or (run and run.stop_code and not ending):
            return 0
        # One that is still starting has no work to lose.
        starting = not is_up and self._drivers.instance_in(pod)
        moves_on = starting or (is_up and restarts_elsewhere(self._catalog(), pod))
        return self._timeout if node_is_gone or ending or moves_on else math.inf

    async def _give_up(self, pod: WorkloadPod) -> None:
        run = self._ledger.runs.get(pod.stamp.run)
        if self._drivers.instance_in(pod) or (run and (run.stop_code or not run.adopted)):
            log.warning("HubSlice gives up %s with its node %s", pod.key, pod.node)
            await self._stopper.delete(pod, grace=0)  # no kubelet would confirm its end
