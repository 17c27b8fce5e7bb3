"""Background work: single tasks, and the loops of controllers."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, NoReturn, Protocol

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.5, 5


class Controller(Protocol):
    async def reconcile(self) -> None:
        """Compare what is with what should be, and take a step. Safe to repeat."""

    async def rest(self) -> None:
        """Return when another pass is due."""


class Tasks:
    """Keeps hold of running tasks, which asyncio does not."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def cancel_all(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


async def run_forever(controller: Controller) -> NoReturn:
    pause = _FIRST_RETRY_SECONDS
    while True:
        try:
            await controller.reconcile()
            pause = _FIRST_RETRY_SECONDS
        except Exception:
            log.exception("HubSlice's %s failed, and will try again", type(controller).__name__)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)
        await controller.rest()
