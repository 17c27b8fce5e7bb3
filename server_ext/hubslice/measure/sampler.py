"""The pace of sampling: brisk while someone looks, slow otherwise, and the same for any tabs."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

IDLE_FACTOR = 5
# Unless someone asks sooner, the first sample leaves the server to finish starting.
FIRST_PAUSE_SECONDS = 2


class Sampler:
    def __init__(self, sample: Callable[[], Awaitable[None]], interval: float) -> None:
        self._sample = sample
        self._interval = interval
        self._looked_at = self._sampled_at = -math.inf
        self._wanted = asyncio.Event()
        self._next_taken = asyncio.Event()

    @property
    def watched(self) -> bool:
        return time.monotonic() - self._looked_at < 3 * self._interval

    async def run(self) -> None:
        pause: float = FIRST_PAUSE_SECONDS
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._wanted.wait()
            self._wanted.clear()
            taken, self._next_taken = self._next_taken, asyncio.Event()
            await self._sample()
            self._sampled_at = time.monotonic()
            taken.set()
            pause = self._interval * (1 if self.watched else IDLE_FACTOR)

    async def look(self, *, fresh: bool = False) -> None:
        """Note a watcher. Wait for a new sample if the last is old, or a `fresh` one is needed."""
        self._looked_at = time.monotonic()
        if fresh or self._looked_at - self._sampled_at > 1.5 * self._interval:
            self._wanted.set()
            await self._next_taken.wait()
