"""Sends the hub this server's figures in small batches, at the pace that the hub asks for."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from hubslice.hub.client import HubError, Json

MOST_SPANS = 15
LONGEST_SPAN_SECONDS = 900
RETRY_SECONDS = 60
# An older hub, or one without HubSlice, logs each call that it does not know.
UNWANTED_RETRY_SECONDS = 3600
# A report is sent as a span ends, and spans are not all of one length.
_EARLY_SECONDS = 5


class Reporter:
    """Spans carry their length and no time of day, so a batch is sent just as its last one ends."""

    def __init__(
        self,
        send: Callable[[Json], Awaitable[Json]],
        log: logging.Logger,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._send, self._log, self._clock = send, log, clock
        self._unsent: deque[Json] = deque(maxlen=MOST_SPANS)
        self._due_at = -math.inf
        self._failing = False
        self.call: asyncio.Task[None] | None = None

    def add(self, span: Json, *, simulated: bool, urgent: bool = False) -> None:
        """What the hub has not taken is sent again, as far as a batch holds it."""
        if span["seconds"] > LONGEST_SPAN_SECONDS:  # The machine was suspended.
            self._unsent.clear()
            return
        self._unsent.append(span)
        pressing = (urgent or len(self._unsent) == MOST_SPANS) and not self._failing
        if (pressing or self._clock() >= self._due_at) and (not self.call or self.call.done()):
            batch = list(self._unsent)
            self._unsent.clear()
            self.call = asyncio.create_task(self._report(batch, simulated))

    async def _report(self, batch: list[Json], simulated: bool) -> None:
        sent_at = self._clock()
        try:
            answer = await self._send({"spans": batch, "simulated": simulated})
        except HubError as error:
            self._log.debug("The hub took no report of usage: %s", error)
            unwanted = error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN)
            self._failing, pause = True, UNWANTED_RETRY_SECONDS if unwanted else RETRY_SECONDS
            self._unsent = deque([*batch, *self._unsent], maxlen=MOST_SPANS)
        else:
            self._failing, pause = False, answer.get("next_seconds", RETRY_SECONDS)
        self._due_at = sent_at + pause - _EARLY_SECONDS
