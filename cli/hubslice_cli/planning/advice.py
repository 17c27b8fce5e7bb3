"""Which pools to grow or shrink, going by what ran and what was refused."""

import math
from collections import Counter
from fractions import Fraction
from typing import Literal, NamedTuple

from hubslice_config.catalog import Catalog, Pool
from hubslice_config.gpu_facts import find_model
from hubslice_config.gpu_requests import MIG_PREFIX
from hubslice_config.quantities import format_cards

from .demand import Use, peak
from .drafts import counted
from .node_dumps import Node
from .resources import Resources
from .slice_advice import SliceAdvice, advise_slices

Verdict = Literal["grow", "repartition", "keep", "shrink"]
_HEADROOM = Fraction(11, 10)


class Peak(NamedTuple):
    size: Resources
    cards: Fraction

    @classmethod
    def of(cls, uses: list[Use]) -> "Peak":
        millicores = peak(uses, lambda use: use.size.millicores)
        size = Resources(int(millicores), int(peak(uses, lambda use: use.size.memory)))
        return cls(size, Fraction(peak(uses, lambda use: use.cards)))

    def __str__(self) -> str:
        return f"{format_cards(self.cards)}, {self.size}" if self.cards else str(self.size)


class PoolAdvice(NamedTuple):
    pool: str
    verdict: Verdict
    reason: str
    ran: Peak
    wanted: Peak
    turned_away: int
    nodes: int | None
    nodes_needed: int | None
    slices: SliceAdvice | None
    cards_a_node: int


def advise(catalog: Catalog, uses: list[Use], nodes: list[Node] | None) -> list[PoolAdvice]:
    return [
        _advise(
            name,
            pool,
            [use for use in uses if use.pool == name],
            nodes and [node for node in nodes if pool.labels.items() <= node.labels.items()],
        )
        for name, pool in catalog.pools.items()
    ]


def _advise(name: str, pool: Pool, uses: list[Use], nodes: list[Node] | None) -> PoolAdvice:
    refused = [use for use in uses if use.refused]
    slices = _slices(pool, uses, nodes)
    needed = _nodes_needed(uses, nodes, slices) if nodes else None
    advice = PoolAdvice(
        name,
        "keep",
        "",
        Peak.of([use for use in uses if not use.refused]),
        Peak.of(uses),
        len(refused),
        None if nodes is None else len(nodes),
        None if needed is None else math.ceil(needed * (1 if refused else _HEADROOM)),
        slices,
        min(map(_cards, nodes or ()), default=1) or 1,
    )
    if refused:
        verdict, reason = _after_refusals(advice, refused)
    else:
        verdict, reason = _without_refusals(advice, pool, bool(uses))
    return advice._replace(verdict=verdict, reason=reason)


def _after_refusals(advice: PoolAdvice, refused: list[Use]) -> tuple[Verdict, str]:
    said = f"{counted(len(refused), 'start')} found no room."
    if (slices := advice.slices) and slices.better and slices.served_by_better == slices.wanted:
        return "repartition", f"{said} Its cards would have held them all in another layout."
    if never := sorted({use.template for use in refused if use.refused == "never_fits"}):
        said += f" None of its nodes could host {', '.join(never)}, so more of the same won't do."
    if advice.nodes and advice.nodes_needed and advice.nodes_needed > advice.nodes:
        return "grow", f"{said} Add {counted(advice.nodes_needed - advice.nodes, 'node')}."
    if advice.nodes and not never:
        said += " Its present nodes would have done, so it has grown since, or other pods use them."
    more = Peak(advice.wanted.size.less(advice.ran.size), advice.wanted.cards - advice.ran.cards)
    if not (more.cards or any(more.size)):
        more = Peak.of(refused)
    return "grow", f"{said} Make room for {more} more."


def _without_refusals(advice: PoolAdvice, pool: Pool, used: bool) -> tuple[Verdict, str]:
    if pool.autoscale:
        return "keep", "It scales by itself, and refuses nobody: hold max_nodes against its peak."
    if not used:
        return "shrink", "Nobody used it."
    if not (advice.nodes and advice.nodes_needed):
        return "keep", "Nobody was turned away. If it is much larger than its peak, shrink it."
    if spare := max(0, advice.nodes - advice.nodes_needed):
        enough = counted(advice.nodes_needed, "node")
        return "shrink", f"Remove {spare}: {enough} would have held its peak and a tenth more."
    return "keep", "Nobody was turned away, and no node was to spare at its peak."


def _slices(pool: Pool, uses: list[Use], nodes: list[Node] | None) -> SliceAdvice | None:
    gpu = pool.gpu
    if not (gpu and gpu.mig == "mixed" and gpu.replicas == 1 and (model := find_model(gpu.model))):
        return None
    if not nodes:
        return advise_slices(model, uses, None, None)
    present: Counter[str] = Counter()
    for node in nodes:
        slices = {name: n for name, n in node.resources.items() if name.startswith(MIG_PREFIX)}
        present.update({name.removeprefix(MIG_PREFIX): n for name, n in slices.items()})
    cut = sum(_cards(node) - node.resources.get(gpu.resource, 0) for node in nodes)
    return advise_slices(model, uses, present, cut)


def _cards(node: Node) -> int:
    count = node.labels.get("nvidia.com/gpu.count", "")
    return int(count) if count.isdecimal() else 0


def _nodes_needed(uses: list[Use], nodes: list[Node], slices: SliceAdvice | None) -> Fraction:
    """A server counts as the part of a node that it takes among others of its size."""
    kinds = Counter((node.room, tuple(node.resources.items())) for node in nodes)
    parts: dict[tuple[object, ...], Fraction] = {}
    for use in uses:
        if (use.size, use.cards, use.template) not in parts:
            held = sum(n * _holds(room, dict(has), use) for (room, has), n in kinds.items())
            parts[use.size, use.cards, use.template] = Fraction(len(nodes), held or len(nodes))
    needed = Fraction(peak(uses, lambda use: parts[use.size, use.cards, use.template]))
    if slices and slices.cards:
        needed = max(needed, Fraction(slices.for_the_peak.total() * len(nodes), slices.cards))
    return needed


def _holds(room: Resources, resources: dict[str, int], use: Use) -> int:
    counts = [resources.get("pods", 110), *([room.holds(use.size)] if any(use.size) else [])]
    # Slices are counted by the cards that they need, in whichever layout.
    if use.gpu and not use.gpu.resource.startswith(MIG_PREFIX):
        counts.append(resources.get(use.gpu.resource, 0) // use.gpu.count)
    elif use.cards and not use.gpu:
        counts.append(resources.get("nvidia.com/gpu", 0) // math.ceil(use.cards) or 1)
    return min(counts)
