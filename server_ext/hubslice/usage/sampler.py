"""The one background sampler, whose samples every tab shares."""

import logging
import threading
from collections.abc import Callable

from hubslice.usage.figures import Gpu, Host, Sample
from hubslice.usage.gpu_watch import GpuWatch

KEPT_SAMPLES = 60
# CPU use takes two readings. The second comes early, so that a new server has a figure at once.
FIRST_INTERVAL = 0.2


class Sampler:
    """Samples on its own thread, and keeps the most recent samples."""

    def __init__(
        self,
        read_host: Callable[[], Host],
        read_gpus: Callable[[], tuple[Gpu, ...]],
        interval: float,
        log: logging.Logger,
    ) -> None:
        self.interval = interval
        self._read_host = read_host
        self._gpus = GpuWatch(read_gpus, patience=2.5 * interval)
        self._log = log
        self._samples: tuple[Sample, ...] = ()
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="hubslice-sampler", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def recent(self) -> tuple[Sample, ...]:
        """The kept samples, oldest first. The tuple is replaced whole, so it needs no lock."""
        return self._samples

    def _run(self) -> None:
        self._sample()
        pause = FIRST_INTERVAL
        while not self._stopping.wait(pause):
            self._sample()
            pause = self.interval

    def _sample(self) -> None:
        try:
            sample = Sample(self._read_host(), *self._gpus.poll())
        except Exception:
            # Were the thread to end, its last figures would pass for live ones.
            self._log.exception("HubSlice could not measure this server")
            sample = Sample()
        self._samples = (*self._samples, sample)[-KEPT_SAMPLES:]
