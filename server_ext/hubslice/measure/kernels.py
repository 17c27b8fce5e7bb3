"""Which kernels the server runs, and for which notebooks."""

import asyncio
import math
import time
from contextlib import suppress
from subprocess import Popen
from typing import Any, NamedTuple

# Listing sessions is slow beside a sample, and only a rename changes a running kernel's name.
NAMES_FRESH_SECONDS = 20
# JupyterLab starts a kernel under a made-up path, and gives it the notebook's soon after.
SETTLING_SECONDS = 10


class RunningKernel(NamedTuple):
    """`process` is None for a kernel that is starting, or that runs on another machine."""

    id: str
    name: str
    process: Popen[bytes] | None


class KernelDirectory:
    def __init__(self, kernel_manager: Any, session_manager: Any) -> None:
        self._kernels = kernel_manager
        self._sessions = session_manager
        self._names: dict[str, str] = {}
        self._ids: list[str] = []
        self._changed_at = self._read_at = -math.inf

    async def running(self) -> list[RunningKernel]:
        ids, now = self._kernels.list_kernel_ids(), time.monotonic()
        if ids != self._ids:
            self._ids, self._changed_at = ids, now
        settling = self._read_at < self._changed_at + SETTLING_SECONDS
        if settling or now > self._read_at + NAMES_FRESH_SECONDS:
            self._read_at = now
            await self._read_names()
        return [self._describe(each) for each in ids if each in self._kernels]

    async def _read_names(self) -> None:
        with suppress(TimeoutError):
            # Behind a kernel gateway, this goes over the network.
            async with asyncio.timeout(1):
                sessions = await self._sessions.list_sessions()
            # The oldest session names a kernel, not a console that joined it later.
            self._names = {
                each["kernel"]["id"]: _name_of(each)
                for each in reversed(sessions)
                if each["kernel"]
            }

    def _describe(self, kernel_id: str) -> RunningKernel:
        manager = self._kernels.get_kernel(kernel_id)
        name = self._names.get(kernel_id) or f"{manager.kernel_name} kernel {kernel_id[:8]}"
        process = getattr(manager.provisioner, "process", None)
        return RunningKernel(kernel_id, name, process if isinstance(process, Popen) else None)


def _name_of(session: dict[str, Any]) -> str:
    """A console's path is made up, around an id. Its name is what its tab says."""
    return str((session["type"] == "console" and session["name"]) or session["path"])
