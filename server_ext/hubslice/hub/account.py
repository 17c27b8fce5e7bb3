"""What the hub says about the server and its owner."""

from collections.abc import Mapping
from functools import partial
from typing import Self

from hubslice.hub.client import HubClient, Json
from hubslice.hub.remembered import Remembered


class Account:
    """The owner's quota, templates and requests, and this server's run."""

    def __init__(self, hub: HubClient) -> None:
        self._hub = hub
        self.owner = hub.owner
        self.home_url = hub.home_url
        self.quota = Remembered(partial(hub.call, "quota"))
        self.requests = Remembered(partial(hub.call, "requests"))
        self.status = Remembered(partial(hub.call, "status"))
        self.offers = Remembered(self.templates)
        self.gpu_metrics = Remembered(partial(hub.call, "gpu-metrics"))

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        hub = HubClient.from_environment(environment)
        return cls(hub) if hub else None

    async def templates(self) -> Json:
        return await self._hub.call("templates")

    async def request_upgrade(self, fields: Json) -> Json:
        created = await self._hub.call("requests", fields)
        self.requests.expire()
        return created

    async def extend(self, fields: Json) -> Json:
        status = await self._hub.call("extend", fields | {"server": self._hub.server})
        self.status.expire()
        return status
