"""Joins the hub's application: its config, its start-up and its routes."""

import asyncio
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jupyterhub
from jupyterhub import apihandlers, orm
from jupyterhub.app import JupyterHub
from jupyterhub.roles import get_default_roles

SERVICE = "hubslice"
ROLE = {"name": SERVICE, "scopes": ["servers"], "services": [SERVICE]}
COUNTS_REFUSALS_AS_FAILURES = jupyterhub.version_info < (6,)


def new_service() -> dict[str, Any]:
    return {"name": SERVICE, "api_token": secrets.token_hex(32), "display": False}


def admin_scopes() -> list[str]:
    return next(list(role["scopes"]) for role in get_default_roles() if role["name"] == "admin")


def spawner_class_named(configured: object) -> type:
    """The setting may be a class, an import path or an entry point's name."""
    found: type = JupyterHub.spawner_class.validate(None, configured)
    return found


def add_routes(routes: Iterable[tuple[Any, ...]]) -> None:
    # `extra_handlers` is deprecated, and a later line of the config could replace it.
    apihandlers.default_handlers += [r for r in routes if r not in apihandlers.default_handlers]


def when_configured(service: dict[str, Any], templates: Path, serve: Callable[[Any], None]) -> None:
    """Call `serve` with the hub once it has read its whole config, if it is going to serve."""
    # Subcommands such as `jupyterhub token` read the config too, on a hub that is not the instance.
    hub = JupyterHub.instance() if JupyterHub.initialized() else None
    if hub and not hub.generate_certs:
        hub.observe(lambda _: _complete(hub, service, templates), "spawner_class")
        # The config is read in one go, so by the loop's next turn it is complete.
        asyncio.get_running_loop().call_soon(serve, hub)


def _complete(hub: JupyterHub, service: dict[str, Any], templates: Path) -> None:
    """Runs as the whole config is applied, so no later line of it can drop what we need."""
    if service not in hub.services:
        hub.services.append(service)
    if ROLE not in hub.load_roles:
        hub.load_roles.append(ROLE)
    # After a hub's own versions of these pages, and before JupyterHub's.
    paths, stock = hub.template_paths, str(Path(hub.data_files_path, "templates"))
    paths.insert(paths.index(stock) if stock in paths else len(paths), str(templates))


async def until_initialized(hub: JupyterHub) -> None:
    """The hub registers our service, and loads its users, before it makes its web application."""
    while getattr(hub, "tornado_application", None) is None:  # noqa: ASYNC110 - it has no event
        await asyncio.sleep(0.02)


async def until_serving(hub: JupyterHub) -> None:
    await asyncio.shield(hub._start_future)  # the hub's only sign that it listens


def delete_former_tokens(hub: JupyterHub, token: str) -> None:
    """Each start of the hub registers a new one for our service."""
    for former in list(orm.Service.find(hub.db, SERVICE).api_tokens):
        if not former.match(token):
            hub.db.delete(former)
    hub.db.commit()
