"""The hub's own record of its users' servers."""

import asyncio
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from kubespawner import KubeSpawner

from .people import user_with_account


class HubServers:
    """Each is named by its owner's account and its own name."""

    def __init__(self, hub: Any) -> None:
        self._hub = hub

    def exists(self, account: str, name: str) -> bool:
        user = user_with_account(self._hub, account)
        return user is not None and has_server(user, name)

    def is_running(self, account: str, name: str) -> bool:
        user = user_with_account(self._hub, account)
        row = user.orm_spawners.get(name) if user else None
        return row is not None and row.server_id is not None

    def spawner(self, account: str, name: str) -> Any:
        """Of one that `exists`. The hub makes it if need be."""
        return user_with_account(self._hub, account).spawners[name]

    def spawner_in_use(self, account: str, name: str) -> Any:
        user = user_with_account(self._hub, account)
        return spawner_in_use(user, name) if user else None

    async def until_settled(self, account: str, name: str) -> None:
        """Until it is not being started, stopped or checked."""
        while (spawner := self.spawner_in_use(account, name)) and spawner.pending:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def nobodys_spawner(self, groups: Iterable[str] = ()) -> Any:
        """A subclass's own constructor is skipped, since it may expect a real user."""
        hub, member_of = self._hub, [SimpleNamespace(name=name) for name in groups]
        spawner = hub.spawner_class.__new__(hub.spawner_class)
        nobody = SimpleNamespace(name="x", id=0, groups=member_of)
        KubeSpawner.__init__(spawner, config=hub.config, user=nobody, log=hub.log)
        return spawner


def has_server(user: Any, name: str) -> bool:
    """Running or not. Everyone has the default one."""
    return not name or name in user.orm_spawners


def spawner_in_use(user: Any, name: str) -> Any:
    """None where the hub has made none since the server last stopped."""
    return user.spawners.get(name)


async def prepared_spawner(user: Any, name: str) -> Any:
    return await user.spawners[name].prepared()
