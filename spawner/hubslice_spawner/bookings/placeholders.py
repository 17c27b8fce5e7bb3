"""Keeps a pod in each empty seat of an autoscaled pool, so that its nodes are up in time."""

from ..admission.gate import Gate
from ..cluster.estimate import PLACEHOLDER_LABEL, read_estimate
from ..cluster.watch import ApiRefused
from ..cluster.workload_pod import FINISHED
from ..notices.notifier import Notifier
from ..store.sharing import Booking

_RECHECK_SECONDS = 15


class Placeholders:
    def __init__(self, gate: Gate, messenger: Notifier) -> None:
        self._gate, self._messenger = gate, messenger
        self._done: object = None
        self._done_at = 0
        self._namespaces = {gate.view.namespace} if gate.view.namespace else set()

    async def reconcile(self) -> None:
        gate, now, wanted = self._gate, self._gate.clock(), self._wanted()
        recheck = wanted and not 0 <= now - self._done_at < _RECHECK_SECONDS
        if wanted == self._done and not recheck:
            return
        try:
            await self._bring_about(wanted)
        except ApiRefused as error:
            gate.log.warning("HubSlice cannot keep its placeholder pods: %s", error)
            problem = "The cluster refuses the pods that bring nodes up for a booking. See the log."
            self._messenger.alert("placeholders", problem if wanted else None)
        else:
            self._messenger.alert("placeholders", None)
        self._done, self._done_at = wanted, now

    def _wanted(self) -> dict[int, int]:
        """By booking. With a namespace for each user, the hub has none to put them in."""
        gate, wanted = self._gate, {}
        for number, booking in gate.bookings.all.items.items():
            template = gate.catalog.templates.get(booking.template)
            pool = template and gate.catalog.pool_of(template)
            if pool and pool.autoscale and booking.is_open(gate.clock()) and gate.view.namespace:
                wanted[number] = gate.bookings.empty_seats(number, booking)
                self._namespaces.add(read_estimate(booking.outline).namespace)
        return wanted

    async def _bring_about(self, wanted: dict[int, int]) -> None:
        gate, view, bookings = self._gate, self._gate.view, dict(self._gate.bookings.all.items)
        existing = {}
        for namespace in self._namespaces:
            for pod in await view.requests.labelled(
                namespace, f"{PLACEHOLDER_LABEL}={view.installation}"
            ):
                existing[f"{namespace}/{pod['metadata']['name']}"] = pod

        def usefulness(key: str) -> int:
            """Of those that exist, the ones with a node go first: someone is about to take it."""
            pod = existing.get(key)
            return 2 if pod is None else int("nodeName" in pod["spec"])

        kept: dict[str, Booking] = {}
        for number, count in wanted.items():
            if booking := bookings.get(number):
                keys = sorted(gate.bookings.placeholder_keys(number, booking), key=usefulness)
                kept |= dict.fromkeys(keys[:count], booking)
        for key, pod in existing.items():
            if key not in kept or pod["status"].get("phase") in FINISHED:
                await view.requests.delete(key, pod["metadata"]["uid"], 0)
        for key in kept.keys() - existing.keys():
            outline, seconds = read_estimate(kept[key].outline), kept[key].ends_at - gate.clock()
            name, admitted = key.partition("/")[2], view.effective_pod(outline.spec)
            manifest = outline.placeholder(name, view.installation, admitted, max(seconds, 1))
            await view.requests.create(outline.namespace, manifest)
