"""Moves the line, and readies booked seats."""

import asyncio

from ..gate import Gate
from .hub_api import HubApi
from .messenger import Messenger


class Usher:
    def __init__(self, gate: Gate, messenger: Messenger, hub: HubApi) -> None:
        self._gate, self._messenger = gate, messenger

    async def rest(self) -> None:
        await asyncio.sleep(1)

    async def reconcile(self) -> None:
        pass
