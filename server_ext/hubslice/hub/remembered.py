"""The hub's answers, shared among tabs and kept for when the hub is away."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal

from hubslice.hub.client import HubError, Json

# `absent` is no hub, or a hub without HubSlice. `away` is one that fails or does not answer.
HubState = Literal["connected", "away", "absent"]

FRESH_SECONDS = 0.5
PATIENCE_SECONDS = 2.0


@dataclass(frozen=True)
class Answer:
    """The hub's last good answer, and its age in seconds."""

    hub: HubState
    body: Json | None = None
    age: float | None = None

    def field(self, name: str, *, max_age: float = math.inf) -> Any:
        """One field of the answer, or None if there is no answer that recent."""
        if self.body is None or self.age is None or self.age > max_age:
            return None
        return self.body.get(name)


class Remembered:
    """One route of the hub. Callers share a call, and none waits long for it."""

    def __init__(
        self, fetch: Callable[[], Awaitable[Json]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._fetch = fetch
        self._clock = clock
        self._call: asyncio.Task[None] | None = None
        self._state: HubState = "away"
        self._body: Json | None = None
        self._asked_at = self._answered_at = -math.inf

    async def get(self, fresh: float = FRESH_SECONDS, patience: float = PATIENCE_SECONDS) -> Answer:
        """Ask the hub, unless that was done in the last `fresh` seconds, and wait a little."""
        self.peek(fresh)
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                # `renew` may put another call in place of the first.
                while call := self._call_in_flight():
                    await asyncio.wait([call])
        # A caller in more of a hurry has not shown that the hub is away.
        overdue = patience >= PATIENCE_SECONDS or self._since_asked() >= PATIENCE_SECONDS
        if overdue and self._call_in_flight() and self._state != "absent":
            self._state = "away"
        return self.peek(math.inf)

    def peek(self, fresh: float) -> Answer:
        """What is known now. If that is older than `fresh`, the hub is asked for next time."""
        if not self._call_in_flight() and self._since_asked() > fresh:
            self._asked_at = self._clock()
            self._call = asyncio.create_task(self._refresh())
        return self.last

    @property
    def last(self) -> Answer:
        age = None if self._body is None else self._clock() - self._answered_at
        return Answer(self._state, self._body, age)

    def renew(self) -> None:
        """Ask the hub now. An answer that is on its way may be from before a change."""
        if self._call:
            self._call.cancel()
        self._call, self._asked_at = None, -math.inf
        self.peek(0)

    def _call_in_flight(self) -> asyncio.Task[None] | None:
        return self._call if self._call and not self._call.done() else None

    def _since_asked(self) -> float:
        return self._clock() - self._asked_at

    async def _refresh(self) -> None:
        try:
            self._body = await self._fetch()
        except HubError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                self._state, self._body = "absent", None
            elif self._state != "absent":
                self._state = "away"
        else:
            self._state, self._answered_at = "connected", self._clock()
