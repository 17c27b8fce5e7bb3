"""The one object that a hub's spawners and pages share, and its start-up."""

import asyncio
from types import SimpleNamespace
from typing import Any, Self

from jupyterhub.app import JupyterHub
from traitlets import Bool, Float, Unicode
from traitlets.config import LoggingConfigurable

from hubslice_config import Catalog
from hubslice_config.profiles import compile_profiles

from .cluster.view import ClusterView
from .gate import Gate
from .store.database import Database, url_beside
from .store.upgrades import Upgrades


class HubSlice(LoggingConfigurable):
    db_url = Unicode(
        help="Where requests and grants are kept. By default, `hubslice.sqlite` beside the hub's "
        "SQLite file, or else tables of its own in the hub's database."
    ).tag(config=True)
    hide_gpus = Bool(
        True,
        help="Set NVIDIA_VISIBLE_DEVICES=void in containers that ask for no GPU. Without it, a "
        "CUDA image sees every GPU of its node.",
    ).tag(config=True)
    unschedulable_timeout = Float(
        30, help="Seconds after which a start that no node of a fixed pool takes is ended."
    ).tag(config=True)

    def __init__(self, catalog: Catalog) -> None:
        super().__init__()
        self.catalog = catalog
        self.profiles = compile_profiles(catalog)
        self._opening: asyncio.Task[Gate] | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The hub copies the config for each spawner, and all of them must share this."""
        return self

    def serve(self, hub: JupyterHub) -> None:
        if self._opening is None:
            self.log = hub.log
            self.update_config(hub.config)
            self._opening = asyncio.create_task(self._open(hub))

    async def gate(self) -> Gate:
        self.serve(JupyterHub.instance())
        assert self._opening
        return await asyncio.shield(self._opening)

    async def _open(self, hub: JupyterHub) -> Gate:
        try:
            database = (
                Database(self.db_url, {})
                if self.db_url
                else Database(url_beside(hub.db_url), hub.db_kwargs)
            )
            installation = await database.open()
            upgrades = Upgrades(database)
            await upgrades.load()
            # Only a spawner can say which namespace, label and API server the settings come to.
            nobody = SimpleNamespace(name="hubslice", id=0)
            sample = hub.spawner_class(config=hub.config, user=nobody, log=hub.log)
        except Exception as error:
            self.log.critical("HubSlice cannot start: %s", error, exc_info=True)
            raise SystemExit(1) from error

        view = ClusterView(installation, sample.watched_namespace, self.log)
        view.start(sample.api.api_client)
        view.notebooks(sample.watched_namespace, sample.component_label)
        return Gate(
            self.catalog, installation, view, upgrades, hub.authenticator.normalize_username
        )
