"""What the hub says about the server's owner, remembered for when the hub is away."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Literal

from hubslice.hub.client import HubClient, HubError, Json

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


class Remembered:
    """One route of the hub. Callers share a call, and none waits long for it."""

    def __init__(
        self,
        fetch: Callable[[], Awaitable[Json]],
        clock: Callable[[], float] = time.monotonic,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._fetch = fetch
        self._clock = clock
        self._patience = patience
        self._call: asyncio.Task[None] | None = None
        self._state: HubState = "away"
        self._body: Json | None = None
        self._asked_at = self._answered_at = -math.inf

    async def get(self) -> Answer:
        in_flight = self._call and not self._call.done()
        if not in_flight and self._clock() - self._asked_at >= FRESH_SECONDS:
            self._asked_at = self._clock()
            self._call = asyncio.create_task(self._refresh())
        if self._call:
            _, late = await asyncio.wait([self._call], timeout=self._patience)
            if late and self._state != "absent":
                self._state = "away"
        age = None if self._body is None else self._clock() - self._answered_at
        return Answer(self._state, self._body, age)

    def expire(self) -> None:
        """Have the next caller ask the hub."""
        self._asked_at = -math.inf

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


class Account:
    """The owner's quota, templates and requests."""

    def __init__(self, hub: HubClient) -> None:
        self._hub = hub
        self.owner = hub.owner
        self.home_url = hub.home_url
        self.quota = Remembered(partial(hub.call, "quota"))
        self.requests = Remembered(partial(hub.call, "requests"))

    async def templates(self) -> Json:
        return await self._hub.call("templates")

    async def request_upgrade(self, fields: Json) -> Json:
        created = await self._hub.call("requests", fields)
        self.requests.expire()
        return created
