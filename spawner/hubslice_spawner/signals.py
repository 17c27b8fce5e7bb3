"""Lets coroutines sleep until something has changed."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress

WORKLOADS = "workloads"


class Signals:
    def __init__(self) -> None:
        self._sleepers: dict[Hashable, set[asyncio.Event]] = {}

    def notify(self, topic: Hashable = None) -> None:
        for event in self._sleepers.get(topic, ()):
            event.set()

    async def wait(self, topic: Hashable = None, seconds: float | None = None) -> None:
        """Return at the next notice on the topic, or when the time is up."""
        event = asyncio.Event()
        sleepers = self._sleepers.setdefault(topic, set())
        sleepers.add(event)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await event.wait()
        finally:
            sleepers.remove(event)
            if not sleepers:
                del self._sleepers[topic]

    async def until(
        self, holds: Callable[[], object], topic: Hashable, seconds: float | None
    ) -> bool:
        """Whether the condition came to hold in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not holds():
                    await self.wait(topic)
        return bool(holds())


class Changes(Signals):
    """The hub's topics: a pod's key, `WORKLOADS`, and None for any change at all."""

    workloads_version = 0

    def notify_workloads(self) -> None:
        """Our pods have changed, or their nodes, or the terms on which they run."""
        self.workloads_version += 1
        self.notify(WORKLOADS)
        self.notify()
