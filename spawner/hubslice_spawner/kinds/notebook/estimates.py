"""Sizes servers that nobody is starting, by way of the hub's spawner class."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Protocol

from kubespawner import KubeSpawner

from ...cluster.estimate import PodEstimate


class Outlines(Protocol):
    """Each raises ValueError for what is not on the menu, and gives None if it cannot be sized."""

    async def for_user(
        self, user: str, server: str, options: Mapping[str, Any]
    ) -> PodEstimate | None: ...

    def for_groups(self, groups: Iterable[str], template: str) -> PodEstimate | None: ...


def nobodys_spawner(hub: Any, groups: Iterable[str] = ()) -> Any:
    """A subclass's own constructor is skipped, since it may expect a real user."""
    spawner = hub.spawner_class.__new__(hub.spawner_class)
    nobody = SimpleNamespace(name="x", id=0, groups=[SimpleNamespace(name=name) for name in groups])
    KubeSpawner.__init__(spawner, config=hub.config, user=nobody, log=hub.log)
    return spawner


async def prepared_spawner(user: Any, server: str) -> Any:
    """As for the spawn page, since a profile list may depend on the login."""
    spawner = user.spawners[server]
    if spawner.auth_state_hook and not (spawner.active or spawner.saw_auth_state):
        await spawner.run_auth_state_hook(await user.get_auth_state())
    return spawner


class HubOutlines:
    def __init__(self, hub: Any) -> None:
        self._hub = hub

    async def for_user(
        self, user: str, server: str, options: Mapping[str, Any]
    ) -> PodEstimate | None:
        owner = self._hub.users[user]
        if server and server not in owner.orm_spawners:
            raise ValueError("The server that it was for has been removed.")
        spawner = await prepared_spawner(owner, server)
        outline: PodEstimate | None = spawner.outline(await spawner.own_profiles(), options)
        return outline

    def for_groups(self, groups: Iterable[str], template: str) -> PodEstimate | None:
        outline: PodEstimate | None = nobodys_spawner(self._hub, groups).outline(
            [], {"profile": template}
        )
        return outline
