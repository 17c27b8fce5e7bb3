"""CPU and memory: choosing where to read them, and turning CPU time into cores."""

import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

import psutil

from hubslice.usage.cgroup import Cgroup, find_cgroup
from hubslice.usage.figures import Gauge, Host
from hubslice.usage.ownership import made_for
from hubslice.usage.process_tree import ProcessTree

T = TypeVar("T")
UNREADABLE = (OSError, ValueError, KeyError, psutil.Error)


class HostReader:
    """Reads the server's own cgroup if it has one, and otherwise its process tree."""

    def __init__(
        self,
        environment: Mapping[str, str],
        measure: str = "auto",
        find: Callable[[], Cgroup | None] = find_cgroup,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._granted_cores = _positive(environment.get("CPU_LIMIT", ""))
        self._granted_bytes = _positive(environment.get("MEM_LIMIT", ""))
        self._measure = measure
        self._find = find
        self._clock = clock
        self._last: tuple[float, float] | None = None

    def read(self) -> Host:
        """Measure now. CPU use is the mean since the last call, so the first has none."""
        source = self._source
        # The cgroup's limits come first: the environment goes stale when a pod is resized.
        cpu = Gauge(self._cores(), _or_none(source.cpu_limit) or self._granted_cores)
        memory = Gauge(
            _or_none(source.memory_used), _or_none(source.memory_limit) or self._granted_bytes
        )
        return Host(cpu, memory, "processes" if isinstance(source, ProcessTree) else "cgroup")

    @cached_property
    def _source(self) -> Cgroup | ProcessTree:
        server = psutil.Process()
        if self._measure != "processes" and (cgroup := self._find()):
            with suppress(*UNREADABLE):
                if self._measure == "cgroup" or made_for(server, cgroup.members()):
                    return cgroup
        return ProcessTree(server)

    def _cores(self) -> float | None:
        spent = _or_none(self._source.cpu_seconds)
        if spent is None:
            return None
        now = self._clock()
        last, self._last = self._last, (now, spent)
        if last is None:
            return None
        then, spent_then = last
        cores = round((spent - spent_then) / (now - then), 3)
        # A process that ends while the tree is being read is missed once or counted twice.
        # The spare core allows for the coarseness of CPU time.
        return abs(cores) if 0 <= cores <= (os.cpu_count() or math.inf) + 1 else None


def _or_none(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except UNREADABLE:
        return None


def _positive(text: str) -> float | None:
    number = _or_none(lambda: float(text))
    if number is None or not 0 < number < math.inf:
        return None
    return int(number) if number.is_integer() else number
