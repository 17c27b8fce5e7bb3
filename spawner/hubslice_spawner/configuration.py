"""Adds HubSlice to a hub's configuration."""

import asyncio
import gc
import logging
from collections.abc import Mapping
from pathlib import Path

import jupyterhub
from jupyterhub.app import JupyterHub
from kubespawner import KubeSpawner
from traitlets.config import Application, Config
from traitlets.config.loader import LazyConfigValue

from hubslice_config import Catalog, CatalogError, CatalogSource, load_catalog

from .app import HubSlice
from .catalog.sources import CatalogFile, GivenCatalog
from .hub.rest_api import ROLE
from .kinds.notebook.refusals import log_without_traceback
from .spawner import HubSliceSpawner
from .web.assets import HUB_TEMPLATES
from .web.routes import add_routes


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
    add_routes()
    counts_refusals = jupyterhub.version_info < (6,)
    if counts_refusals:
        c.HubSliceSpawner.consecutive_failure_limit = 0

    # Subcommands such as `jupyterhub token` read the config too, on a hub that is not the instance.
    hub = JupyterHub.instance() if JupyterHub.initialized() else None
    if hub and not hub.generate_certs:
        hub.observe(lambda _: _complete(hub, hubslice), "spawner_class")
        # The config is read in one go, so by the loop's next turn it is complete.
        asyncio.get_running_loop().call_soon(_serve, hub, hubslice, counts_refusals)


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
    own: type = JupyterHub.spawner_class.validate(None, configured)
    if not issubclass(own, KubeSpawner):
        raise TypeError(f"HubSlice needs KubeSpawner, but spawner_class is {own.__name__}")
    if issubclass(HubSliceSpawner, own):
        return HubSliceSpawner
    if issubclass(own, HubSliceSpawner):
        return own
    return type(f"HubSlice{own.__name__}", (own, HubSliceSpawner), {"__module__": __name__})


def _complete(hub: JupyterHub, hubslice: HubSlice) -> None:
    """Runs as the whole config is applied, so no later line of it can drop what we need."""
    if hubslice.service not in hub.services:
        hub.services.append(hubslice.service)
    if ROLE not in hub.load_roles:
        hub.load_roles.append(ROLE)
    # After a hub's own versions of these pages, and before JupyterHub's.
    paths, stock = hub.template_paths, str(Path(hub.data_files_path, "templates"))
    paths.insert(paths.index(stock) if stock in paths else len(paths), str(HUB_TEMPLATES))


def _serve(hub: JupyterHub, hubslice: HubSlice, counts_refusals: bool) -> None:
    log: logging.Logger = hub.log
    if not issubclass(hub.spawner_class, HubSliceSpawner):
        log.critical(
            "spawner_class was set to %s after HubSlice's configure(), so no quota would hold. "
            "Set it before that call.",
            hub.spawner_class.__name__,
        )
        raise SystemExit(1)
    if counts_refusals:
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
