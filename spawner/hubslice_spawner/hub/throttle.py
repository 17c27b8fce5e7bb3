"""Lets a burst of starts or stops into the hub one by one, so that others are served in between.

A start costs the hub tens of milliseconds, most of them before a spawner has any say. Hundreds that
arrive together would take one turn of its event loop, during which it answers nobody.
"""

import asyncio

from jupyterhub.handlers import BaseHandler

_turn = asyncio.Lock()


async def take_turn(turn: asyncio.Lock) -> None:
    """Of those who share the lock, no two go on in the same turn of the event loop."""
    async with turn:
        await asyncio.sleep(0)


class Throttled(BaseHandler):
    async def prepare(self) -> None:
        await take_turn(_turn)
        await super().prepare()
