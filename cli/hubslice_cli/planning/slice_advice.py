"""Which MIG layout would have served a pool's demand better."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from hubslice_config.gpu_facts import GpuModel, mig_share

from .cards import Layout, fewest_cards, merged, place
from .demand import HOUR, Use, levels

_Worth = dict[str, list[Fraction]]
"""By size: the GPU hours that its first slice would have served, its second, and so on."""


class SliceAdvice(NamedTuple):
    model: GpuModel
    present: dict[str, int]
    cards: int
    """Those that are cut into slices now."""
    peak: dict[str, int]
    for_the_peak: Counter[Layout]
    better: Counter[Layout]
    """On the present cards. Empty where none was found."""
    served_now: Fraction
    served_by_better: Fraction
    wanted: Fraction
    """All three in GPU hours."""


def advise_slices(
    model: GpuModel, uses: list[Use], present: Mapping[str, int] | None, cards: int | None
) -> SliceAdvice | None:
    """Without `present`, the pool is taken to have the most of each size that ran at once."""
    sizes = {use.gpu.profile for use in uses if use.gpu and use.gpu.profile} | set(present or ())
    if not sizes or not sizes <= model.profiles.keys():
        return None  # variants such as `+me` have rules of their own
    worth = _worth(model, uses)
    if present is None:
        ran = _worth(model, [use for use in uses if not use.refused])
        present = {size: len(hours) for size, hours in ran.items()}
    cards = max(cards or 0, fewest_cards(model, present).total())
    peak = {size: len(hours) for size, hours in worth.items()}
    # Building up from nothing can miss what a few changes to the present layout find.
    used = {size: min(count, peak.get(size, 0)) for size, count in present.items()}
    tried = _fill(model, worth, cards, used), _fill(model, worth, cards, {})
    best = max(tried, key=lambda counts: _served(worth, counts))
    now, then = _served(worth, present), _served(worth, best)
    better = merged(place(model, best, cards) or Counter()) if then > now else Counter()
    everything = fewest_cards(model, peak)
    return SliceAdvice(
        model, dict(present), cards, peak, everything, better, now, then, _served(worth, peak)
    )


def _worth(model: GpuModel, uses: list[Use]) -> _Worth:
    worth = {}
    for size in model.profiles:
        own = [use for use in uses if use.gpu and use.gpu.profile == size]
        if spent := levels(own, lambda use: use.gpu.count if use.gpu else 0):
            at_least = accumulate(spent[level] for level in range(int(max(spent)), 0, -1))
            worth[size] = [mig_share(size, model) * each / HOUR for each in at_least][::-1]
    return worth


def _served(worth: _Worth, counts: Mapping[str, int]) -> Fraction:
    return Fraction(sum(sum(hours[: counts.get(size, 0)]) for size, hours in worth.items()))


def _fill(model: GpuModel, worth: _Worth, cards: int, start: Mapping[str, int]) -> dict[str, int]:
    """Adds the slices that would have been busiest for the room that they take, while they fit."""
    counts, full = dict(start), set()
    candidates = [
        (each / model.profiles[size].span, size)
        for size, hours in worth.items()
        for each in hours[counts.get(size, 0) :]
    ]
    for _, size in sorted(candidates, reverse=True):
        more = counts | {size: counts.get(size, 0) + 1}
        if size not in full and place(model, more, cards) is not None:
            counts = more
        else:
            full.add(size)
    return counts
