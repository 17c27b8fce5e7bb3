import statistics
import time
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    ours: str
    peer: str
    goal: str
    met: bool | None
    """None where there is no goal."""


def medians_ms(*actions, rounds):
    """Takes the actions in turn, so that all of them meet the same background load."""
    times = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            began = time.perf_counter()
            action()
            taken.append(time.perf_counter() - began)
    return [1000 * statistics.median(taken) for taken in times]
