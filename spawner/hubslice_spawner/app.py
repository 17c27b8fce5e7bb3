"""The one object that a hub's spawners and pages share, and its start-up."""

import asyncio
import copy
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from traitlets import Bool, Dict, Float, List, Unicode
from traitlets.config import Application, LoggingConfigurable

from hubslice_config import Catalog, CatalogError
from hubslice_config.profiles import compile_profiles

from .admission.gate import Gate
from .bookings.controller import BookingController
from .catalog.reloader import CatalogInForce, CatalogReloader, first_catalog
from .catalog.sources import CatalogFile, Source
from .cluster.dcgm import Dcgm
from .hub.people import HubPeople
from .hub.rest_api import HubApi, new_service
from .kinds.notebook.estimates import HubOutlines, nobodys_spawner
from .nodes.handover_controller import HandoverController
from .notices.notifier import Notifier, Receiver
from .reports.metrics import Metrics
from .reports.reporter import Reporter
from .store import Store
from .store.catalogs import History
from .store.database import Database, url_beside
from .tasks import keep_doing
from .upgrades.grant_controller import GrantController
from .upgrades.requests import UpgradeRequests
from .upgrades.resize_controller import ResizeController
from .upgrades.restarts import Restarter
from .waitlist.controller import WaitlistController
from .workloads.ledger_controller import LedgerController
from .workloads.lost_nodes import LostNodes
from .workloads.orphans import OrphanCleaner
from .workloads.stop_controller import StopController

if TYPE_CHECKING:  # it takes a second to import, which the command line can spare
    from jupyterhub.app import JupyterHub


class HubSlice(LoggingConfigurable):
    db_url = Unicode(
        help="Where the ledger, requests and grants are kept. By default, `hubslice.sqlite` beside "
        "the hub's SQLite file, or else tables of its own in the hub's database."
    ).tag(config=True)
    hide_gpus = Bool(
        True,
        help="Set NVIDIA_VISIBLE_DEVICES=void in containers that ask for no GPU. Without it, a "
        "CUDA image sees every GPU of its node.",
    ).tag(config=True)
    unschedulable_timeout = Float(
        30, help="Seconds after which a start that no node of a fixed pool takes is ended."
    ).tag(config=True)
    node_loss_timeout = Float(
        30,
        help="Seconds of silence after which a server on a lost node is given up, if its template "
        "has `restart` or Kubernetes has evicted it.",
    ).tag(config=True)
    notify_urls = List(
        Unicode(), help="Apprise URLs that get each notice. `{user}` stands for the owner's name."
    ).tag(config=True)
    prometheus_url = Unicode(
        help="A Prometheus with DCGM's metrics, for what NVML does not tell of a MIG slice."
    ).tag(config=True)
    prometheus_headers = Dict(Unicode(), help="Sent with each query.").tag(config=True)

    def __init__(self, source: Source, catalog: Catalog) -> None:
        super().__init__()
        self._source = source
        self._offer(catalog)
        self.service = new_service()
        self._opening: asyncio.Future[Gate] | None = None

    def _offer(self, catalog: Catalog) -> None:
        self.catalog, self.profiles = catalog, compile_profiles(catalog)
        self.menus: dict[str, list[Any]] = {}

    def trying(self, trial: Gate) -> Self:
        """For a spawner's scratch copy, which then sees the catalog of `gate.trying`."""
        stand_in = copy.copy(self)
        stand_in._offer(trial.catalog)
        stand_in._opening = asyncio.get_running_loop().create_future()
        stand_in._opening.set_result(trial)
        return stand_in

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The hub copies the config for each spawner, and all of them must share this."""
        return self

    @cached_property
    def dcgm(self) -> Dcgm | None:
        return Dcgm(self.prometheus_url, self.prometheus_headers) if self.prometheus_url else None

    def serve(self, hub: "JupyterHub") -> None:
        if self._opening is None:
            self.log = hub.log
            self.update_config(hub.config)
            self._opening = asyncio.create_task(self._open_or_exit(hub))

    async def gate(self) -> Gate:
        self.serve(Application.instance())
        assert self._opening
        return await asyncio.shield(self._opening)

    @property
    def open_gate(self) -> Gate | None:
        """For code that cannot await."""
        return self._opening.result() if self._opening and self._opening.done() else None

    async def _open_or_exit(self, hub: "JupyterHub") -> Gate:
        try:
            return await self._open(hub)
        except CatalogError as error:
            self.log.critical("%s", error)
            raise SystemExit(1) from None
        except Exception as error:
            self.log.critical("HubSlice cannot start: %s", error, exc_info=True)
            raise SystemExit(1) from error

    async def _open(self, hub: "JupyterHub") -> Gate:
        url, options = (self.db_url, {}) if self.db_url else (url_beside(hub.db_url), hub.db_kwargs)
        store = await Store.open(Database(url, options), self.catalog.currency, _now)
        source, history = self._source, History(store.database, self._source.name)
        edition = CatalogInForce(source.read().text, self.catalog)
        if isinstance(source, CatalogFile):
            edition = await first_catalog(source, history, _now())
            self._offer(edition.catalog)
            store.ledger.use_currency(self.catalog.currency)
        # The hub registers our service, and loads its users, before it makes this.
        while getattr(hub, "tornado_application", None) is None:  # noqa: ASYNC110 - it has no event
            await asyncio.sleep(0.02)
        # Only a spawner can say which namespace, label and API server the settings come to.
        sample = nobodys_spawner(hub)
        self.sample_spawner, namespace = sample, sample.watched_namespace

        gate = Gate(self.catalog, store, HubPeople(hub), namespace, _now, self.log)
        view = gate.view
        view.start(sample.api.api_client)
        # A profile may have sent a pod to another namespace.
        others = {run.pod_key.partition("/")[0] for run in gate.ledger.runs.values()}
        for watched in {namespace, *others} if namespace else {None}:
            view.notebooks(watched, sample.component_label)

        receivers = [Receiver(url, self.log) for url in self.notify_urls]
        messenger = self.messenger = Notifier(gate, receivers)
        hub_api = HubApi(hub, self.service["api_token"], gate, self.log)
        self.desk = UpgradeRequests(gate, messenger)
        self.restarter = Restarter(gate, self.desk, hub_api, messenger, self.log)
        view.in_background(self.restarter.resume())
        self.warden = StopController(gate, messenger, hub_api.stop)
        self.night_shift = HandoverController(gate, messenger, hub.config)
        self.usher = WaitlistController(gate, messenger, hub_api, HubOutlines(hub))
        self.host = BookingController(gate, messenger, HubOutlines(hub))
        self.reporter = Reporter(
            store.database, gate.ledger, gate.usage, lambda: gate.catalog, _now
        )

        def use(catalog: Catalog) -> None:
            self._offer(catalog)
            gate.use(catalog)

        self.keeper = CatalogReloader(source, history, edition, gate, messenger, use)
        workers = (
            self.keeper,
            LedgerController(gate, messenger),
            OrphanCleaner(gate, messenger, hub_api, self.restarter.bring_back),
            LostNodes(gate, messenger, hub_api, self.node_loss_timeout),
            self.warden,
            self.night_shift,
            self.usher,
            self.host,
            self.reporter,
            Metrics(gate, messenger, self.reporter),
            ResizeController(gate, messenger, self.log),
            GrantController(gate),
        )
        loops = [view.in_background(keep_doing(w.reconcile, w.rest, self.log)) for w in workers]
        for receiver in receivers:  # or the hub's exit would wait for a dead one's backlog
            loops[0].add_done_callback(receiver.close)
        return gate


def _now() -> int:
    return int(time.time())
