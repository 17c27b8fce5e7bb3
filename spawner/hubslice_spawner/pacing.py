"""Long loops that leave the hub's event loop free for other requests."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")

_TURN_SECONDS = 0.001


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    """The items as they are now. Other requests get a turn after each millisecond of work."""
    due = time.perf_counter() + _TURN_SECONDS
    for item in list(items):
        yield item
        if time.perf_counter() > due:
            _let_threads_run()
            await asyncio.sleep(0)
            due = time.perf_counter() + _TURN_SECONDS


def _let_threads_run() -> None:
    """The loop's own pauses are too brief for the store's thread to wake and take the GIL."""
    time.sleep(0.00001)
