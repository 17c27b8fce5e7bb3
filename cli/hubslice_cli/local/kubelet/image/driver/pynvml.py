"""Stands in for NVIDIA's `pynvml` in the local cluster's pods. Every figure is made up.

It describes the devices in HUBSLICE_SIMULATED_GPUS, and refuses what the real library refuses to
a container: the memory of a partitioned card, and the utilisation of that card or of its slices.
"""

# ruff: noqa: N801, N802 (the names are NVML's)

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
_MAX_SLICES = 7


class NVMLError(Exception): ...


class NVMLError_Uninitialized(NVMLError): ...


class NVMLError_InvalidArgument(NVMLError): ...


class NVMLError_NotSupported(NVMLError): ...


class NVMLError_NoPermission(NVMLError): ...


class NVMLError_NotFound(NVMLError): ...


class Memory(NamedTuple):
    total: int
    free: int
    used: int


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


def nvmlDeviceGetMemoryInfo(handle: Handle) -> Memory:
    if handle.slices:
        raise NVMLError_NoPermission("Insufficient Permissions")
    used = int(handle.memory * _drift(handle, around=0.35, by=0.12, period=90))
    return Memory(total=handle.memory, free=handle.memory - used, used=used)


def nvmlDeviceGetUtilizationRates(handle: Handle) -> Utilization:
    if handle.slices or handle.is_slice:
        raise NVMLError_NotSupported("Not Supported")
    percent = round(_drift(handle, around=45, by=25, period=40))
    return Utilization(gpu=percent, memory=percent // 2)


def _require_session() -> None:
    if not _open_sessions:
        raise NVMLError_Uninitialized("Uninitialized")


def _drift(handle: Handle, *, around: float, by: float, period: float) -> float:
    phase = handle.serial.int % 100
    return around + by * math.sin(math.tau * time.time() / period + phase)
