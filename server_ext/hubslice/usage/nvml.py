"""Whole cards and MIG slices, as NVIDIA's management library reports them."""

from collections.abc import Callable, Iterator
from typing import Any

from hubslice.usage.figures import Gauge, Gpu

# NVML_ERROR_DRIVER_NOT_LOADED and NVML_ERROR_LIBRARY_NOT_FOUND: the server simply has no GPU.
NO_GPU_CODES = (9, 12)


class GpuUnreadable(Exception):
    """There is a driver, but it would not list its devices."""


class NvmlReader:
    """Reads every GPU that the server can see. Any call can hang, if the driver is in trouble."""

    def __init__(self) -> None:
        self._nvml: Any = None
        self._has_driver = True

    def read(self) -> tuple[Gpu, ...]:
        if not self._has_driver:
            return ()
        # Imported here so that the sampler, and not the server's start, pays for it.
        import pynvml

        try:
            if self._nvml is None:
                pynvml.nvmlInit()
                self._nvml = pynvml
            count = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError as error:
            if self._nvml is None and getattr(error, "value", None) in NO_GPU_CODES:
                self._has_driver = False
                return ()
            raise GpuUnreadable(str(error)) from error
        return tuple(gpu for index in range(count) for gpu in self._read_card(index))

    def _read_card(self, index: int) -> Iterator[Gpu]:
        nvml = self._nvml
        name = f"GPU {index}"
        try:
            card = nvml.nvmlDeviceGetHandleByIndex(index)
        except nvml.NVMLError_NoPermission:
            return  # It belongs to another container.
        except nvml.NVMLError:
            yield Gpu(f"card-{index}", name, "card")
            return
        name = self._ask(nvml.nvmlDeviceGetName, card) or name
        mig_mode = self._ask(nvml.nvmlDeviceGetMigMode, card)
        if mig_mode and mig_mode[0] == nvml.NVML_DEVICE_MIG_ENABLE:
            yield from self._read_slices(card, index, name)
            return
        rates = self._ask(nvml.nvmlDeviceGetUtilizationRates, card)
        uuid = self._ask(nvml.nvmlDeviceGetUUID, card) or f"card-{index}"
        yield Gpu(uuid, name, "card", self._memory(card), rates.gpu if rates else None)

    def _read_slices(self, card: object, index: int, card_name: str) -> Iterator[Gpu]:
        """A partitioned card refuses to give its memory, and NVML has no utilisation for slices."""
        nvml = self._nvml
        for place in range(self._ask(nvml.nvmlDeviceGetMaxMigDeviceCount, card) or 0):
            # Empty places and other people's slices both answer with an error.
            handle = self._ask(nvml.nvmlDeviceGetMigDeviceHandleByIndex, card, place)
            if handle is not None:
                uuid = self._ask(nvml.nvmlDeviceGetUUID, handle) or f"slice-{index}-{place}"
                name = self._ask(nvml.nvmlDeviceGetName, handle) or f"{card_name} MIG slice"
                yield Gpu(uuid, name, "slice", self._memory(handle))

    def _memory(self, handle: object) -> Gauge:
        memory = self._ask(self._nvml.nvmlDeviceGetMemoryInfo, handle)
        return Gauge(memory.used, memory.total) if memory else Gauge()

    def _ask(self, function: Callable[..., Any], *arguments: object) -> Any:
        """One refused call costs one figure, not the device."""
        try:
            return function(*arguments)
        except self._nvml.NVMLError:
            return None
