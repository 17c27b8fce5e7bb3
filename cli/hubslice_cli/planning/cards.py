"""The fewest cards that hold a set of MIG slices."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from hubslice_config.gpu_facts import GpuModel, MigProfile


class Layout(NamedTuple):
    """The slices on one card."""

    slices: tuple[str, ...] = ()
    taken: int = 0
    """A bit for each memory position."""

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(self.slices))

    def __str__(self) -> str:
        return " + ".join(f"{count} x {name}" for name, count in self.counts.items())


def place(model: GpuModel, wanted: Mapping[str, int], cards: int) -> Counter[Layout] | None:
    """How many cards get each layout, or None if no placement on so many cards exists.

    Any two placements on a card are either apart, or one lies within the other. So wide slices go
    first, and among equally wide ones those with fewer starts. Each takes the last start that is
    free on any card, since the end of a card is where the fewest others could go. No slice then
    takes a place that a later one would have needed more, and no search is needed.
    """
    layouts = Counter({Layout(): cards})
    for profile in sorted(model.profiles.values(), key=lambda p: (-p.span, len(p.starts))):
        left = wanted.get(profile.name, 0)
        for start in sorted(profile.starts, reverse=True):
            left -= _put(layouts, profile, start, left)
        if left:
            return None
    return +layouts


def _put(layouts: Counter[Layout], profile: MigProfile, start: int, most: int) -> int:
    """Cards that are alike are treated at once, so the time does not grow with their number."""
    positions, done = (2**profile.span - 1) << start, 0
    for layout, cards in list(layouts.items()):
        if not layout.taken & positions and (moved := min(cards, most - done)):
            layouts[layout] -= moved
            layouts[Layout((*layout.slices, profile.name), layout.taken | positions)] += moved
            done += moved
    return done


def fewest_cards(model: GpuModel, wanted: Mapping[str, int]) -> Counter[Layout]:
    """`wanted` names only profiles of the model."""
    counts = range(sum(wanted.values()) + 1)
    fewest = bisect_left(counts, True, key=lambda cards: place(model, wanted, cards) is not None)
    return merged(place(model, wanted, fewest) or Counter())


def merged(layouts: Counter[Layout]) -> Counter[Layout]:
    """Cards with the same slices count as one layout, wherever those lie. Commonest first."""
    alike: Counter[Layout] = Counter()
    for layout, cards in layouts.items():
        alike[Layout(layout.slices)] += cards
    return Counter(dict(alike.most_common()))
