"""The hub's own record of its users' servers."""

import asyncio
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import aiohttp
import sqlalchemy as sa
from jupyterhub import orm
from jupyterhub.utils import make_ssl_context, url_escape_path, url_path_join
from kubespawner import KubeSpawner
from tornado import web

from .people import user_with_account

NAME_IN_USE = "Someone else's server runs under this name. Tell an admin."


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
        if user := user_with_account(self._hub, account):
            await until_settled(user, name)

    @property
    def scheme(self) -> str:
        return "https" if self._hub.internal_ssl else "http"

    async def answers_at(self, url: str, seconds: float) -> bool:
        """Whether Jupyter does, where the hub has no record of it."""
        hub = self._hub
        tls = make_ssl_context(hub.internal_ssl_key, hub.internal_ssl_cert, hub.internal_ssl_ca)
        if tls:
            tls.check_hostname = False  # its certificate names its service, and not its address
        try:
            async with (
                asyncio.timeout(seconds),
                aiohttp.ClientSession() as session,
                session.get(f"{url}api", ssl=tls or True, allow_redirects=False) as response,
            ):
                return response.status < 500
        except (aiohttp.ClientError, TimeoutError):
            return False

    def address(self) -> str:
        """That which a spawner gives its pod."""
        spawner = self.nobodys_spawner()
        spawner.hub = self._hub.hub
        return str(spawner.hub_address)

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


def pending_url(hub_url: str, user: Any, name: str) -> str:
    """The page of its start, which leads on to the server once that is ready."""
    return str(url_path_join(hub_url, "spawn-pending", user.escaped_name, url_escape_path(name)))


def server_names(user: Any) -> list[str]:
    """The default one's, which is empty, comes first."""
    return sorted({"", *user.orm_spawners})


async def add_server(handler: Any, user: Any, name: str) -> None:
    """A stopped one, as the spawn page adds it. Raises HTTPError where that would."""
    if hasattr(user, "get_or_create_spawner"):  # since JupyterHub 6
        await handler._check_named_server_request(user, name, name)
        user.get_or_create_spawner(name, name)
        return
    limit = await handler.get_current_user_named_server_limit()
    if not handler.allow_named_servers:
        raise web.HTTPError(400, "Named servers are not enabled.")
    if 0 < limit < len(server_names(user)):
        raise web.HTTPError(400, "You have as many named servers as you may. Delete one first.")
    if "/" in name:
        raise web.HTTPError(400, "A server's name cannot hold a slash.")
    user.get_spawner(name)


def remove_unused_server(user: Any, name: str) -> None:
    """One that was only just added, and so has no volume."""
    if (row := user.orm_spawners.get(name)) and not user.spawners[name].active:
        del user.spawners[name]
        user.db.delete(row)
        user.db.commit()


def is_anothers_address(user: Any, name: str) -> bool:
    address = url_path_join(user.base_url, url_escape_path(name), "/")
    others = sa.select(orm.Spawner.id).join(orm.Spawner.server)
    others = others.where(orm.Server.base_url == address, orm.Spawner.user_id != user.id)
    return user.db.connection().execute(others).first() is not None


def spawner_in_use(user: Any, name: str) -> Any:
    """None where the hub has made none since the server last stopped."""
    return user.spawners.get(name)


async def until_settled(user: Any, name: str) -> None:
    """Until it is not being started, stopped or checked."""
    while (spawner := spawner_in_use(user, name)) and spawner.pending:  # noqa: ASYNC110
        await asyncio.sleep(0.1)


async def prepared_spawner(user: Any, name: str) -> Any:
    return await user.spawners[name].prepared()
