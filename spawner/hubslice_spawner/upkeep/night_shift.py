"""Hands a closed pool's nodes to batch work, and takes them back before it opens."""

import asyncio

from traitlets.config import Config

from ..gate import Gate
from .messenger import Messenger


class NightShift:
    def __init__(self, gate: Gate, messenger: Messenger, config: Config) -> None:
        self._gate, self._messenger = gate, messenger

    async def rest(self) -> None:
        await asyncio.sleep(1)

    async def reconcile(self) -> None:
        pass
