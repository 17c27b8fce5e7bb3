"""Extends the hub's own handlers for starting and stopping a server."""

from typing import Any

from jupyterhub import apihandlers, handlers
from jupyterhub.handlers import BaseHandler
from tornado import web

from .servers import NAME_IN_USE, is_anothers_address, until_settled
from .spawn_page import CarefulSpawnPage
from .throttle import Throttled

HANDLERS = ("SpawnHandler", "UserServerAPIHandler")


class _StopsCheckedServers(BaseHandler):
    async def stop_single_user(self, user: Any, server_name: str = "") -> Any:
        """The hub refuses to stop a server that it checks: on a lost node, or after a restart."""
        spawner = user.spawners[server_name]
        if spawner.awaits_inherited_pod:
            await spawner.stop()  # the check then finds it gone
            await until_settled(user, server_name)
            return None
        spawner.out_of_touch = False
        return await super().stop_single_user(user, server_name)


class _SparesOthersAddresses(BaseHandler):
    async def spawn_single_user(
        self, user: Any, server_name: str = "", *args: Any, **kw: Any
    ) -> Any:
        """A renamed user's server keeps its address. The hub would take that, and its login."""
        if is_anothers_address(user, server_name):
            error = web.HTTPError(409, NAME_IN_USE)
            vars(error)["jupyterhub_message"] = NAME_IN_USE  # which the spawn page shows
            raise error
        return await super().spawn_single_user(user, server_name, *args, **kw)


def extend_server_routes() -> None:
    for routes in (handlers.default_handlers, apihandlers.default_handlers):
        for number, (pattern, stock, *options) in enumerate(routes):
            if stock.__name__ in HANDLERS and not issubclass(stock, Throttled):
                first = (CarefulSpawnPage,) if stock.__name__ == "SpawnHandler" else ()
                bases = (*first, stock, Throttled, _StopsCheckedServers, _SparesOthersAddresses)
                # The hub's metrics go by a handler's module and name.
                extended = type(stock.__name__, bases, {"__module__": stock.__module__})
                routes[number] = (pattern, extended, *options)
