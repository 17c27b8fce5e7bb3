"""Who may call what. Judged by scope alone: a notebook's token is its owner's, but holds little."""

from typing import Any

from jupyterhub.handlers import BaseHandler
from tornado import web

from ..gate import Gate
from ..runtime import HubSlice


def hubslice_of(handler: BaseHandler) -> HubSlice:
    hubslice: HubSlice = handler.config.HubSliceSpawner.hubslice
    return hubslice


async def gate_of(handler: BaseHandler) -> Gate:
    return await hubslice_of(handler).gate()


def require_admin(handler: BaseHandler) -> None:
    if not handler.has_scope("admin:servers"):
        raise web.HTTPError(403, "This needs the scope admin:servers.")


def require_user(handler: BaseHandler, name: str) -> Any:
    """`access:servers` is not enough, since sharing a server gives it."""
    if not any(handler.has_scope(f"{s}!user={name}") for s in ("users:activity", "servers")):
        raise web.HTTPError(403, "This needs the scope users:activity or servers for that user.")
    user = handler.find_user(name)
    if user is None:
        raise web.HTTPError(404, "There is no such user.")
    return user
