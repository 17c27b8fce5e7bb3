"""Advice as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from hubslice_config.quantities import format_number

from .advice import Peak, PoolAdvice
from .cards import Layout
from .drafts import counted
from .mig_config import NodeConfig, node_configs
from .slice_advice import SliceAdvice
from .working import layouts_json, number, room_json, table


def advice_text(pools: list[PoolAdvice], notes: list[str]) -> str:
    return "\n\n".join([*map(_pool_text, pools), *notes])


def _pool_text(advice: PoolAdvice) -> str:
    rows = [("  Most that ran", str(advice.ran))]
    if advice.turned_away:
        rows.append(("  Most wanted", str(advice.wanted)))
    if advice.nodes is not None:
        rows.append(("  Nodes", str(advice.nodes)))
    if advice.slices:
        rows += [(f"  {what}", text) for what, text in _slice_rows(advice.slices)]
    return f"{advice.pool}: {advice.verdict}. {advice.reason}\n{table(rows)}"


def _slice_rows(slices: SliceAdvice) -> Iterator[tuple[str, str]]:
    def serves(hours: Fraction) -> str:
        return f"serves {format_number(hours, 1)} of {format_number(slices.wanted, 1)} GPU hours"

    def cards(layouts: Counter[Layout]) -> Iterator[tuple[str, str]]:
        for layout, count in layouts.items():
            yield "", f"{counted(count, 'card')}: {str(layout) or 'left whole'}"

    now = f"{_sizes(slices.present)} on {counted(slices.cards, 'card')}"
    yield "Present layout", f"{now}; {serves(slices.served_now)}"
    if slices.better:
        yield "Better layout", f"on the same cards; {serves(slices.served_by_better)}"
        yield from cards(slices.better)
    if slices.for_the_peak.total() > slices.cards:
        needed = counted(slices.for_the_peak.total(), "card")
        yield "For all of it", f"{_sizes(slices.peak)} on {needed}"
        yield from cards(slices.for_the_peak)


def _sizes(counts: Mapping[str, int]) -> str:
    return " + ".join(f"{count} x {size}" for size, count in counts.items()) or "no slices"


def better_configs(advice: PoolAdvice) -> list[NodeConfig]:
    better = advice.slices.better if advice.slices else {}
    return node_configs(advice.pool, better, advice.cards_a_node)


def advice_json(pools: list[PoolAdvice], notes: list[str]) -> dict[str, Any]:
    return {"pools": [_pool_json(advice) for advice in pools], "notes": notes}


def _pool_json(advice: PoolAdvice) -> dict[str, Any]:
    plain = ("pool", "verdict", "reason", "turned_away", "nodes", "nodes_needed")
    slices = advice.slices
    return {key: getattr(advice, key) for key in plain} | {
        "ran": _peak_json(advice.ran),
        "wanted": _peak_json(advice.wanted),
        "mig": slices and _slices_json(slices, better_configs(advice)),
    }


def _peak_json(peak: Peak) -> dict[str, float]:
    return room_json(peak.size) | {"gpus": number(peak.cards)}


def _slices_json(slices: SliceAdvice, configs: list[NodeConfig]) -> dict[str, Any]:
    better = layouts_json(slices.better, configs) | {"gpu_hours": number(slices.served_by_better)}
    return {
        "model": slices.model.name,
        "present": {
            "cards": slices.cards,
            "slices": slices.present,
            "gpu_hours": number(slices.served_now),
        },
        "better": better if slices.better else None,
        "wanted": {
            "cards": slices.for_the_peak.total(),
            "slices": slices.peak,
            "gpu_hours": number(slices.wanted),
        },
    }
