"""The pods of this hub's workloads. Each is a run of its own."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from ..policy.stamp import Stamp
from ..signals import Changes
from .objects import Pod
from .occupancy import Occupancy
from .pod_watches import Json, PodEvents, WholePods
from .rules import ClusterRules
from .specs import shared_spec
from .watch import Watch
from .workload_pod import FINISHED, FoundPod, WorkloadPod, found_pod, read_pod

Listener = Callable[[str, WorkloadPod | None, WorkloadPod | None], None]
"""Gets a pod's key, and what stood under it before and stands there now."""


class OwnPods:
    def __init__(
        self,
        namespace: str | None,
        occupancy: Occupancy,
        rules: ClusterRules,
        identify: Callable[[FoundPod], Stamp | None],
        run_watch: Callable[[Watch[Any]], object],
        changes: Changes,
        clock: Callable[[], int],
    ) -> None:
        """`namespace` is None where each user has their own. `identify` gives our pods' terms."""
        self.by_key: dict[str, WorkloadPod] = {}
        self.by_run: dict[str, WorkloadPod] = {}
        self.departed: dict[str, tuple[WorkloadPod, int]] = {}
        """By run, each pod that was seen to go and when, until the ledger has that."""
        self.answering: set[str] = set()
        """The runs that still answer from a lost node."""
        self.strangers: dict[str, FoundPod] = {}
        """By key, the stamped pods that are not ours, or whose user the hub does not have yet."""
        self._namespace, self._occupancy, self._rules = namespace, occupancy, rules
        self._identify, self._run_watch = identify, run_watch
        self._changes, self._clock = changes, clock
        self._listeners: list[Listener] = []
        self._followed: dict[tuple[str | None, str], WholePods] = {}
        self._events: dict[str | None, PodEvents] = {}

    def listen(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def follow(self, namespace: str | None, component: str) -> WholePods:
        """The pods with that `component` label. A kind of workload says which are its own so."""
        if (namespace, component) not in self._followed:
            pods = WholePods(namespace, component, self._on_pod, self._changes.notify_workloads)
            self._followed[namespace, component] = pods
            self._run_watch(pods.watch)
        return self._followed[namespace, component]

    def events(self, namespace: str | None) -> PodEvents:
        if namespace not in self._events:
            events = self._events[namespace] = PodEvents(namespace, self._changes)
            self._run_watch(events.watch)
        return self._events[namespace]

    @property
    def watches(self) -> list[Watch[Json]]:
        return [it.watch for it in self._followed.values()] + [
            it.watch for it in self._events.values()
        ]

    @property
    def live(self) -> bool:
        """Whether we know what everyone holds."""
        return all(pods.watch.live or self.is_closed(pods) for pods in self._followed.values())

    def is_closed(self, pods: WholePods) -> bool:
        """A namespace that some profile names and we were never let into holds nothing of ours."""
        watch = pods.watch
        return watch.forbidden and not watch.listed and watch.kind.namespace != self._namespace

    def follows(self, key: str, pod: Pod | None) -> bool:
        if pod is None:
            return any(key in each.pods for each in self._followed.values())
        component = pod.metadata.labels.get("component", "")
        return any((each, component) in self._followed for each in (pod.metadata.namespace, None))

    def going_on(self, run_id: str) -> WorkloadPod | None:
        """A run's pod, unless that is ending or gone. On a lost node, an eviction ends nothing."""
        pod = self.by_run.get(run_id)
        if pod is None or pod.finished:
            return None
        return None if pod.terminating and run_id not in self.answering else pod

    def is_working(self, pod: WorkloadPod) -> bool:
        """Kubernetes marks the pods of a lost node as not ready, even those that answer."""
        return pod.ready or pod.stamp.run in self.answering

    def whole(self, key: str) -> Json:
        """As the API server gives it."""
        return next(each.pods[key] for each in self._followed.values() if key in each.pods)

    def identify_anew(self, node: str | None = None) -> None:
        """After a renaming, or for the pods of a node that has just come into view."""
        for key in list(self.by_key if node is None else self._occupancy.occupants_of(node)):
            if (pod := self.by_key.get(key)) and not (node and pod.stamp.is_placed):
                self._on_pod(key, self.whole(key))

    def identify_stranger(self, key: str) -> None:
        """Its user may have come meanwhile."""
        if (found := self.strangers.get(key)) and self._identify(found):
            self._on_pod(key, self.whole(key))

    def forget_departed(self, run_id: str) -> None:
        self.departed.pop(run_id, None)

    def _on_pod(self, key: str, whole: Json | None) -> None:
        self.strangers.pop(key, None)
        former = self.by_key.pop(key, None)
        if former:
            del self.by_run[former.stamp.run]
            if whole is None or whole["metadata"]["uid"] != former.uid:
                self._note_departure(former)
        if whole is None or whole["status"].get("phase") in FINISHED:
            self._occupancy.vacate(key)
        pod = whole and self._take_in(key, whole, former)
        for listener in self._listeners:
            listener(key, former, pod or None)
        self._changes.notify(key)
        self._changes.notify_workloads()

    def _note_departure(self, pod: WorkloadPod) -> None:
        for events in self._events.values():
            events.forget(pod.uid)
        # After a gap in the watch nobody knows when it went, and the ledger must look for evidence.
        if self.live:
            self.departed[pod.stamp.run] = (pod, self._clock())

    def _take_in(self, key: str, whole: Json, former: WorkloadPod | None) -> WorkloadPod | None:
        slim = msgspec.convert(whole, Pod)
        if slim.status.phase not in FINISHED and not self._occupancy.occupy_with(key, slim):
            demand = self._rules.effective_pod(shared_spec(whole["spec"])).demand
            self._occupancy.expect(key, demand)
        found = found_pod(key, whole, slim)
        if (stamp := self._identify(found)) is None:
            if found.stamp and slim.status.phase not in FINISHED:
                self.strangers[key] = found
            return None
        if former and former.uid == found.uid:
            stamp = replace(stamp, run=former.stamp.run)
        elif self._is_taken(stamp.run, found):
            stamp = replace(stamp, run=found.uid)
        pod = self.by_key[key] = self.by_run[stamp.run] = read_pod(found, whole, slim, stamp)
        return pod

    def _is_taken(self, run_id: str, found: FoundPod) -> bool:
        """By another pod with the same stamp, which the ledger may not know of yet."""
        other = self.by_run.get(run_id) or self.departed.get(run_id, (None,))[0]
        return other is not None and other.uid != found.uid
