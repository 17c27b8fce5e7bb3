"""What the hub says about the server and its owner."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Self

from hubslice.hub.client import HubClient, Json
from hubslice.hub.remembered import FRESH_SECONDS, Answer, Remembered
from hubslice.hub.request_news import RequestNews

# With no decision due, the hub is spared.
SETTLED_FRESH_SECONDS = 10


class Account:
    """The owner's quota, templates and requests, and this server's run."""

    def __init__(self, hub: HubClient) -> None:
        self._hub = hub
        self.owner = hub.owner
        self.server = hub.server
        self.hub_host = hub.host
        self.page_url = hub.page_url
        self.request_news = RequestNews()
        self.quota = Remembered(partial(hub.call, "quota"))
        self.requests = Remembered(self._read_requests)
        self.status = Remembered(partial(hub.call, "status"))
        self.offers = Remembered(self.templates)
        self.gpu_metrics = Remembered(partial(hub.call, "gpu-metrics"))

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        hub = HubClient.from_environment(environment)
        return cls(hub) if hub else None

    @property
    def is_warned_as_idle(self) -> bool:
        """As far as is known, without asking."""
        run = self.status.peek(math.inf).field("run")
        return bool(run and run.get("keeps_left") is not None)

    async def templates(self) -> Json:
        return await self._hub.call("templates")

    async def current_status(self) -> Answer:
        return await self.status.get(self._paced(FRESH_SECONDS))

    async def current_requests(self) -> Answer:
        return await self.requests.get(self._paced(SETTLED_FRESH_SECONDS))

    def _paced(self, seconds: float) -> float:
        """A large hub asks for fewer polls, which it gets unless a decision is due."""
        if self.request_news.expected:
            return FRESH_SECONDS
        return max(seconds, float(self.status.last.field("next_seconds") or 0))

    async def preview(self, fields: Json) -> Json:
        return await self._hub.call("requests/preview", fields | {"server": self.server})

    async def request_upgrade(self, fields: Json) -> Json:
        return await self._change(self.requests, "requests", fields | {"server": self.server})

    async def withdraw(self, number: int) -> Json:
        return await self._change(self.requests, f"requests/{number}/withdraw", {})

    async def extend(self, fields: Json) -> Json:
        return await self._change(self.status, "extend", fields | {"server": self.server})

    async def keep(self) -> Json:
        return await self._change(self.status, "keep", {"server": self.server})

    async def report_usage(self, report: Json) -> Json:
        if self.is_warned_as_idle:
            return await self._change(self.status, "usage", report)
        return await self._hub.call("usage", report)

    async def _change(self, affected: Remembered, route: str, fields: Json) -> Json:
        answer = await self._hub.call(route, fields)
        affected.renew()
        return answer

    async def _read_requests(self) -> Json:
        answer = await self._hub.call("requests")
        if self.request_news.update(answer["requests"]):
            # A request that moves on can change the server's size and its forced stop.
            self.status.renew()
        return answer
