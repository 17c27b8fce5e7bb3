"""Whole cards, MIG slices and vGPUs, as NVIDIA's management library reports them."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hubslice.measure.figures import Gauge, Gpu
from hubslice.measure.gpm import SliceActivity

# NVML_ERROR_DRIVER_NOT_LOADED and NVML_ERROR_LIBRARY_NOT_FOUND: the server simply has no GPU.
NO_GPU_CODES = (9, 12)


class GpuUnreadable(Exception):
    """There is a driver, but it would not list its devices."""


class Devices(NamedTuple):
    gpus: tuple[Gpu, ...]
    memory_by_pid: dict[int, int]


class NvmlReader:
    """Reads every GPU that the server can see. Any call can hang, if the driver is in trouble."""

    def __init__(self) -> None:
        self._nvml: Any = None
        self._has_driver = True
        self._activity: dict[str, SliceActivity] = {}
        self._cuda_pids: set[int] = set()

    def read(self) -> Devices:
        found = [each for index in range(self._count()) for each in self._read_card(index)]
        held: Counter[int] = Counter()
        for _, handle in found:
            for process in self._ask("nvmlDeviceGetComputeRunningProcesses", handle) or ():
                held[process.pid] += process.usedGpuMemory or 0
        # Some drivers give the host's process ids, which may be other processes' ids in here.
        self._cuda_pids = {pid for pid in +held if pid in self._cuda_pids or _uses_cuda(pid)}
        return Devices(tuple(gpu for gpu, _ in found), {pid: held[pid] for pid in self._cuda_pids})

    def _count(self) -> int:
        if not self._has_driver:
            return 0
        # Imported here so that the sampler, and not the server's start, pays for it.
        import pynvml

        try:
            if self._nvml is None:
                pynvml.nvmlInit()
                self._nvml = pynvml
            return int(pynvml.nvmlDeviceGetCount())
        except pynvml.NVMLError as error:
            if self._nvml is None and getattr(error, "value", None) in NO_GPU_CODES:
                self._has_driver = False
                return 0
            raise GpuUnreadable(str(error)) from error

    def _read_card(self, index: int) -> Iterator[tuple[Gpu, object]]:
        nvml = self._nvml
        name, uuid = f"GPU {index}", f"card-{index}"
        try:
            card = nvml.nvmlDeviceGetHandleByIndex(index)
        except nvml.NVMLError_NoPermission:
            return  # It belongs to another container.
        except nvml.NVMLError:
            yield Gpu(uuid, name, "card"), None
            return
        name = self._ask("nvmlDeviceGetName", card) or name
        uuid = self._ask("nvmlDeviceGetUUID", card) or uuid
        mig_mode = self._ask("nvmlDeviceGetMigMode", card)
        if mig_mode and mig_mode[0] == nvml.NVML_DEVICE_MIG_ENABLE:
            yield from self._read_slices(card, uuid, name)
            return
        mode = self._ask("nvmlDeviceGetVirtualizationMode", card)
        rates = self._ask("nvmlDeviceGetUtilizationRates", card)
        gpu = Gpu(
            uuid,
            name,
            "vgpu" if mode == nvml.NVML_GPU_VIRTUALIZATION_MODE_VGPU else "card",
            self._memory(card),
            utilization=rates.gpu if rates else None,
            utilization_source="nvml" if rates else None,
            card=uuid,
        )
        yield gpu, card

    def _read_slices(self, card: object, card_id: str, name: str) -> Iterator[tuple[Gpu, object]]:
        """A partitioned card refuses to give its memory, so each slice is asked for its own."""
        support = self._ask("nvmlGpmQueryDeviceSupport", card)
        for place in range(self._ask("nvmlDeviceGetMaxMigDeviceCount", card) or 0):
            # Empty places and other people's slices both answer with an error.
            handle = self._ask("nvmlDeviceGetMigDeviceHandleByIndex", card, place)
            if handle is None:
                continue
            uuid = self._ask("nvmlDeviceGetUUID", handle) or f"{card_id}-{place}"
            instance = self._ask("nvmlDeviceGetGpuInstanceId", handle)
            busy = None
            if support and support.isSupportedDevice and instance is not None:
                if uuid not in self._activity:
                    self._activity[uuid] = SliceActivity(self._nvml, card, instance)
                busy = self._unless_refused(self._activity[uuid].read)
            gpu = Gpu(
                uuid,
                self._ask("nvmlDeviceGetName", handle) or f"MIG slice of {name}",
                "slice",
                self._memory(handle),
                utilization=busy,
                utilization_source=None if busy is None else "gpm",
                card=card_id,
                instance=instance,
            )
            yield gpu, handle

    def _memory(self, handle: object) -> Gauge:
        """Old drivers have only this call's first version, which counts their reserve as used."""
        if memory := self._ask("nvmlDeviceGetMemoryInfo", handle, self._nvml.nvmlMemory_v2):
            return Gauge(memory.used, memory.total - memory.reserved)
        memory = self._ask("nvmlDeviceGetMemoryInfo", handle)
        return Gauge(memory.used, memory.total) if memory else Gauge()

    def _ask(self, function: str, handle: object, *arguments: object) -> Any:
        if handle is None:
            return None
        return self._unless_refused(getattr(self._nvml, function), handle, *arguments)

    def _unless_refused(self, function: Callable[..., Any], *arguments: object) -> Any:
        """One refused call costs one figure, not the device."""
        try:
            return function(*arguments)
        except self._nvml.NVMLError:
            return None


def _uses_cuda(pid: int) -> bool:
    try:
        return b"/libcuda.so" in Path(f"/proc/{pid}/maps").read_bytes()
    except OSError:
        return False
