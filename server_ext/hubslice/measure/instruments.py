"""Taking one sample from all the readers at once."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from hubslice.measure.figures import Gauge, Kernel, Sample
from hubslice.measure.host import Host
from hubslice.measure.kernels import RunningKernel
from hubslice.measure.nvml import Devices
from hubslice.measure.probe import Probe


class Instruments:
    """A reader that hangs costs its own figures, and no others."""

    def __init__(
        self,
        read_host: Callable[[], Host],
        read_gpus: Callable[[], Devices],
        read_volumes: Callable[[], tuple[Gauge, Gauge]],
        patience: float,
    ) -> None:
        self._host = Probe(read_host, patience=patience)
        self._gpus = Probe(read_gpus, patience=patience)
        self._volumes = Probe(read_volumes, patience=patience)
        self._last_devices: Devices | None = None

    async def read(self, kernels: Sequence[RunningKernel]) -> tuple[Sample, int | None]:
        """The sample, and the running count of kills for lack of memory."""
        host, (devices, problem), volumes = await asyncio.gather(
            self._host.get(), self._read_gpus(), self._volumes.get()
        )
        host = host or Host()
        home, shm = volumes or (Gauge(), Gauge())
        measured = (_kernel(each, host, devices) for each in kernels)
        sample = replace(
            host.sample,
            home=home,
            shm=shm,
            gpus=devices.gpus if devices else None,
            gpu_problem=problem,
            kernels=tuple(sorted(measured, key=lambda kernel: -(kernel.memory or 0))),
        )
        return sample, host.oom_kills

    async def _read_gpus(self) -> tuple[Devices | None, str | None]:
        try:
            if devices := await self._gpus.get():
                self._last_devices = devices
                return devices, None
            problem = "The GPU driver is not answering." if self._gpus.hung else "Looking for GPUs."
        except Exception as error:  # A binding that is too old fails in ways of its own.
            problem = f"The GPUs cannot be read: {error}"
        return self._last_devices and _without_figures(self._last_devices), problem


def _without_figures(devices: Devices) -> Devices:
    gpus = (
        replace(
            gpu, memory=Gauge(None, gpu.memory.limit), utilization=None, utilization_source=None
        )
        for gpu in devices.gpus
    )
    return Devices(tuple(gpus), {})


def _kernel(kernel: RunningKernel, host: Host, devices: Devices | None) -> Kernel:
    branch = host.branches.get(kernel.process.pid) if kernel.process else None
    if not branch:
        return Kernel(kernel.id, kernel.name)
    held = devices.memory_by_pid if devices else {}
    # That NVML does not list a process is no proof that it holds nothing.
    gpu_memory = sum(held[pid] for pid in branch.pids & held.keys()) or None
    return Kernel(kernel.id, kernel.name, branch.cpu, branch.memory, gpu_memory)
