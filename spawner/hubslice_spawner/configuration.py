"""Adds HubSlice to a hub's configuration."""

import gc
from collections.abc import Mapping
from functools import partial
from typing import Any

from kubespawner import KubeSpawner
from traitlets.config import Application, Config
from traitlets.config.loader import LazyConfigValue

from hubslice_config import Catalog, CatalogError, CatalogSource, load_catalog

from .app import HubSlice
from .catalog.sources import CatalogFile, GivenCatalog
from .hub.application import (
    COUNTS_REFUSALS_AS_FAILURES,
    ROLE,
    add_routes,
    spawner_class_named,
    when_configured,
)
from .hub.compatibility import changes_in_jupyterhub, changes_in_kubespawner
from .hub.server_routes import extend_server_routes
from .kinds.notebook.refusals import log_without_traceback
from .kinds.notebook.spawner import RELIED_ON, NotebookSpawner
from .spawner import HubSliceSpawner
from .web.assets import HUB_TEMPLATES
from .web.routes import ROUTES


def configure(c: Config, catalog: CatalogSource = None) -> None:
    """Call this in `jupyterhub_config.py`, after any line that sets `spawner_class`.

    `catalog` is a path or a dict. Without one, the hub's `profile_list` alone is offered.
    A catalog that is not sound stops the hub, unless it is a file that was once sound: the hub then
    runs on its last good version. Outside a hub, this raises `CatalogError`.
    """
    hubslice = _hubslice_with(catalog)
    c.HubSliceSpawner.hubslice = hubslice
    c.JupyterHub.spawner_class = _beneath(c.JupyterHub.spawner_class)
    c.JupyterHub.services.append(hubslice.service)
    c.JupyterHub.load_roles.append(ROLE)
    add_routes(ROUTES)
    extend_server_routes()
    if COUNTS_REFUSALS_AS_FAILURES:
        c.HubSliceSpawner.consecutive_failure_limit = 0
    when_configured(hubslice.service, HUB_TEMPLATES, partial(_serve, hubslice))


def _hubslice_with(catalog: CatalogSource) -> HubSlice:
    if catalog is None or isinstance(catalog, Mapping):
        loaded = load_catalog(catalog)
        return HubSlice(GivenCatalog(catalog or {}), loaded)
    try:
        return HubSlice(CatalogFile(catalog), load_catalog(catalog))
    except CatalogError:
        if not Application.initialized():
            raise
        # A serving hub looks for the last good one, and a subcommand needs none.
        return HubSlice(CatalogFile(catalog), Catalog())


def _beneath(configured: object) -> type[KubeSpawner]:
    """Slip in between a hub's own subclass and KubeSpawner, so that its overrides still win."""
    if isinstance(configured, LazyConfigValue):
        return HubSliceSpawner
    own = spawner_class_named(configured)
    if not issubclass(own, KubeSpawner):
        raise TypeError(f"HubSlice needs KubeSpawner, but spawner_class is {own.__name__}")
    if issubclass(HubSliceSpawner, own):
        return HubSliceSpawner
    if issubclass(own, HubSliceSpawner):
        return own
    return type(f"HubSlice{own.__name__}", (own, HubSliceSpawner), {"__module__": __name__})


def _serve(hubslice: HubSlice, hub: Any) -> None:
    log = hub.log
    if not issubclass(hub.spawner_class, HubSliceSpawner):
        log.critical(
            "spawner_class was set to %s after HubSlice's configure(), so no quota would hold. "
            "Set it before that call.",
            hub.spawner_class.__name__,
        )
        raise SystemExit(1)
    changes = [*changes_in_jupyterhub(), *changes_in_kubespawner(NotebookSpawner, RELIED_ON)]
    if fatal := [change for change in changes if not change.consequence]:
        log.critical("%s", " ".join(map(str, fatal)))
        raise SystemExit(1)
    hubslice.degradations = list(map(str, changes))
    if COUNTS_REFUSALS_AS_FAILURES:
        log.info(
            "HubSlice set consecutive_failure_limit to 0: JupyterHub 5 counts a refused start as "
            "a failure, so a few refusals in a row would shut the hub down."
        )
    log.addFilter(log_without_traceback)
    collect_garbage_calmly()
    hubslice.serve(hub)


def collect_garbage_calmly() -> None:
    """A full collection stalls the hub: 0.2 s for its imports, and 0.5 s for 2,000 servers."""
    gc.freeze()
    # With Python's 700, each pass over the servers ages enough objects to bring the next one on.
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, 10_000), *older)
