"""Sorts a cluster's nodes into pools, and finds the labels that select each."""

import re
from collections import defaultdict
from typing import NamedTuple

from .node_dumps import Node, Taint
from .node_gpus import TELLING_LABELS, Offer, has_cards, offers_of

KARPENTER = "karpenter.sh/nodepool"
HOSTNAME = "kubernetes.io/hostname"
CLOUD_POOL_LABELS = (
    KARPENTER,
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kubernetes.azure.com/agentpool",
    "agentpool",
)
_POOL_LABELS = (*CLOUD_POOL_LABELS, "pool")
_PREFERRED = (*TELLING_LABELS, "node.kubernetes.io/instance-type", "hub.jupyter.org/node-purpose")
_OF_ITS_STATE = ("node.kubernetes.io/", "node.cloudprovider.", "karpenter.sh/", "ToBeDeletedBy")
_NOT_FOR_NOTEBOOKS = re.compile(
    r"node-role\.kubernetes\.io/(control-plane|master|etcd)\b|CriticalAddonsOnly\b"
    r"|hub\.jupyter\.org.dedicated=core:"
)
_FOR_NOTEBOOKS = re.compile(
    r"hub\.jupyter\.org.dedicated=user:|kubernetes\.azure\.com/scalesetpriority="
    r"|cloud\.google\.com/gke-(spot|preemptible)="
)


class FoundPool(NamedTuple):
    nodes: list[Node]
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    offers: tuple[Offer, ...]
    strangers: list[Node]
    """Other nodes that its pods could land on, since no label tells them apart."""


def find_pools(nodes: list[Node]) -> tuple[list[FoundPool], dict[str, list[str]]]:
    """Pools without GPUs come first. Also gives the nodes that are left out, by reason."""
    groups: dict[tuple[object, ...], list[Node]] = defaultdict(list)
    left_out: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if reason := _why_not(node):
            left_out[reason].append(node.name)
        else:
            groups[(*_pool_label(node).items(), _taints(node), offers_of(node))].append(node)
    pools = []
    for group in groups.values():
        pool = _pool(group, nodes)
        # A GPU of another kind would be charged wrongly, so there each node stands alone.
        if pool.offers and pool.strangers and all(HOSTNAME in node.labels for node in group):
            pools += [_pool([node], nodes) for node in group]
        else:
            pools.append(pool)
    return sorted(pools, key=lambda pool: (bool(pool.offers), -len(pool.nodes))), left_out


def _why_not(node: Node) -> str:
    taints, offers = [str(taint) for taint in _taints(node)], offers_of(node)
    if node.labels.get("kubernetes.io/os", "linux") != "linux":
        return "not Linux"
    if not node.in_service:
        return "cordoned, or not ready"
    for taint in taints:
        if _NOT_FOR_NOTEBOOKS.match(taint):
            return f"tainted {taint}"
    if has_cards(node) and not offers:
        return "no GPU is allocatable, although labels name one; look at the device plugin"
    for taint in taints:
        if not (offers or _FOR_NOTEBOOKS.match(taint)):
            return f"tainted {taint}"
    if min(node.room) <= 0:
        return "no cores or memory are allocatable beside DaemonSets"
    return ""


def _taints(node: Node) -> tuple[Taint, ...]:
    """Those that keep pods away for good."""
    hard = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return tuple(sorted((t for t in hard if not t.key.startswith(_OF_ITS_STATE)), key=str))


def _pool_label(node: Node) -> dict[str, str]:
    return next(({key: node.labels[key]} for key in _POOL_LABELS if node.labels.get(key)), {})


def _pool(group: list[Node], everyone: list[Node]) -> FoundPool:
    first, names = group[0], {node.name for node in group}
    labels, taints, offers = _pool_label(first), _taints(first), offers_of(first)
    shared = {k: v for k, v in first.labels.items() if all(n.labels.get(k) == v for n in group)}
    if offers and not labels:
        labels = next(({key: shared[key]} for key in TELLING_LABELS if shared.get(key)), {})
    strangers = [
        node
        for node in everyone
        if node.name not in names and node.in_service and labels.items() <= node.labels.items()
        if set(_taints(node)) <= set(taints)
        if not offers or any(offer.resource in node.resources for offer in offers)
    ]
    for key in sorted(shared, key=lambda key: (key not in _PREFERRED, key == HOSTNAME, key)):
        alike = [node for node in strangers if node.labels.get(key) == shared[key]]
        if len(alike) < len(strangers) and (key in _PREFERRED or not alike):
            labels[key], strangers = shared[key], alike
    return FoundPool(group, labels, taints, offers, strangers)
