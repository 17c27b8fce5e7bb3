"""The fewest nodes that hold two kinds of pod."""

import math
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from .resources import Resources


class Pods(NamedTuple):
    number: int
    size: Resources


def fewest_nodes(room: Resources, most_pods: int, first: Pods, second: Pods) -> int:
    """Pods are not split, so this can be more than dividing the totals gives. Each must fit.

    What one node can hold is a set of points (firsts, seconds). In the plane, n nodes hold exactly
    the whole-numbered points of their convex hull scaled by n, so each edge gives a bound.
    """
    hull: list[tuple[int, int]] = []
    for firsts in range(min(room.holds(first.size), most_pods) + 1):
        seconds = min(room.less(first.size, firsts).holds(second.size), most_pods - firsts)
        while len(hull) > 1 and _lies_below(hull[-1], hull[-2], (firsts, seconds)):
            hull.pop()
        hull.append((firsts, seconds))
    edges = [(y0 - y1, x1 - x0, x0, y0) for (x0, y0), (x1, y1) in pairwise(hull)]
    edges += [(1, 0, *hull[-1]), (0, 1, *hull[0])]
    return max(
        math.ceil(Fraction(needed, a * x + b * y)) if needed else 0
        for a, b, x, y in edges
        for needed in [a * first.number + b * second.number]
    )


def _lies_below(point: tuple[int, int], start: tuple[int, int], end: tuple[int, int]) -> bool:
    return (point[1] - start[1]) * (end[0] - start[0]) <= (end[1] - start[1]) * (
        point[0] - start[0]
    )
