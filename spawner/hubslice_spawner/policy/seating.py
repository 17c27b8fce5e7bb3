"""Where a booking's seats go, and whose servers are in their way.

Those who were shown an end by then give way first, and otherwise the newest.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

Amounts = Mapping[str, int]
_NOBODY = (2, 0)
"""Ranks above every occupant."""


class Occupant(NamedTuple):
    rank: tuple[bool, float]
    """Whether it was shown an end by then, and since when it runs."""
    run: str
    takes: Amounts


class Site(NamedTuple):
    node: str
    free: Amounts
    """Beside all that stays in any case."""
    occupants: Sequence[Occupant] = ()
    """Servers that could be ended, by rank."""


def less(free: Amounts, taken: Amounts, times: int = 1) -> Amounts:
    return {name: amount - times * taken.get(name, 0) for name, amount in free.items()}


def how_many(needs: Amounts, free: Amounts) -> int:
    return max(min(free.get(name, 0) // needed for name, needed in needs.items()), 0)


def seat(needs: Amounts, count: int, sites: Iterable[Site]) -> Counter[str]:
    """By node. There are fewer than `count` where no more fit."""
    options: list[tuple[tuple[int, float], str, int]] = []  # the last who must go; where; seats
    unopposed = 0
    for node, free, occupants in sites:
        fitting = how_many(needs, free)
        for occupant in occupants:
            free = less(free, occupant.takes)
            beside = how_many(needs, free)
            options.append((occupant.rank, node, fitting - beside))
            fitting = beside
        options.append((_NOBODY, node, fitting))
        if (unopposed := unopposed + fitting) >= count:
            break
    seats: Counter[str] = Counter()
    for _, node, more in sorted(options, key=lambda option: option[0], reverse=True):
        seats[node] += (taken := min(more, count))
        count -= taken
    return +seats


def in_the_way(site: Site, seats: Amounts) -> list[str]:
    left, runs = less(site.free, seats), []
    for occupant in site.occupants:
        if crowds(occupant.takes, left, seats):
            runs.append(occupant.run)
        else:
            left = less(left, occupant.takes)
    return runs


def crowds(takes: Amounts, left: Amounts, seats: Amounts) -> bool:
    """Whether a server needs more than the seats leave of something that they need too."""
    return any(amount > left.get(name, 0) for name, amount in takes.items() if name in seats)
