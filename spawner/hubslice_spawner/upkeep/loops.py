"""Keeps a piece of background work going through any error."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

_RETRY_SECONDS = 5


async def keep_doing(
    work: Callable[[], Awaitable[None]], rest: Callable[[], Awaitable[None]], log: logging.Logger
) -> NoReturn:
    while True:
        try:
            await work()
        except Exception:
            log.exception("HubSlice's %s failed, and will try again", work.__qualname__)
            await asyncio.sleep(_RETRY_SECONDS)
        await rest()
