"""What the hub says about the server and its owner."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Self

from hubslice.hub.client import HubClient, Json
from hubslice.hub.remembered import FRESH_SECONDS, Answer, Remembered
from hubslice.hub.request_stages import UNSETTLED, stages_of

# With no decision due, the hub is spared.
SETTLED_FRESH_SECONDS = 10


class Account:
    """The owner's quota, templates and requests, and this server's run."""

    def __init__(self, hub: HubClient) -> None:
        self._hub = hub
        self.owner = hub.owner
        self.server = hub.server
        self.page_url = hub.page_url
        self._stages: dict[int, str] = {}
        self.quota = Remembered(partial(hub.call, "quota"))
        self.requests = Remembered(self._read_requests)
        self.status = Remembered(partial(hub.call, "status"))
        self.offers = Remembered(partial(hub.call, "templates"))
        self.gpu_metrics = Remembered(partial(hub.call, "gpu-metrics"))

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        hub = HubClient.from_environment(environment)
        return cls(hub) if hub else None

    @property
    def is_warned_as_idle(self) -> bool:
        """As far as is known, without asking."""
        run = self.status.peek(math.inf).field("run") or {}
        return any(stop["keeps_left"] is not None for stop in run.get("stops", ()))

    async def upgrade_choices(self) -> Json:
        return await self._hub.call("upgrade-choices")

    async def current_status(self) -> Answer:
        return await self.status.get(self._paced(FRESH_SECONDS))

    async def current_requests(self) -> Answer:
        return await self.requests.get(self._paced(SETTLED_FRESH_SECONDS))

    def _paced(self, seconds: float) -> float:
        """A large hub asks for fewer polls, which it gets unless a decision is due."""
        if any(stage in UNSETTLED for stage in self._stages.values()):
            return FRESH_SECONDS
        return max(seconds, float(self.status.last.field("next_seconds") or 0))

    async def preview(self, fields: Json) -> Json:
        return await self._hub.call("requests/preview", fields | {"server": self.server})

    async def request_upgrade(self, fields: Json) -> Json:
        return await self._change(self.requests, "requests", fields | {"server": self.server})

    async def withdraw(self, number: int) -> Json:
        return await self._change(self.requests, f"requests/{number}/withdraw", {})

    async def dismiss(self, number: int) -> Json:
        return await self._change(self.requests, f"requests/{number}/dismiss", {})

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
        before, self._stages = self._stages, stages_of(answer["requests"])
        if self._stages != before:
            # A request that moves on can change the server's size and its coming stops.
            self.status.renew()
        return answer
