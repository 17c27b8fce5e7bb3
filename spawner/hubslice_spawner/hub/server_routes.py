"""Extends the hub's own handlers for starting and stopping a server."""

from typing import Any

from jupyterhub import apihandlers, handlers
from jupyterhub.handlers import BaseHandler

from .throttle import Throttled

HANDLERS = ("SpawnHandler", "UserServerAPIHandler")


class _StopsLostServers(BaseHandler):
    async def stop_single_user(self, user: Any, server_name: str = "") -> Any:
        """The hub refuses to stop a server that is being checked, as one on a lost node is."""
        user.spawners[server_name].out_of_touch = False
        return await super().stop_single_user(user, server_name)


def extend_server_routes() -> None:
    for routes in (handlers.default_handlers, apihandlers.default_handlers):
        for number, (pattern, stock, *options) in enumerate(routes):
            if stock.__name__ in HANDLERS and not issubclass(stock, Throttled):
                bases = (stock, Throttled, _StopsLostServers)
                # The hub's metrics go by a handler's module and name.
                extended = type(stock.__name__, bases, {"__module__": stock.__module__})
                routes[number] = (pattern, extended, *options)
