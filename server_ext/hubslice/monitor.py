"""The one monitor of a server: it samples, remembers, and keeps the usage route's answer ready."""

import asyncio
import json
import logging
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from hubslice.display import notices
from hubslice.display.usage import describe_usage
from hubslice.hub import gpus as hub_gpus
from hubslice.hub.account import Account
from hubslice.hub.size import limits_of
from hubslice.measure.figures import Sample
from hubslice.measure.history import History
from hubslice.measure.host import SHORTEST_SECONDS, HostReader
from hubslice.measure.instruments import Instruments
from hubslice.measure.kernels import RunningKernel
from hubslice.measure.nvml import NvmlReader
from hubslice.measure.oom import OomWatch
from hubslice.measure.pressure import Pressure
from hubslice.measure.sampler import Sampler
from hubslice.measure.volumes import read_volumes
from hubslice.peak import recent_peak


class Monitor:
    def __init__(
        self,
        list_kernels: Callable[[], Awaitable[Sequence[RunningKernel]]],
        account: Account | None,
        log: logging.Logger,
        interval: float = 2,
        measure: str = "auto",
    ) -> None:
        self.sampler = Sampler(self.take_sample, interval)
        self.history = History()
        self.oom = OomWatch()
        self.sample = Sample()
        self.answer = b""
        self.listeners: list[Callable[[float, Sample], None]] = []
        self._list_kernels = list_kernels
        self._account = account
        self._log = log
        self._interval = interval
        self._host = HostReader(os.environ, measure)
        self._instruments = Instruments(
            self._host.read, NvmlReader().read, read_volumes, 2.5 * interval
        )
        self._memory_pressure = Pressure()
        self._gpu_pressure: dict[str, Pressure] = defaultdict(Pressure)

    async def take_sample(self) -> None:
        try:
            if not self.answer:
                # A rate takes two readings.
                await self._measure()
                await asyncio.sleep(SHORTEST_SECONDS)
            self._publish(await self._measure())
        except Exception:
            # Were sampling to end, its last figures would pass for live ones.
            self._log.exception("HubSlice could not measure this server")
            self._publish(Sample())

    async def recent_peak(self) -> dict[str, float]:
        await self.sampler.look(fresh=True)
        return recent_peak(self.history, self.sample.gpus)

    def _publish(self, sample: Sample) -> None:
        self.sample, now = sample, time.monotonic()
        self.history.add(now, self.sample)
        answer = describe_usage(self.sample, self.history, self._notices(), self._interval)
        self.answer = json.dumps(answer, default=vars, separators=(",", ":")).encode()
        for listener in self.listeners:
            listener(now, sample)

    async def _measure(self) -> Sample:
        self._follow_resizes()
        kernels = await self._list_kernels()
        victims = self.oom.victims(kernels)
        sample, kills = await self._instruments.read(kernels)
        self.oom.update(victims, kills, ours=sample.source == "cgroup")
        if not (sample.gpus and self._account):
            return sample
        gpus = hub_gpus.complete(sample.gpus, self._account, watched=self.sampler.watched)
        return replace(sample, gpus=gpus)

    def _follow_resizes(self) -> None:
        """The environment keeps the limits that the server started with."""
        if self._account:
            needed, watched = self.sample.source == "processes", self.sampler.watched
            limits = limits_of(self._account, needed=needed, watched=watched)
            self._host.granted = limits or self._host.granted

    def _notices(self) -> list[notices.Notice]:
        found = notices.of_kills(self.oom.kills)
        self._memory_pressure.update(self.sample.memory)
        if since := self._memory_pressure.since:
            found.append(notices.of_low_memory(since, self.sample))
        for gpu in self.sample.gpus or ():
            self._gpu_pressure[gpu.id].update(gpu.memory)
            if since := self._gpu_pressure[gpu.id].since:
                found.append(notices.of_low_gpu_memory(since, gpu))
        return found
