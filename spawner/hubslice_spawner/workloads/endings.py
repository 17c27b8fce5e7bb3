"""Follows up a pod that has ended, or was killed for memory, with nobody asking for that."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..cluster.nodes import Nodes
from ..cluster.workload_pod import WorkloadPod
from ..store.events import Event
from ..store.ledger import Ledger
from ..store.workloads import Restart
from ..tasks import Tasks
from .drivers import Drivers, Instance, Phase
from .events import Topic, WorkloadEvents
from .restarts import Restarts

log = logging.getLogger(__name__)


@dataclass
class Endings:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _ledger: Ledger
    _nodes: Nodes
    _drivers: Drivers
    _restarts: Restarts
    _events: WorkloadEvents
    _tasks: Tasks

    def on_pod(self, _: str, former: WorkloadPod | None, pod: WorkloadPod | None) -> None:
        if former is None or former.finished:
            return
        if not pod or pod.uid != former.uid or pod.finished:
            self._on_end(former)
        elif pod.last_oom and pod.last_oom != former.last_oom and self._drivers.instance_in(pod):
            self._events.send(pod.workload, Event("restarted_for_memory", pod.last_oom))

    def _on_end(self, pod: WorkloadPod) -> None:
        instance = self._drivers.instance_in(pod)
        if instance is None or instance.phase is Phase.STOPPING:
            return
        run = self._ledger.runs.get(pod.stamp.run)
        was_in_use = instance.phase is not Phase.STARTING and not (run and run.stop_code)
        self._tasks.start(self._follow(pod, instance, was_in_use and self._nodes.is_lost_to(pod)))

    async def _follow(self, pod: WorkloadPod, instance: Instance, lost: bool) -> None:
        run_id, options = pod.stamp.run, instance.options | {"profile": pod.stamp.template}
        try:
            await instance.follow_end()
            if lost and restarts_elsewhere(self._catalog(), pod):
                restart = Restart("node_lost", self._clock(), run_id, options)
                self._restarts.begin(pod.workload, restart, pod.node)
            elif lost:
                event = Event("node_lost", self._clock(), run_id)
                await self._events.record(pod.workload, Topic.ENDING, event)
        except Exception:
            log.exception("HubSlice could not follow up the end of %s", pod.key)


def restarts_elsewhere(catalog: Catalog, pod: WorkloadPod) -> bool:
    template = catalog.templates.get(pod.stamp.template)
    return bool(template and template.restart == "on_node_loss")
