"""Lets a notebook onto the nodes that are open to it, and keeps it off those that are not."""

from typing import Any

import msgspec
from kubespawner import KubeSpawner

from hubslice_config import Catalog

from ...cluster.node_marks import CLOSED, FOR_BATCH, NOTEBOOK_TOLERATION, gets_past
from ...cluster.objects import Toleration
from .affinity import require_of_node

_NOT_CLOSED = {"key": CLOSED, "operator": "DoesNotExist"}


def has_shifts(catalog: Catalog) -> bool:
    return any(pool.hours and pool.hours.marks_nodes for pool in catalog.pools.values())


def follow_shifts(spawner: KubeSpawner, pod: Any) -> None:
    """For every notebook, since one without a pool may land in any. Twice changes no more."""
    # Hooks and raw overrides leave dicts and models side by side.
    serialize = spawner.api.api_client.sanitize_for_serialization
    tolerations = serialize(pod.spec.tolerations) or []
    if NOTEBOOK_TOLERATION not in tolerations:
        pod.spec.tolerations = [*tolerations, NOTEBOOK_TOLERATION]
    if not gets_past(msgspec.convert(tolerations, list[Toleration]), FOR_BATCH):
        return
    # No taint stops a pod that tolerates everything.
    require_of_node(spawner, pod, "matchExpressions", _NOT_CLOSED)
