"""Keeps a piece of background work going through any error."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.5, 5


async def keep_doing(
    work: Callable[[], Awaitable[None]], rest: Callable[[], Awaitable[None]], log: logging.Logger
) -> NoReturn:
    pause = _FIRST_RETRY_SECONDS
    while True:
        try:
            await work()
            pause = _FIRST_RETRY_SECONDS
        except Exception:
            log.exception("HubSlice's %s failed, and will try again", work.__qualname__)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)
        await rest()
