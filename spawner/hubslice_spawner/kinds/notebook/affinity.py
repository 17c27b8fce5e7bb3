"""Narrows the nodes on which a pod may land."""

from collections.abc import Sequence
from typing import Any

import msgspec
from kubespawner import KubeSpawner

from ...cluster.objects import NodeTerm


def require_of_node(spawner: KubeSpawner, pod: Any, kind: str, requirement: dict[str, Any]) -> None:
    """`kind` is matchExpressions or matchFields. Twice changes no more."""
    required = _required(spawner, pod)
    required["nodeSelectorTerms"] = required.get("nodeSelectorTerms") or [{}]
    for term in required["nodeSelectorTerms"]:
        if requirement not in term.setdefault(kind, []):
            term[kind].append(requirement)


def set_node_terms(spawner: KubeSpawner, pod: Any, terms: Sequence[NodeTerm]) -> None:
    """In place of those that it has."""
    _required(spawner, pod)["nodeSelectorTerms"] = msgspec.json.decode(msgspec.json.encode(terms))


def _required(spawner: KubeSpawner, pod: Any) -> dict[str, Any]:
    # Hooks and raw overrides leave dicts and models side by side.
    serialize = spawner.api.api_client.sanitize_for_serialization
    affinity = pod.spec.affinity = serialize(pod.spec.affinity) or {}
    required: dict[str, Any] = affinity.setdefault("nodeAffinity", {}).setdefault(
        "requiredDuringSchedulingIgnoredDuringExecution", {}
    )
    return required
