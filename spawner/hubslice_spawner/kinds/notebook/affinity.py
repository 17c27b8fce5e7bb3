"""Narrows the nodes on which a pod may land."""

from typing import Any

from kubespawner import KubeSpawner


def require_of_node(spawner: KubeSpawner, pod: Any, kind: str, requirement: dict[str, Any]) -> None:
    """`kind` is matchExpressions or matchFields. Twice changes no more."""
    # Hooks and raw overrides leave dicts and models side by side.
    serialize = spawner.api.api_client.sanitize_for_serialization
    affinity = pod.spec.affinity = serialize(pod.spec.affinity) or {}
    required = affinity.setdefault("nodeAffinity", {}).setdefault(
        "requiredDuringSchedulingIgnoredDuringExecution", {}
    )
    required["nodeSelectorTerms"] = required.get("nodeSelectorTerms") or [{}]
    for term in required["nodeSelectorTerms"]:
        if requirement not in term.setdefault(kind, []):
            term[kind].append(requirement)
