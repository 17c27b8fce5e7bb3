"""Finds what a newer JupyterHub or KubeSpawner has changed in the internals that we rely on."""

import dis
import inspect
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from types import CodeType
from typing import NamedTuple

from jupyterhub import apihandlers, handlers, orm
from jupyterhub.app import JupyterHub
from jupyterhub.handlers import BaseHandler
from jupyterhub.handlers.pages import SpawnHandler
from jupyterhub.objects import Server
from jupyterhub.spawner import Spawner
from jupyterhub.user import User
from kubespawner import KubeSpawner

from .handlers import SERVER_TOKEN_NOTE
from .server_routes import HANDLERS


class Change(NamedTuple):
    package: str
    what: str
    consequence: str = ""
    """Empty where HubSlice cannot run at all."""

    def __str__(self) -> str:
        return (
            f"{self.package} {version(_DISTRIBUTIONS[self.package])} has changed {self.what}, "
            f"so {self.consequence or 'HubSlice cannot run'}. "
            f"Upgrade HubSlice, or go back to an earlier {self.package}."
        )


_DISTRIBUTIONS = {"JupyterHub": "jupyterhub", "KubeSpawner": "jupyterhub-kubespawner"}
_NO_THROTTLE = "a burst of starts can stall the hub"
_NO_NEW_NAME = "a named server must exist before it joins the line"
_NO_STOP = "a server on a lost node cannot be stopped by hand"
# A class, its attribute, the parameters that we pass, and what we lose without it.
_ATTRIBUTES: list[tuple[type, str, tuple[str, ...], str]] = [
    *((Spawner, name, (), "") for name in ("active", "pending", "ready", "server", "orm_spawner")),
    (Spawner, "poll_and_notify", (), ""),
    (Spawner, "run_auth_state_hook", ("auth_state",), ""),
    (Spawner, "run_options_from_form", ("form_data",), ""),
    (Server, "wait_up", ("http", "ssl_context", "extra_path"), ""),
    *((orm.User, name, (), "") for name in ("created", "groups", "orm_spawners")),
    *((orm.Spawner, name, (), "") for name in ("server_id", "user", "user_options")),
    (orm.Service, "api_tokens", (), ""),
    (orm.User, "api_tokens", (), ""),
    *((orm.Spawner, name, (), "") for name in ("oauth_client", "state")),
    *((orm.APIToken, name, (), "") for name in ("find", "note", "token")),
    (orm.OAuthClient, "secret", (), ""),
    (Server, "from_url", ("url",), ""),
    (orm.Server, "base_url", (), ""),
    *((BaseHandler, name, (), "") for name in ("find_user", "get_auth_token", "get_token")),
    *((BaseHandler, name, (), "") for name in ("db", "has_scope")),
    (BaseHandler, "get_template", ("name", "sync"), ""),
    (BaseHandler, "render_template", ("name", "sync"), ""),
    (BaseHandler, "spawn_single_user", ("user", "server_name", "options"), ""),
    (BaseHandler, "get_current_user_named_server_limit", (), _NO_NEW_NAME),
    (SpawnHandler, "_get_pending_url", ("user", "server_name"), "a second Start is an error"),
    (BaseHandler, "stop_single_user", ("user", "server_name"), _NO_STOP),
    (BaseHandler, "_record_activity", ("obj", "timestamp"), "polls are written to its database"),
    (BaseHandler, "_log", (), "notebooks' polls fill its log"),
]
# These exist only on an instance, and some not until the hub is halfway up.
_ASSIGNED = [(JupyterHub, "tornado_application"), (JupyterHub, "_start_future"), (User, "spawners")]


def changes_in_jupyterhub() -> Iterator[Change]:
    for owner, name, parameters, consequence in _ATTRIBUTES:
        found = getattr(owner, name, None)
        if not hasattr(owner, name) or (parameters and {*parameters} - {*_parameters(found)}):
            yield Change("JupyterHub", f"{owner.__name__}.{name}", consequence)
    for owner, name in _ASSIGNED:
        if not _assigns(owner, name):
            yield Change("JupyterHub", f"{owner.__name__}.{name}")
    routes = (*handlers.default_handlers, *apihandlers.default_handlers)
    for name in sorted({*HANDLERS} - {route[1].__name__ for route in routes}):
        yield Change("JupyterHub", f"its route to {name}", f"{_NO_THROTTLE}, and {_NO_STOP}")
    if not any(SERVER_TOKEN_NOTE in code.co_consts for code in _code_of(User)):
        consequence = "a notebook's token with the scope `servers` has no rate limit"
        yield Change("JupyterHub", "the note on a server's token", consequence)


def changes_in_kubespawner(ours: type, overridden: Iterable[str]) -> Iterator[Change]:
    """Were one of the methods that we override no longer called, no quota would hold."""
    for name in overridden:
        stock = getattr(KubeSpawner, name, None)
        if stock is None or _parameters(stock) != _parameters(getattr(ours, name)):
            yield Change("KubeSpawner", f"KubeSpawner.{name}")


def _parameters(function: object) -> list[str]:
    return list(inspect.signature(function).parameters) if callable(function) else []


def _assigns(owner: type, name: str) -> bool:
    return any(
        (step.opname, step.argval) == ("STORE_ATTR", name)
        for code in _code_of(owner)
        if name in code.co_names
        for step in dis.get_instructions(code)
    )


def _code_of(owner: type) -> list[CodeType]:
    members = (member for each in owner.__mro__ for member in vars(each).values())
    return [inspect.unwrap(member).__code__ for member in members if inspect.isfunction(member)]
