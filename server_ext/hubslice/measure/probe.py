"""Keeping a slow or hung driver or file system away from everything else."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Probe(Generic[T]):
    """Runs one reading at a time on a thread that nothing joins, since it cannot be cancelled."""

    def __init__(self, read: Callable[[], T], wait: float = 0.5, patience: float = 5) -> None:
        self._read = read
        self._wait = wait
        self._patience = patience
        self._asked_at = 0.0
        self._running: asyncio.Future[T] | None = None
        self._latest: asyncio.Future[T] | None = None

    @property
    def hung(self) -> bool:
        return self._running is not None and time.monotonic() - self._asked_at > self._patience

    async def get(self) -> T | None:
        """A new reading, or the one before if that is slow. None if there is none to trust."""
        if self._running is None:
            self._asked_at = time.monotonic()
            self._running = reading = asyncio.get_running_loop().create_future()
            threading.Thread(target=self._run, args=[reading], name="hubslice", daemon=True).start()
            await asyncio.wait([reading], timeout=self._wait)
        return self._latest.result() if self._latest and not self.hung else None

    def _run(self, reading: asyncio.Future[T]) -> None:
        outcome: T | Exception
        try:
            outcome = self._read()
        except Exception as error:
            outcome = error
        with suppress(RuntimeError):  # The server has stopped in the meantime.
            reading.get_loop().call_soon_threadsafe(self._finish, reading, outcome)

    def _finish(self, reading: asyncio.Future[T], outcome: T | Exception) -> None:
        if isinstance(outcome, Exception):
            reading.set_exception(outcome)
        else:
            reading.set_result(outcome)
        self._running, self._latest = None, reading
