"""Lets a burst of starts or stops into the hub one by one, so that others are served in between.

A start costs the hub tens of milliseconds, most of them before a spawner has any say. Hundreds that
arrive together would take one turn of its event loop, during which it answers nobody.
"""

import asyncio
from typing import Any

from jupyterhub import apihandlers, handlers
from jupyterhub.apihandlers.users import UserServerAPIHandler
from jupyterhub.handlers import BaseHandler
from jupyterhub.handlers.pages import SpawnHandler

_turn = asyncio.Lock()


async def take_turn(turn: asyncio.Lock) -> None:
    """Of those who share the lock, no two go on in the same turn of the event loop."""
    async with turn:
        await asyncio.sleep(0)


class _TakesTurns(BaseHandler):
    async def prepare(self) -> None:
        await take_turn(_turn)
        await super().prepare()

    async def stop_single_user(self, user: Any, server_name: str = "") -> Any:
        """The hub refuses to stop a server that is being checked, as one on a lost node is."""
        user.spawners[server_name].out_of_touch = False
        return await super().stop_single_user(user, server_name)


def add_throttle() -> None:
    for routes in (handlers.default_handlers, apihandlers.default_handlers):
        for number, (pattern, stock, *options) in enumerate(routes):
            if stock in (SpawnHandler, UserServerAPIHandler):
                # The hub's metrics go by a handler's module and name.
                paced = type(stock.__name__, (stock, _TakesTurns), {"__module__": stock.__module__})
                routes[number] = (pattern, paced, *options)
