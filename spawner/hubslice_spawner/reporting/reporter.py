"""Keeps what reports and metrics are read from."""

import asyncio

from ..gate import Gate
from ..upkeep.messenger import Messenger


class Reporter:
    def __init__(self, gate: Gate, messenger: Messenger) -> None:
        self._gate, self._messenger = gate, messenger

    async def rest(self) -> None:
        await asyncio.sleep(1)

    async def reconcile(self) -> None:
        pass
