"""Summing samples up over a span of time, for the hub's reports."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from hubslice.measure.figures import Sample


class _Figure:
    def __init__(self) -> None:
        self.total = self.peak = 0.0
        self.complete = True

    def add(self, value: float | None, seconds: float) -> None:
        if value is None:
            self.complete = False
        else:
            self.total, self.peak = self.total + value * seconds, max(self.peak, value)


class Tally:
    """A sample stands for the time since the one before it, unless that is over `longest`."""

    def __init__(self, longest: float) -> None:
        self.seconds = 0.0
        self._longest = longest
        self._cpu, self._memory = _Figure(), _Figure()
        self._gpu, self._busiest_gpu, self._gpu_memory = _Figure(), _Figure(), _Figure()

    def add(self, sample: Sample, seconds: float) -> None:
        self.seconds += seconds
        sample = sample if seconds <= self._longest else Sample()
        gpus = sample.gpus or ()
        # A time-shared card's figures are not this person's.
        busy = [None if gpu.shared else gpu.utilization for gpu in gpus]
        held = [None if gpu.shared else gpu.memory.used for gpu in gpus]
        self._cpu.add(sample.cpu.used, seconds)
        self._memory.add(sample.memory.used, seconds)
        self._gpu.add(_of_all(fmean, busy), seconds)
        self._busiest_gpu.add(_of_all(max, busy), seconds)
        self._gpu_memory.add(_of_all(sum, held), seconds)

    def shows_work(self, cores: float, gpu_percent: float) -> bool:
        """By what was measured, whatever else was not."""
        return self._cpu.total >= cores * self.seconds or self._busiest_gpu.peak >= gpu_percent

    def figures(self) -> dict[str, float]:
        """Those that every sample had."""
        seconds = self.seconds
        summed = {
            "cpu": (self._cpu, round(self._cpu.total / seconds, 3)),
            "memory": (self._memory, round(self._memory.total / seconds)),
            "gpu": (self._gpu, _share(self._gpu.total / seconds)),
            "gpu_peak": (self._busiest_gpu, _share(self._busiest_gpu.peak)),
            "gpu_memory": (self._gpu_memory, round(self._gpu_memory.total / seconds)),
        }
        whole = {name: value for name, (figure, value) in summed.items() if figure.complete}
        return {"seconds": round(seconds, 3)} | whole


def _of_all(combine: Callable[[Any], float], values: Sequence[float | None]) -> float | None:
    return combine(values) if values and None not in values else None


def _share(percent: float) -> float:
    return round(min(percent / 100, 1), 4)
