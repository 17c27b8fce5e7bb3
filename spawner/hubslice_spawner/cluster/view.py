"""Joins the watches into one view: who holds what, and what room is left."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from ..policy.quota import Holding
from ..policy.room import Room, Shortage
from . import objects
from .admission import AdmissionRules, Admitted, admit
from .amounts import held_by
from .holdings import Holdings
from .notebooks import Json, NotebookPods, PodEvents
from .occupancy import Occupancy
from .placement import NodeFacts
from .probe import probe_admission
from .resource_quotas import namespace_room
from .signals import Signals
from .stamps import HUB_USER, Stamp, stamped_charge
from .watch import Kind, Watch

T = TypeVar("T")

_FINISHED = ("Succeeded", "Failed")
_PROBE_SECONDS = 600


class ClusterView:
    """`signals` tells of a notebook's pod under its key, and of any change under None."""

    def __init__(self, installation: str, namespace: str | None, log: logging.Logger) -> None:
        """`namespace` is None where each user has their own."""
        self.signals = Signals()
        self.holdings = Holdings()
        self._installation = installation
        self._namespace = namespace
        self._log = log
        self._api: Any = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._occupancy = Occupancy()
        self._starts: dict[str, tuple[str, Admitted]] = {}  # by pod key: the run, and its pod
        self._rules = AdmissionRules()
        self._notebooks: dict[tuple[str | None, str], NotebookPods] = {}
        self._events: dict[str | None, PodEvents] = {}
        self._mirrors: dict[str, tuple[Watch[Any], dict[str, Any]]] = {}
        self._quotas: dict[str, objects.ResourceQuota] = {}
        self.admit = lru_cache(maxsize=2048)(lambda spec: admit(spec, self._rules))

        unfinished = ",".join(f"status.phase!={phase}" for phase in _FINISHED)
        self.nodes = Watch(Kind("nodes"), objects.Node, self._on_node, self._refresh)
        self.pods = Watch(Kind("pods", fields=unfinished), objects.Pod, self._on_pod, self._refresh)
        self._mirror(Kind("priorityclasses", "scheduling.k8s.io"), objects.PriorityClass)
        self._mirror(Kind("runtimeclasses", "node.k8s.io"), objects.RuntimeClass)
        if namespace:
            self._mirror(Kind("limitranges", namespace=namespace), objects.LimitRange)
            self._mirror(Kind("resourcequotas", namespace=namespace), objects.ResourceQuota)

    def start(self, api: Any) -> None:
        self._api = api
        if self._namespace:
            self.in_background(self._keep_probing(self._namespace))
        for watch in self._watches():
            self.in_background(watch.run(api, self._log))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def in_background(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def notebooks(self, namespace: str | None, component: str) -> NotebookPods:
        if (namespace, component) not in self._notebooks:
            pods = NotebookPods(namespace, component, self._on_notebook, self._refresh)
            self._notebooks[namespace, component] = pods
            self.in_background(pods.watch.run(self._api, self._log))
        return self._notebooks[namespace, component]

    def events(self, namespace: str | None) -> PodEvents:
        if namespace not in self._events:
            events = self._events[namespace] = PodEvents(namespace, self.signals, self._refresh)
            self.in_background(events.watch.run(self._api, self._log))
        return self._events[namespace]

    @property
    def knows_holdings(self) -> bool:
        return all(pods.watch.live for pods in self._notebooks.values())

    @property
    def knows_capacity(self) -> bool:
        return self.nodes.live and self.pods.live and self.knows_holdings

    def missing_rules(self) -> list[str]:
        return [watch.kind.rule for watch in self._watches() if watch.forbidden]

    def room(self, pod: Admitted) -> Room:
        if pod.forbidden:
            return Room(0, Shortage.NAMESPACE_FORBIDS, pod.forbidden)
        share = None
        if self._quotas:
            on_their_way = [other for _, other in self._starts.values()]
            share = namespace_room(pod, self._quotas.values(), on_their_way)
            if share and not share.free:
                return share
        if not self.knows_capacity:
            return Room(None, cause="The hub cannot see what is free at the moment.")
        if pod.unjudgeable:
            return Room(None, cause=pod.unjudgeable)
        room = self._occupancy.room(pod.demand)
        return Room(share.free) if share and (share.free or 0) < (room.free or 0) else room

    def count_nodes(self, labels: dict[str, str]) -> int:
        return self._occupancy.count_nodes(tuple(labels.items()))

    def reserve(self, key: str, run: str, holding: Holding, pod: Admitted) -> None:
        """Count a start until its own pod shows up in the watch, or it is released."""
        self._starts[key] = (run, pod)
        self.holdings.set(_start_key(key), holding)
        self._occupancy.expect(_start_key(key), pod.demand)
        self.signals.notify()

    def release(self, key: str, run: str) -> None:
        if key in self._starts and self._starts[key][0] == run:
            del self._starts[key]
            self.holdings.set(_start_key(key), None)
            self._occupancy.vacate(_start_key(key))
            self.signals.notify()

    @contextmanager
    def replacing(self, key: str, user: str) -> Iterator[None]:
        """Leave out a start's own reservation, and the leftover pod that it would replace."""
        own = [held for held in (key, _start_key(key)) if self.holdings.belongs_to(held, user)]
        if not own:
            yield
            return
        starts = self._starts
        self._starts = {other: start for other, start in starts.items() if other != key}
        try:
            with self.holdings.without(own), self._occupancy.without(*own):
                yield
        finally:
            self._starts = starts

    def _watches(self) -> list[Watch[Any]]:
        followers: list[NotebookPods | PodEvents] = [*self._notebooks.values()]
        followers += self._events.values()
        mirrors = [watch for watch, _ in self._mirrors.values()]
        return [self.nodes, self.pods, *mirrors, *(follower.watch for follower in followers)]

    def _mirror(self, kind: Kind, model: type[T]) -> None:
        known: dict[str, T] = {}

        def on_object(key: str, value: T | None) -> None:
            if value is None:
                known.pop(key, None)
            else:
                known[key] = value
            if model is objects.ResourceQuota:  # changes with every pod, and alters none
                self.signals.notify()
            else:
                self._refresh()

        self._mirrors[kind.resource] = (Watch(kind, model, on_object, self._refresh), known)

    def _refresh(self) -> None:
        live = {name: known for name, (watch, known) in self._mirrors.items() if watch.live}
        self._rules.limit_ranges = live.get("limitranges")
        self._rules.priority_classes = live.get("priorityclasses")
        self._rules.runtime_classes = live.get("runtimeclasses")
        self._quotas = live.get("resourcequotas", {})
        self.admit.cache_clear()
        self.signals.notify()

    async def _keep_probing(self, namespace: str) -> None:
        while True:
            pause = _PROBE_SECONDS
            try:
                found = await probe_admission(self._api, namespace)
            except Exception as error:
                self._log.debug("HubSlice's dry run of a pod failed: %s", error)
                pause //= 10
            else:
                self._rules.every_pod_gets, self._rules.tolerates_own_resources = found
                self._refresh()
            await asyncio.sleep(pause)

    def _on_node(self, name: str, node: objects.Node | None) -> None:
        self._occupancy.set_node(name, NodeFacts.of(node) if node else None)
        self.signals.notify()

    def _on_pod(self, key: str, pod: objects.Pod | None) -> None:
        # Notebooks are left to their own watch: the one that starts and stops wait on.
        if pod is None:
            if any(key in notebooks.pods for notebooks in self._notebooks.values()):
                return
        elif component := pod.metadata.labels.get("component"):
            watched = self._notebooks
            if (pod.metadata.namespace, component) in watched or (None, component) in watched:
                return
        if not (pod and self._seat(key, pod)):
            self._occupancy.vacate(key)
        self.signals.notify()

    def _seat(self, key: str, pod: objects.Pod) -> bool:
        node = pod.spec.node_name or pod.status.nominated_node_name
        if node:
            self._occupancy.occupy(key, node, pod.spec.priority or 0, held_by(pod))
        return bool(node)

    def _on_notebook(self, key: str, whole: Json | None) -> None:
        annotations = whole["metadata"].get("annotations", {}) if whole else {}
        stamp = Stamp.read(annotations)
        if stamp:
            self.release(key, stamp.run)
        holding = None
        if whole is None or whole["status"].get("phase") in _FINISHED:
            self._occupancy.vacate(key)
        else:
            pod = msgspec.convert(whole, objects.Pod)
            if not self._seat(key, pod):
                spec = msgspec.convert(whole["spec"], objects.PodSpec)
                self._occupancy.expect(key, admit(spec, self._rules).demand)
            if HUB_USER in annotations and (not stamp or stamp.installation == self._installation):
                charge = stamped_charge(held_by(pod), stamp)
                holding = Holding(annotations[HUB_USER], charge, stamp.grant_id if stamp else None)
        self.holdings.set(key, holding)
        self.signals.notify(key)
        self.signals.notify()


def _start_key(key: str) -> str:
    return f"start:{key}"
