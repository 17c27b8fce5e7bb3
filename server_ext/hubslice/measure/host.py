"""CPU and memory: choosing where to read them, and turning CPU time into cores."""

import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import psutil

from hubslice.measure.cgroup import Cgroup, find_cgroup, machine_oom_kills
from hubslice.measure.figures import Gauge, Sample
from hubslice.measure.ownership import made_for
from hubslice.measure.process_tree import ProcessTree
from hubslice.measure.rate import Rate

T = TypeVar("T")
UNREADABLE = (OSError, ValueError, KeyError, psutil.Error)
# CPU time moves in steps of 10 ms, so a shorter span than this would be mostly noise.
SHORTEST_SECONDS = 0.2
MACHINE_CORES = os.cpu_count() or math.inf


class Limits(NamedTuple):
    cpu: float | None
    memory: float | None


class BranchUse(NamedTuple):
    pids: frozenset[int]
    cpu: float | None
    memory: int


@dataclass(frozen=True)
class Host:
    """A sample's CPU and memory, the same for each child of the server, and a count of kills."""

    sample: Sample = field(default_factory=Sample)
    branches: Mapping[int, BranchUse] = field(default_factory=dict)
    oom_kills: int | None = None


class HostReader:
    """Reads the server's own cgroup if it has one, and otherwise its process tree.

    `granted` stands in for a limit that no cgroup gives. It starts as the environment's.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        measure: str = "auto",
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.granted = Limits(
            _positive(environment.get("CPU_LIMIT", "")), _positive(environment.get("MEM_LIMIT", ""))
        )
        self._measure = measure
        self._clock = clock
        self._tree = ProcessTree(psutil.Process())
        self._cores = Rate(SHORTEST_SECONDS)
        self._branch_cores: dict[int, Rate] = {}
        self._throttled_periods, self._periods = Rate(SHORTEST_SECONDS), Rate(SHORTEST_SECONDS)

    def read(self) -> Host:
        """Measure now. CPU use is the mean since the last call, so the first has none."""
        self._tree.refresh()
        now, cgroup = self._clock(), self._cgroup
        source = cgroup or self._tree
        spent = _or_none(source.cpu_seconds)
        cores = None if spent is None else _possible(self._cores.update(spent, now))
        most_cores = _or_none(cgroup.cpu_limit) if cgroup else None
        most_bytes = _or_none(cgroup.memory_limit) if cgroup else None
        periods = _or_none(cgroup.periods) if cgroup and most_cores else None
        sample = Sample(
            cpu=Gauge(cores, most_cores or self.granted.cpu),
            memory=Gauge(_or_none(source.memory_used), most_bytes or self.granted.memory),
            throttled=self._throttled(*periods, now) if periods else None,
            source="cgroup" if cgroup else "processes",
        )
        kills = _or_none(cgroup.oom_kills if cgroup else machine_oom_kills)
        return Host(sample, self._branches(now), kills)

    @cached_property
    def _cgroup(self) -> Cgroup | None:
        if self._measure != "processes" and (cgroup := find_cgroup()):
            with suppress(*UNREADABLE):
                if self._measure == "cgroup" or made_for(psutil.Process(), cgroup.members()):
                    return cgroup
        return None

    def _throttled(self, throttled: int, periods: int, now: float) -> float | None:
        part = self._throttled_periods.update(throttled, now)
        whole = self._periods.update(periods, now)
        if part is None or whole is None:
            return None
        # An idle cgroup counts no periods.
        return round(part / whole, 3) if whole else 0

    def _branches(self, now: float) -> dict[int, BranchUse]:
        branches = self._tree.branches
        rates = {pid: self._branch_cores.get(pid) or Rate(SHORTEST_SECONDS) for pid in branches}
        self._branch_cores = rates
        return {
            pid: BranchUse(it.pids, _possible(rates[pid].update(it.cpu_seconds, now)), it.memory)
            for pid, it in branches.items()
        }


def _possible(cores: float | None) -> float | None:
    """A process that ends while it is read can count twice. The spare core allows for rounding."""
    return cores if cores is not None and cores <= MACHINE_CORES + 1 else None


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
