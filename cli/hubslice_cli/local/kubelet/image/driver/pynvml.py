"""Stands in for NVIDIA's `pynvml` in the local cluster's pods. Every figure is made up.

It describes the devices in HUBSLICE_SIMULATED_GPUS, and refuses what the real library refuses to
a container: the memory of a partitioned card, and the utilisation of that card or of its slices.
Like an A100, no card here has GPU Performance Monitoring.
"""

# ruff: noqa: N801, N802, N815, N816 (the names are NVML's)

from __future__ import annotations

import json
import math
import os
import time
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

NVML_DEVICE_MIG_DISABLE = 0
NVML_DEVICE_MIG_ENABLE = 1
NVML_GPU_VIRTUALIZATION_MODE_NONE = 0
NVML_GPU_VIRTUALIZATION_MODE_VGPU = 2
nvmlMemory_v2 = 0x02000028
_MAX_SLICES = 7
_FIRST_INSTANCE_ID = 7
_CARD_RESERVE = 448 * 2**20


class NVMLError(Exception): ...


class NVMLError_Uninitialized(NVMLError): ...


class NVMLError_InvalidArgument(NVMLError): ...


class NVMLError_NotSupported(NVMLError): ...


class NVMLError_NoPermission(NVMLError): ...


class NVMLError_NotFound(NVMLError): ...


class NVMLError_ArgumentVersionMismatch(NVMLError): ...


class Memory(NamedTuple):
    total: int
    free: int
    used: int


class MemoryV2(NamedTuple):
    version: int
    total: int
    reserved: int
    free: int
    used: int


class GpmSupport(NamedTuple):
    version: int
    isSupportedDevice: int


class Utilization(NamedTuple):
    gpu: int
    memory: int


@dataclass
class Handle:
    name: str
    memory: int = 0
    is_slice: bool = False
    slices: list[Handle] = field(default_factory=list)
    serial: uuid.UUID = field(default_factory=uuid.uuid4)


def _read_cards() -> list[Handle]:
    cards: list[Handle] = []
    for device in json.loads(os.environ.get("HUBSLICE_SIMULATED_GPUS", "[]")):
        if not device["mig_profile"]:
            cards.append(Handle(device["card"], device["memory"]))
            continue
        if not cards or len(cards[-1].slices) in (0, _MAX_SLICES):
            cards.append(Handle(device["card"]))
        name = f"{device['card']} MIG {device['mig_profile']}"
        cards[-1].slices.append(Handle(name, device["memory"], is_slice=True))
    return cards


_cards = _read_cards()
_open_sessions = 0


def nvmlInit() -> None:
    global _open_sessions
    _open_sessions += 1


def nvmlShutdown() -> None:
    global _open_sessions
    _require_session()
    _open_sessions -= 1


def nvmlDeviceGetCount() -> int:
    _require_session()
    return len(_cards)


def nvmlDeviceGetHandleByIndex(index: int) -> Handle:
    if index not in range(nvmlDeviceGetCount()):
        raise NVMLError_InvalidArgument("Invalid Argument")
    return _cards[index]


def nvmlDeviceGetName(handle: Handle) -> str:
    return f"{handle.name} (simulated)"


def nvmlDeviceGetUUID(handle: Handle) -> str:
    return f"{'MIG' if handle.is_slice else 'GPU'}-{handle.serial}"


def nvmlDeviceGetMigMode(handle: Handle) -> list[int]:
    """The current mode and the pending one."""
    if not handle.slices:
        raise NVMLError_NotSupported("Not Supported")
    return [NVML_DEVICE_MIG_ENABLE, NVML_DEVICE_MIG_ENABLE]


def nvmlDeviceGetMaxMigDeviceCount(handle: Handle) -> int:
    return _MAX_SLICES if handle.slices else 0


def nvmlDeviceGetMigDeviceHandleByIndex(handle: Handle, index: int) -> Handle:
    if index not in range(len(handle.slices)):
        raise NVMLError_NotFound("Not Found")
    return handle.slices[index]


def nvmlDeviceGetGpuInstanceId(handle: Handle) -> int:
    for card in _cards:
        if handle in card.slices:
            return _FIRST_INSTANCE_ID + card.slices.index(handle)
    raise NVMLError_NotSupported("Not Supported")


def nvmlDeviceGetVirtualizationMode(handle: Handle) -> int:
    is_virtual = handle.name.startswith("GRID")
    return NVML_GPU_VIRTUALIZATION_MODE_VGPU if is_virtual else NVML_GPU_VIRTUALIZATION_MODE_NONE


def nvmlGpmQueryDeviceSupport(handle: Handle) -> GpmSupport:
    return GpmSupport(version=1, isSupportedDevice=0)


def nvmlDeviceGetComputeRunningProcesses(handle: Handle) -> list[object]:
    """No real process holds the made-up memory."""
    _require_unpartitioned(handle)
    return []


def nvmlDeviceGetMemoryInfo(handle: Handle, version: int | None = None) -> Memory | MemoryV2:
    """The first version counts the driver's reserve as used. The second sets it apart."""
    if version and version != nvmlMemory_v2:
        raise NVMLError_ArgumentVersionMismatch("Argument version mismatch")
    _require_unpartitioned(handle)
    reserved = 0 if handle.is_slice else _CARD_RESERVE
    used = int(handle.memory * _drift(handle, around=0.35, by=0.12, period=90))
    free = handle.memory - reserved - used
    if version:
        return MemoryV2(version, handle.memory, reserved, free, used)
    return Memory(handle.memory, free, reserved + used)


def nvmlDeviceGetUtilizationRates(handle: Handle) -> Utilization:
    if handle.slices or handle.is_slice:
        raise NVMLError_NotSupported("Not Supported")
    percent = round(_drift(handle, around=45, by=25, period=40))
    return Utilization(gpu=percent, memory=percent // 2)


def _require_unpartitioned(handle: Handle) -> None:
    if handle.slices:
        raise NVMLError_NoPermission("Insufficient Permissions")


def _require_session() -> None:
    if not _open_sessions:
        raise NVMLError_Uninitialized("Uninitialized")


def _drift(handle: Handle, *, around: float, by: float, period: float) -> float:
    phase = handle.serial.int % 100
    return around + by * math.sin(math.tau * time.time() / period + phase)
