"""The messages of one start, for any number of listeners who may come late."""

from collections.abc import AsyncIterator
from typing import Any

from ...signals import Signals


class Progress:
    def __init__(self) -> None:
        self.last_message = ""
        self._events: list[dict[str, Any]] = []
        self._signals = Signals()
        self._percent = 0
        self._finished = False

    def say(self, message: str, percent: int) -> None:
        if message != self.last_message:
            self.last_message = message
            self._percent = max(self._percent, percent)
            self._events.append({"progress": self._percent, "message": message})
            self._signals.notify()

    def finish(self) -> None:
        self._finished = True
        self._signals.notify()

    async def follow(self) -> AsyncIterator[dict[str, Any]]:
        told = 0
        while told < len(self._events) or not self._finished:
            if told == len(self._events):
                await self._signals.wait()
            else:
                yield dict(self._events[told])
                told += 1
