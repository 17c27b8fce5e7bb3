"""Keeping a slow or hung GPU driver away from everything else."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from hubslice.usage.figures import Gauge, Gpu

# How long a sample waits for the driver before it goes on with the previous reading.
WAIT_SECONDS = 0.05


class GpuWatch:
    """Runs one reading at a time on a thread that nothing joins, since NVML cannot be cancelled."""

    def __init__(self, read: Callable[[], tuple[Gpu, ...]], patience: float) -> None:
        self._read = read
        self._patience = patience
        self._thread: threading.Thread | None = None
        self._asked_at = 0.0
        self._latest: tuple[tuple[Gpu, ...], str | None] = ((), "Looking for GPUs.")

    def poll(self) -> tuple[tuple[Gpu, ...], str | None]:
        """The GPUs, and the reason if their figures are missing."""
        if not (self._thread and self._thread.is_alive()):
            self._asked_at = time.monotonic()
            self._thread = threading.Thread(target=self._take, name="hubslice-gpus", daemon=True)
            self._thread.start()
            self._thread.join(WAIT_SECONDS)
        elif time.monotonic() - self._asked_at > self._patience:
            return self._without_figures(), "The GPU driver is not answering."
        return self._latest

    def _take(self) -> None:
        try:
            self._latest = self._read(), None
        except Exception as error:
            self._latest = self._without_figures(), f"The GPUs cannot be read: {error}"

    def _without_figures(self) -> tuple[Gpu, ...]:
        gpus, _ = self._latest
        return tuple(
            replace(gpu, memory=Gauge(None, gpu.memory.limit), utilization=None) for gpu in gpus
        )
