"""A MIG slice's utilisation from GPU Performance Monitoring, which Hopper and newer cards have."""

import time
from typing import Any

# NVML needs its two samples to be more than 100 ms apart.
SHORTEST_SECONDS = 0.15


class SliceActivity:
    """Compares each sample of one slice's counters with the sample before."""

    def __init__(self, nvml: Any, card: object, instance: int) -> None:
        self._nvml = nvml
        self._card = card
        self._instance = instance
        self._buffers: list[object] = []
        self._sampled_at: float | None = None
        self._percent: float | None = None

    def read(self) -> float | None:
        """The percentage of time that the slice was busy. The first call has no figure."""
        nvml, now = self._nvml, time.monotonic()
        if self._sampled_at is not None and now - self._sampled_at < SHORTEST_SECONDS:
            return self._percent
        has_earlier = self._sampled_at is not None
        self._sampled_at = self._percent = None
        while len(self._buffers) < 2:
            self._buffers.append(nvml.nvmlGpmSampleAlloc())
        self._buffers.reverse()
        nvml.nvmlGpmMigSampleGet(self._card, self._instance, self._buffers[1])
        self._sampled_at = time.monotonic()
        if has_earlier:
            self._percent = self._compare()
        return self._percent

    def _compare(self) -> float | None:
        nvml = self._nvml
        query = nvml.c_nvmlGpmMetricsGet_t()
        query.version = nvml.NVML_GPM_METRICS_GET_VERSION
        query.numMetrics = 1
        query.sample1, query.sample2 = self._buffers
        metric = query.metrics[0]
        metric.metricId = nvml.NVML_GPM_METRIC_GRAPHICS_UTIL
        nvml.nvmlGpmMetricsGet(query)
        # The call succeeds even if the metric does not, and then leaves its value at zero.
        if metric.nvmlReturn != nvml.NVML_SUCCESS or not metric.value >= 0:
            return None
        return round(min(100.0, float(metric.value)), 1)
