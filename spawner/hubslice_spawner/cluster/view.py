"""Joins the watches into one view: who holds what, and what room is left."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from hubslice_config.periods import seconds

from ..admission.holdings import Holdings
from ..admission.promises import Promises
from ..admission.reservations import Reservations
from ..policy.availability import Availability, Shortage
from ..signals import Signals
from . import objects
from .amounts import held_by
from .dry_run import dry_run_pod
from .effective_pod import ApiServerRules, EffectivePod, effective_pod
from .occupancy import Occupancy
from .placement import NodeFacts
from .pod_api import PodApi
from .pod_watches import Json, NotebookPods, PodEvents
from .resource_quotas import namespace_availability
from .specs import shared_spec
from .watch import Kind, Watch
from .workload_pod import FINISHED, Adopt, WorkloadPod, read_pod

T = TypeVar("T")

_PROBE_SECONDS = 600
_NODE_MAY_COME_SECONDS = 10


class ClusterView:
    """`signals` tells of a notebook's pod under its key, of any change under None, and of
    what the ledger follows under "servers".
    """

    requests: PodApi

    def __init__(
        self,
        installation: str,
        namespace: str | None,
        adopt: Adopt,
        clock: Callable[[], int],
        log: logging.Logger,
    ) -> None:
        """`namespace` is None where each user has their own."""
        self.signals = Signals()
        self.holdings = Holdings()
        self.servers: dict[str, WorkloadPod] = {}  # by pod key
        self.departed: dict[str, tuple[WorkloadPod, int]] = {}  # by run, until the ledger has them
        self.servers_changed = False
        self.on_end: Callable[[WorkloadPod], None] = lambda _: None
        """Called once for each server whose pod has finished or is gone."""
        self.on_oom: Callable[[WorkloadPod], None] = lambda _: None
        """Called when a container is killed for memory, and its pod goes on."""
        self._node_health: dict[str, tuple[bool, int | None]] = {}
        self._removed_nodes: set[str] = set()
        self.installation, self._adopt, self._clock = installation, adopt, clock
        self.namespace = namespace
        self._log = log
        self.api: Any = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self.occupancy = Occupancy()
        self.promises = Promises(self.occupancy, self.servers)
        self.reservations = Reservations(
            self.servers, self.holdings, self.occupancy, self.promises, self.signals
        )
        self._rules = ApiServerRules()
        self._notebooks: dict[tuple[str | None, str], NotebookPods] = {}
        self._events: dict[str | None, PodEvents] = {}
        self._mirrors: dict[str, tuple[Watch[Any], dict[str, Any]]] = {}
        self.quotas: dict[str, objects.ResourceQuota] = {}
        self.effective_pod = lru_cache(maxsize=2048)(lambda spec: effective_pod(spec, self._rules))

        unfinished = ",".join(f"status.phase!={phase}" for phase in FINISHED)
        self.nodes = Watch(Kind("nodes"), objects.Node, self._on_node, self._refresh)
        self.pods = Watch(Kind("pods", fields=unfinished), objects.Pod, self._on_pod, self._refresh)
        self._mirror(Kind("priorityclasses", "scheduling.k8s.io"), objects.PriorityClass)
        self._mirror(Kind("runtimeclasses", "node.k8s.io"), objects.RuntimeClass)
        if namespace:
            self._mirror(Kind("limitranges", namespace=namespace), objects.LimitRange)
            self._mirror(Kind("resourcequotas", namespace=namespace), objects.ResourceQuota)

    def start(self, api: Any) -> None:
        self.api, self.requests = api, PodApi(api)
        if self.namespace:
            self.in_background(self._keep_probing(self.namespace))
        for watch in self._watches():
            self.in_background(watch.run(api, self._log))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def in_background(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def notebooks(self, namespace: str | None, component: str) -> NotebookPods:
        if (namespace, component) not in self._notebooks:
            pods = NotebookPods(namespace, component, self._on_notebook, self._refresh)
            self._notebooks[namespace, component] = pods
            self.in_background(pods.watch.run(self.api, self._log))
        return self._notebooks[namespace, component]

    def events(self, namespace: str | None) -> PodEvents:
        if namespace not in self._events:
            events = self._events[namespace] = PodEvents(namespace, self.signals, self._refresh)
            self.in_background(events.watch.run(self.api, self._log))
        return self._events[namespace]

    @property
    def knows_holdings(self) -> bool:
        return all(pods.watch.live or self.is_closed(pods) for pods in self._notebooks.values())

    def is_closed(self, pods: NotebookPods) -> bool:
        """A namespace that some profile names and we were never let into holds nothing of ours."""
        watch = pods.watch
        return watch.forbidden and not watch.listed and watch.kind.namespace != self.namespace

    @property
    def knows_capacity(self) -> bool:
        return self.nodes.live and self.pods.live and self.knows_holdings

    def missing_rules(self) -> list[str]:
        return [watch.kind.rule for watch in self._watches() if watch.forbidden]

    def room(self, pod: EffectivePod) -> Availability:
        if pod.forbidden:
            return Availability(0, Shortage.NAMESPACE_FORBIDS, pod.forbidden)
        self.promises.settle()
        share = None
        if self.quotas:
            on_their_way = [*self.reservations.on_their_way(), *self.promises.ahead()]
            share = namespace_availability(pod, self.quotas.values(), on_their_way)
            if share and not share.free:
                return share
        if not self.knows_capacity:
            return Availability(None, cause="The hub cannot see what is free at the moment.")
        if pod.unjudgeable:
            return Availability(None, cause=pod.unjudgeable)
        room = self.occupancy.room(pod.demand)
        return Availability(share.free) if share and (share.free or 0) < (room.free or 0) else room

    def count_nodes(self, labels: dict[str, str]) -> int:
        return self.occupancy.count_nodes(tuple(labels.items()))

    def node_health(self, server: WorkloadPod) -> tuple[bool, int | None] | None:
        """Whether its node is ready, and since when if we know. None where we cannot tell."""
        if not self.nodes.live or server.bound_at is None:
            return None
        if health := self._node_health.get(server.node):
            return health
        # The watch may have yet to show a new node.
        return None if self._clock() < server.bound_at + _NODE_MAY_COME_SECONDS else (False, None)

    def has_lost_node(self, server: WorkloadPod) -> bool:
        health = self.node_health(server)
        return health is not None and not health[0]

    def lacks_node(self, server: WorkloadPod) -> bool:
        return server.node in self._removed_nodes or server.node not in self._node_health

    def pod(self, key: str) -> Json:
        """The whole pod of one of `servers`."""
        return next(each.pods[key] for each in self._notebooks.values() if key in each.pods)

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
                self.promises.renew()
                self.signals.notify()
            else:
                self._refresh()

        self._mirrors[kind.resource] = (Watch(kind, model, on_object, self._refresh), known)

    def _refresh(self) -> None:
        live = {name: known for name, (watch, known) in self._mirrors.items() if watch.live}
        self._rules.limit_ranges = live.get("limitranges")
        self._rules.priority_classes = live.get("priorityclasses")
        self._rules.runtime_classes = live.get("runtimeclasses")
        self.quotas = live.get("resourcequotas", {})
        self.effective_pod.cache_clear()
        self.promises.renew()
        self.tell_of_servers()

    async def _keep_probing(self, namespace: str) -> None:
        while True:
            pause = _PROBE_SECONDS
            try:
                found = await dry_run_pod(self.api, namespace)
            except Exception as error:
                self._log.debug("HubSlice's dry run of a pod failed: %s", error)
                pause //= 10
            else:
                self._rules.every_pod_gets, self._rules.tolerates_own_resources = found
                self._refresh()
            await asyncio.sleep(pause)

    def _on_node(self, name: str, node: objects.Node | None) -> None:
        self.occupancy.set_node(name, NodeFacts.of(node) if node else None)
        former = self._node_health.pop(name, None)
        if node:
            ready = next((c for c in node.status.conditions if c.type == "Ready"), None)
            since = ready and ready.last_transition_time
            is_ready = ready is None or ready.status == "True"
            self._node_health[name] = (is_ready, seconds(since) if since else None)
            self._removed_nodes.discard(name)
        elif former and self.nodes.live:
            self._remember_removal(name, former)
        if former != self._node_health.get(name):
            self.tell_of_servers()
        self.signals.notify()

    def _remember_removal(self, name: str, former: tuple[bool, int | None]) -> None:
        """For as long as servers are bound to it."""
        self._node_health[name] = (False, self._clock()) if former[0] else former
        self._removed_nodes.add(name)
        for unused in self._removed_nodes - {server.node for server in self.servers.values()}:
            self._removed_nodes.remove(unused)
            self._node_health.pop(unused, None)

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
            self.occupancy.vacate(key)
        self.signals.notify()

    def _seat(self, key: str, pod: objects.Pod) -> bool:
        node = pod.spec.node_name or pod.status.nominated_node_name
        if node:
            self.occupancy.occupy(key, node, pod.spec.priority or 0, held_by(pod))
        return bool(node)

    def _on_notebook(self, key: str, whole: Json | None) -> None:
        server = None
        if whole is None or whole["status"].get("phase") in FINISHED:
            self.occupancy.vacate(key)
        if whole:
            pod = msgspec.convert(whole, objects.Pod)
            if pod.status.phase not in FINISHED and not self._seat(key, pod):
                self.occupancy.expect(key, self.effective_pod(shared_spec(whole["spec"])).demand)
            server = read_pod(key, whole, pod, self.installation, self._adopt)

        former = self.servers.pop(key, None)
        if former and whole is None:
            for events in self._events.values():
                events.forget(former.uid)
        # After a gap in the watch nobody knows when it went, and the ledger must look for evidence.
        if former and whole is None and self.knows_holdings:
            self.departed[former.stamp.run] = (former, self._clock())
        if server:
            self.servers[key] = server
            self.reservations.release(key, server.stamp.run)
        self.holdings.set(key, server.stamp if server and not server.finished else None)
        self.reservations.follow(key)
        if former and not former.finished:
            if not server or server.uid != former.uid or server.finished:
                self.on_end(former)
            elif server.last_oom not in (None, former.last_oom):
                self.on_oom(server)
        self.signals.notify(key)
        self.tell_of_servers()

    def tell_of_servers(self) -> None:
        self.servers_changed = True
        self.signals.notify("servers")
        self.signals.notify()
