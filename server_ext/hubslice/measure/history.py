"""What is kept of past samples: an hour of each figure in fixed space, and the run's peaks."""

import math
from collections import defaultdict, deque

from hubslice.measure.figures import Gpu, Sample

SLOTS = 60
SLOT_SECONDS = {"recent": 2, "hour": 60}
# Bursts of CPU use say little about need, so its sustained level is averaged over about this long.
SUSTAINED_SECONDS = 60


class Track:
    """One figure over time. Each slot holds the highest value of its stretch of time."""

    def __init__(self) -> None:
        self.slots = {span: deque[float | None](maxlen=SLOTS) for span in SLOT_SECONDS}
        self._last_time: float | None = None
        self._peak: float | None = None
        self._has_gap = False

    @property
    def peak(self) -> float | None:
        """The highest value of the whole run, unless a missing figure could have been higher."""
        return None if self._has_gap else self._peak

    def highest(self, span: str) -> float | None:
        """Of the values that were read within one span of time."""
        return max((value for value in self.slots[span] if value is not None), default=None)

    def add(self, now: float, value: float | None) -> None:
        for span, seconds in SLOT_SECONDS.items():
            slots = self.slots[span]
            new = 1 if self._last_time is None else int(now // seconds - self._last_time // seconds)
            if new:
                # A sample stands for all the time since the one before it.
                slots.extend([value] * min(new, SLOTS))
            else:
                slots[-1] = _higher(slots[-1], value)
        self._has_gap |= value is None and self._peak is not None
        self._last_time, self._peak = now, _higher(self._peak, value)


class History:
    def __init__(self) -> None:
        self.cpu = Track()
        self.memory = Track()
        self._gpu_memory: dict[str, Track] = defaultdict(Track)
        self._gpu_compute: dict[str, Track] = defaultdict(Track)
        self.seconds = 0.0
        self.sustained_cpu_peak: float | None = None
        self._sustained_cpu = 0.0
        self._last_time: float | None = None

    def gpu_memory(self, gpu: Gpu) -> Track:
        return self._gpu_memory[gpu.id]

    def gpu_compute(self, gpu: Gpu) -> Track:
        return self._gpu_compute[gpu.id]

    def add(self, now: float, sample: Sample) -> None:
        self.cpu.add(now, sample.cpu.used)
        self.memory.add(now, sample.memory.used)
        gpus = {gpu.id: gpu for gpu in sample.gpus or ()}
        for known in gpus.keys() | self._gpu_memory.keys():
            gpu = gpus.get(known)
            self._gpu_memory[known].add(now, gpu.memory.used if gpu else None)
            self._gpu_compute[known].add(now, gpu.utilization if gpu else None)

        passed = 0 if self._last_time is None else now - self._last_time
        self._last_time = now
        self.seconds += passed
        if sample.cpu.used is not None:
            weight = 1 - math.exp(-passed / SUSTAINED_SECONDS)
            self._sustained_cpu += weight * (sample.cpu.used - self._sustained_cpu)
            self.sustained_cpu_peak = _higher(self.sustained_cpu_peak, self._sustained_cpu)


def _higher(one: float | None, other: float | None) -> float | None:
    return other if one is None else one if other is None else max(one, other)
