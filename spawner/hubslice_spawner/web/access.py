"""Who may call what. Judged by scope alone: a notebook's token is its owner's, but holds little."""

from typing import Any

from tornado import web

from ..app import HubSlice
from ..hub.handlers import ApiHandler, BaseHandler
from ..hub.servers import has_server, prepared_spawner
from ..parts import Parts
from ..upgrades.deciders import Decider


def hubslice_of(handler: BaseHandler) -> HubSlice:
    hubslice: HubSlice = handler.config.HubSliceSpawner.hubslice
    return hubslice


async def parts_of(handler: BaseHandler) -> Parts:
    return await hubslice_of(handler).parts()


def require_admin(handler: BaseHandler) -> None:
    if not handler.has_scope("admin:servers"):
        is_script = isinstance(handler, ApiHandler)
        why = "This needs the scope admin:servers." if is_script else "Only an admin may do this."
        raise web.HTTPError(403, why)


async def require_decider(handler: BaseHandler) -> Decider:
    """An admin, or a lead who is named in the catalog and holds `servers` over themselves."""
    return decider_of(handler, await parts_of(handler))


def decider_of(handler: BaseHandler, parts: Parts) -> Decider:
    caller = handler.current_user
    if handler.has_scope("admin:servers"):
        return Decider(caller.name, None)
    in_person = (
        caller and caller.kind == "user" and handler.has_scope(f"servers!user={caller.name}")
    )
    if in_person and (teams := parts.deciders.teams_led_by(caller.name)):
        return Decider(caller.name, teams)
    raise web.HTTPError(403, "This is for admins and team leads, under their own login.")


def require_user(handler: BaseHandler, name: str) -> Any:
    """`access:servers` is not enough, since sharing a server gives it."""
    return _user(handler, name, "users:activity", "servers")


def require_login_of(handler: BaseHandler, name: str) -> Any:
    """For stopping and starting, which no notebook's token may do."""
    return _user(handler, name, "servers")


def _user(handler: BaseHandler, name: str, *scopes: str) -> Any:
    if not any(handler.has_scope(f"{scope}!user={name}") for scope in scopes):
        raise web.HTTPError(403, f"This needs the scope {' or '.join(scopes)} for that user.")
    # Looking a user up takes four queries, and most calls are about the caller.
    caller = handler.current_user
    user = caller if (caller.kind, caller.name) == ("user", name) else handler.find_user(name)
    if user is None:
        raise web.HTTPError(404, "There is no such user.")
    return user


async def spawner_of(user: Any, name: str) -> Any:
    if not has_server(user, name):
        raise web.HTTPError(404, "There is no such server.")
    return await prepared_spawner(user, name)
