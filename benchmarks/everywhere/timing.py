"""One action's median time."""

import statistics
import time
from typing import NamedTuple

ROUNDS = 7


class Timing(NamedTuple):
    name: str
    ms: float
    goal_ms: int | None = None


def ms_of(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - began)


def timed(name, action, goal_ms=None, rounds=ROUNDS):
    """The action gets the round's number, from 1, so that it can ask for something new."""
    times = [ms_of(action, number + 1) for number in range(rounds)]
    return Timing(name, statistics.median(times), goal_ms)
