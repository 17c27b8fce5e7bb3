"""Clears the batch pods off a node that is being taken back."""

from collections.abc import Collection
from http import HTTPStatus
from typing import NamedTuple

from hubslice_config.opening_hours import Batch
from hubslice_config.periods import seconds

from ..cluster.node_marks import FOR_BATCH, FOR_NOTEBOOKS, gets_past
from ..cluster.occupancy import Occupancy
from ..cluster.watch import ApiRefused
from .node_api import BatchPod, NodeApi

_AGAIN_SECONDS = 10
_SHORTEST_GRACE = 30
_CLOCK_SKEW = 60
_NOTEBOOK = "hub.jupyter.org/username"

ENDING = "have not ended"
_NOT_SELECTED = "came as batch work, but the catalog does not select them, so they are not evicted"
_RETURNS = f"tolerate the taint {FOR_NOTEBOOKS}, so they come back when they are evicted"
_PROTECTED = "cannot be evicted, because a PodDisruptionBudget protects them"


class _Look(NamedTuple):
    grounds: object
    at: int
    first: frozenset[str]
    """The uids of the pods that were there when the node was called back."""
    left: dict[str, str]


class Evictor:
    def __init__(self, occupancy: Occupancy, api: NodeApi) -> None:
        self._occupancy, self._api = occupancy, api
        self._looks: dict[str, _Look] = {}

    def forget_but(self, nodes: Collection[str]) -> None:
        self._looks = {node: look for node, look in self._looks.items() if node in nodes}

    async def clear(self, node: str, batch: Batch, grace: int, now: int) -> dict[str, str]:
        """Returns the pods that are still there, each with why."""
        grounds, last = (batch, set(self._occupancy.occupants_of(node))), self._looks.get(node)
        if last and last.grounds == grounds and last.at <= now < last.at + _AGAIN_SECONDS:
            return last.left
        pods = [pod for pod in await self._api.pods_on(node) if not _belongs_there(pod)]
        first = last.first if last else frozenset(pod.metadata.uid for pod in pods)
        left = {}
        for pod in pods:
            tolerations = pod.spec.tolerations
            comes_by_day = gets_past(tolerations, FOR_NOTEBOOKS)
            if not _is_selected(pod, batch):
                if gets_past(tolerations, FOR_BATCH) and not comes_by_day:
                    left[pod.key] = _NOT_SELECTED
            elif comes_by_day and pod.metadata.uid not in first:
                left[pod.key] = _RETURNS  # evicting it again and again would only fail its Job
            else:
                left[pod.key] = await self._evict(pod, max(grace, _SHORTEST_GRACE), now)
        self._looks[node] = _Look(grounds, now, first, left)
        return left

    async def _evict(self, pod: BatchPod, grace: int, now: int) -> str:
        gone_by = pod.metadata.deletion_timestamp
        if gone_by is None or seconds(gone_by) > now + grace + _CLOCK_SKEW:
            try:
                await self._api.evict(pod, grace)
            except ApiRefused as error:
                if error.status == HTTPStatus.TOO_MANY_REQUESTS and "disruption" in str(error):
                    return _PROTECTED
                return f"cannot be evicted (HTTP {error.status})"
        return ENDING


def _is_selected(pod: BatchPod, batch: Batch) -> bool:
    in_namespace = not batch.namespaces or pod.metadata.namespace in batch.namespaces
    return in_namespace and batch.labels.items() <= pod.metadata.labels.items()


def _belongs_there(pod: BatchPod) -> bool:
    """Any hub's notebook, a DaemonSet's pod or a static one, however wide the selection."""
    owners = {owner.kind for owner in pod.metadata.owner_references}
    return _NOTEBOOK in pod.metadata.annotations or not owners.isdisjoint(("DaemonSet", "Node"))
