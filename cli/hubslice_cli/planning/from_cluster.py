"""A catalog whose templates fit a cluster's nodes."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from hubslice_config.loading import check_catalog
from hubslice_config.quantities import GIB, some_of

from .drafts import Draft, as_yaml, counted
from .node_dumps import Node, Taint
from .node_gpus import Offer, whole_cards
from .node_pools import CLOUD_POOL_LABELS, KARPENTER, FoundPool, find_pools
from .resources import Resources

_CPU_SIZES = {"small": Resources.of(1, 2 * GIB), "medium": Resources.of(4, 16 * GIB)}
_KARPENTER_NODES = 10
_INTRO = (
    "Drafted by `hubslice init --from-cluster`. Each template fits beside the DaemonSets, and all "
    "of a node's GPUs can be in use at once. A pool that has no node now is not seen."
)


def catalog_for(nodes: list[Node]) -> Draft:
    pools, left_out = find_pools(nodes)
    draft = Draft([_INTRO])
    draft.intro += [f"Left out: {some_of(names)} ({why})." for why, names in left_out.items()]
    for pool in pools:
        if pool.offers:
            _add_gpu_pools(draft, pool)
        else:
            _add_cpu_pool(draft, pool, prefixed=any(p is not pool and not p.offers for p in pools))
    if pools and pools[0].offers:
        _add_default_beside_gpus(draft, pools[0])
    if templates := draft.data.get("templates"):
        next(iter(templates.values()))["default"] = True
    return draft


def _add_pool(draft: Draft, pool: FoundPool, gpu: dict[str, Any]) -> str:
    entry: dict[str, Any] = {"labels": pool.labels}
    least = Resources(*map(min, zip(*(node.room for node in pool.nodes), strict=True)))
    notes = [
        f"{counted(len(pool.nodes), 'node')} ({some_of([node.name for node in pool.nodes])}), with "
        f"at least {least} for notebooks on each."
    ]
    if pool.taints:
        entry["tolerations"] = [_toleration(taint) for taint in pool.taints]
        notes.append("Remove the pool if its taints are meant to keep notebooks away.")
    if gpu:
        entry["gpu"] = gpu
    if KARPENTER in pool.labels:
        entry["autoscale"] = {"max_nodes": max(_KARPENTER_NODES, 2 * len(pool.nodes))}
        notes.append("max_nodes is a guess: set it from the limits of Karpenter's NodePool.")
    elif pool.labels.keys() & CLOUD_POOL_LABELS:
        notes.append("If it autoscales, add `autoscale: {max_nodes: N}`, or it is refused as full.")
    if pool.strangers:
        others = some_of([node.name for node in pool.strangers])
        notes.append(f"No label tells them from {others}: add one, to the nodes and here.")
    return draft.add("pools", _pool_name(pool, gpu), entry, " ".join(notes))


def _pool_name(pool: FoundPool, gpu: dict[str, Any]) -> str:
    own = [pool.labels[key] for key in (*CLOUD_POOL_LABELS, "pool") if key in pool.labels]
    words = own[:1] or [gpu.get("model", ""), gpu.get("profile", "")]
    name = re.sub(r"[^a-z0-9.]+", "-", "-".join(words).lower())[:40].strip("-.")
    return name or ("gpu" if pool.offers else "cpu")


def _toleration(taint: Taint) -> dict[str, str]:
    match = {"value": taint.value} if taint.value else {"operator": "Exists"}
    return {"key": taint.key, **match, "effect": taint.effect}


def _add_cpu_pool(draft: Draft, pool: FoundPool, prefixed: bool) -> None:
    name = _add_pool(draft, pool, {})
    largest = max(node.room for node in pool.nodes).part(Fraction(1))
    sizes = {size: Resources(*map(min, room, largest)) for size, room in _CPU_SIZES.items()}
    sizes["large"] = Resources(*map(min, Resources.of(16, 64 * GIB), largest))
    offered: list[Resources] = []
    for size, room in sizes.items():
        if all(room) and room not in offered:
            offered.append(room)
            draft.add("templates", f"{name}-{size}" if prefixed else size, _sized(name, room))


def _add_gpu_pools(draft: Draft, pool: FoundPool) -> None:
    """One pool, unless the nodes share some of their resources and not others."""
    names: dict[tuple[tuple[str, Any], ...], str] = {}
    for offer in pool.offers:
        if offer.settings not in names:
            names[offer.settings] = _add_pool(draft, pool, dict(offer.settings))
        name = names[offer.settings]
        for suffix, count in _counts(pool, offer):
            room = _room_for(pool, offer.share * count)
            if not all(room):
                draft.intro.append(
                    f"Left out: {offer.resource} of {name} (too little room for it)."
                )
                continue
            entry = _sized(name, room)
            if offer.settings:
                entry["gpu"] = {"mig": offer.mig} if offer.mig else {"count": count}
            else:
                entry["resources"] = {offer.resource: count}
            comment = f"{offer.warning} {_check_vgpu(draft, name, entry)}".strip()
            draft.add("templates", f"{name}{suffix}", entry, comment)


def _counts(pool: FoundPool, offer: Offer) -> Iterator[tuple[str, int]]:
    size = offer.mig or (
        not offer.settings and offer.resource.partition("mig-")[2][:16].strip(".-")
    )
    yield f"-{size}" if size else "", 1
    if dict(offer.settings).keys() == {"model"} and len(pool.offers) == 1:
        cards = min(whole_cards(node) or 1 for node in pool.nodes)
        yield from ((f"-x{count}", count) for count in (2, 4, 8) if count <= cards)


def _room_for(pool: FoundPool, cards: Fraction) -> Resources:
    """As large a part of each node as these are of its cards."""
    parts = (
        node.room.part(cards / sum(node.resources[o.resource] * o.share for o in pool.offers))
        for node in pool.nodes
    )
    return Resources(*map(min, zip(*parts, strict=True)))


def _check_vgpu(draft: Draft, pool: str, template: dict[str, Any]) -> str:
    """A node can be too small to serve its vGPU well, and no template can make up for that."""
    entry = draft.data["pools"][pool]
    if entry.get("gpu", {}).get("mig") != "vgpu":
        return ""
    alone = as_yaml({"pools": {pool: entry}, "templates": {pool: template}})
    if not (warnings := [warning.message for warning in check_catalog(alone.encode()).warnings]):
        return ""
    return f"Its nodes are small for their vGPU, so `hubslice check` warns: {'; '.join(warnings)}."


def _add_default_beside_gpus(draft: Draft, pool: FoundPool) -> None:
    room = Resources(*map(min, _CPU_SIZES["small"], _room_for(pool, pool.offers[0].share)))
    if all(room):
        comment = "Every node has GPUs, so this takes cores and memory that a GPU may need."
        others = draft.data.pop("templates", {})
        name = "small" if "small" not in others else "no-gpu"
        draft.add("templates", name, _sized(next(iter(draft.data["pools"])), room), comment)
        draft.data["templates"] |= others


def _sized(pool: str, room: Resources) -> dict[str, Any]:
    return {"pool": pool, **room.typed()}
