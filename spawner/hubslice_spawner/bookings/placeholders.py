"""Keeps a pod in each empty seat of an autoscaled pool, so that its nodes are up in time."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..cluster.estimate import PLACEHOLDER_LABEL, read_estimate
from ..cluster.own_pods import OwnPods
from ..cluster.pod_api import PodApi
from ..cluster.rules import ClusterRules
from ..cluster.watch import ApiRefused
from ..cluster.workload_pod import FINISHED
from ..notices.alerts import Alerts
from ..signals import WORKLOADS, Changes
from ..store.bookings import Booking
from .seats import Bookings

log = logging.getLogger(__name__)

_RECHECK_SECONDS = 15


@dataclass
class PlaceholderController:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _installation: str
    _namespace: str | None
    _bookings: Bookings
    _rules: ClusterRules
    _pods: OwnPods
    _pod_api: PodApi
    _alerts: Alerts
    _changes: Changes

    def __post_init__(self) -> None:
        self._done: object = None
        self._done_at = 0
        self._namespaces = {self._namespace} if self._namespace else set()

    async def rest(self) -> None:
        await asyncio.sleep(0.1)
        await self._changes.wait(WORKLOADS, 1)

    async def reconcile(self) -> None:
        if not self._pods.live:
            return
        now, wanted = self._clock(), self._wanted()
        recheck = wanted and not 0 <= now - self._done_at < _RECHECK_SECONDS
        if wanted == self._done and not recheck:
            return
        try:
            await self._bring_about(wanted)
        except ApiRefused as error:
            log.warning("HubSlice cannot keep its placeholder pods: %s", error)
            problem = "The cluster refuses the pods that bring nodes up for a booking. See the log."
            self._alerts.set("placeholders", problem if wanted else None)
        else:
            self._alerts.set("placeholders", None)
        self._done, self._done_at = wanted, now

    def _wanted(self) -> dict[int, int]:
        """By booking. With a namespace for each user, the hub has none to put them in."""
        wanted = {}
        for number, booking in self._bookings.active.items():
            template = self._catalog().templates.get(booking.template)
            pool = template and self._catalog().pool_of(template)
            if pool and pool.autoscale and booking.is_open(self._clock()) and self._namespace:
                wanted[number] = self._bookings.empty_seats(number, booking)
                self._namespaces.add(read_estimate(booking.estimate).namespace)
        return wanted

    async def _bring_about(self, wanted: dict[int, int]) -> None:
        bookings = self._bookings.active
        existing = {}
        for namespace in self._namespaces:
            for pod in await self._pod_api.labelled(
                namespace, f"{PLACEHOLDER_LABEL}={self._installation}"
            ):
                existing[f"{namespace}/{pod['metadata']['name']}"] = pod

        def usefulness(key: str) -> int:
            """Of those that exist, the ones with a node go first: someone is about to take it."""
            pod = existing.get(key)
            return 2 if pod is None else int("nodeName" in pod["spec"])

        kept: dict[str, Booking] = {}
        for number, count in wanted.items():
            if booking := bookings.get(number):
                keys = sorted(self._bookings.placeholder_keys(number, booking), key=usefulness)
                kept |= dict.fromkeys(keys[:count], booking)
        for key, pod in existing.items():
            if key not in kept or pod["status"].get("phase") in FINISHED:
                await self._pod_api.delete(key, pod["metadata"]["uid"], 0)
        for key in kept.keys() - existing.keys():
            estimate, seconds = read_estimate(kept[key].estimate), kept[key].ends_at - self._clock()
            name, effective = key.partition("/")[2], self._rules.effective_pod(estimate.spec)
            manifest = estimate.placeholder(name, self._installation, effective, max(seconds, 1))
            await self._pod_api.create(estimate.namespace, manifest)
