"""The one object that a hub's spawners and pages share. It opens the parts, and runs them."""

import asyncio
import copy
import logging
import time
from functools import cached_property
from typing import Any, Self

from traitlets import Bool, Dict, Float, List, Unicode
from traitlets.config import Application, Configurable

from hubslice_config import Catalog, CatalogError
from hubslice_config.profiles import compile_profiles

from .catalog.names import NameController
from .catalog.reloader import CatalogInForce, CatalogReloader, first_catalog
from .catalog.sources import CatalogFile, Source
from .cluster.dcgm import Dcgm
from .cluster.pod_api import PodApi
from .hub.application import delete_former_tokens, new_service, until_initialized
from .hub.people import HubPeople
from .hub.rest_api import HubRestApi
from .hub.servers import HubServers
from .kinds.notebook.context import AdmissionParts, PodParts
from .kinds.notebook.driver import NotebookDriver
from .nodes.node_api import NodeApi
from .notices.receiver import AppriseReceiver
from .parts import Parts, Surroundings
from .policy.names import Renaming
from .policy.stamp import NOTEBOOK
from .store import Store
from .store.audit import HUBSLICE
from .store.catalogs import History
from .store.database import Database, url_beside
from .tasks import Tasks, run_forever
from .workloads.drivers import Drivers

log = logging.getLogger(__name__)


class HubSlice(Configurable):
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
        self.degradations: list[str] = []
        """What a newer JupyterHub has broken that we can run without."""
        self._opening: asyncio.Future[Parts] | None = None

    def _offer(self, catalog: Catalog) -> None:
        self.catalog, self.profiles = catalog, compile_profiles(catalog)
        self.menus: dict[str, list[Any]] = {}

    def trying(self, catalog: Catalog, parts: Parts | None = None) -> Self:
        """For a spawner's scratch copy. To judge its starts too, give it `Parts.trying`."""
        stand_in = copy.copy(self)
        stand_in._offer(catalog)
        # The copy shares the user and the database row, which a mere trial must not be able to set.
        for profile in stand_in.profiles:
            settings = profile["kubespawner_override"].items()
            profile["kubespawner_override"] = {k: v for k, v in settings if k in self._settings}
        stand_in._opening = asyncio.get_running_loop().create_future()
        if parts:
            stand_in._opening.set_result(parts)
        return stand_in

    @property
    def retired_names(self) -> Renaming:
        return parts.ledger.names.retired if (parts := self.open_parts) else Renaming()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The hub copies the config for each spawner, and all of them must share this."""
        return self

    @cached_property
    def dcgm(self) -> Dcgm | None:
        return Dcgm(self.prometheus_url, self.prometheus_headers) if self.prometheus_url else None

    def serve(self, hub: Any) -> None:
        if self._opening is None:
            logging.getLogger(__package__).parent = hub.log
            self.update_config(hub.config)
            self._opening = asyncio.create_task(self._open_or_exit(hub))

    async def parts(self) -> Parts:
        self.serve(Application.instance())
        assert self._opening
        return await asyncio.shield(self._opening)

    @property
    def open_parts(self) -> Parts | None:
        """For code that cannot await."""
        return self._opening.result() if self._opening and self._opening.done() else None

    async def admission_parts(self) -> AdmissionParts:
        it = self.open_parts or await self.parts()
        return AdmissionParts(
            it.admission, it.quotas, it.grants, it.sizer, it.reservations, it.recorder
        )

    async def pod_parts(self) -> PodParts:
        it = self.open_parts or await self.parts()
        return PodParts(
            it.pods, it.pod_api, it.recorder, it.stopper, it.changes, it.tasks, it.kept_claims
        )

    async def _open_or_exit(self, hub: Any) -> Parts:
        try:
            return await self._open(hub)
        except CatalogError as error:
            log.critical("%s", error)
            raise SystemExit(1) from None
        except Exception as error:
            log.critical("HubSlice cannot start: %s", error, exc_info=True)
            raise SystemExit(1) from error

    async def _open(self, hub: Any) -> Parts:
        url, options = (self.db_url, {}) if self.db_url else (url_beside(hub.db_url), hub.db_kwargs)
        store = await Store.open(Database(url, options), _now)
        source, history = self._source, History(store.database, self._source.name)
        in_force, former = CatalogInForce(source.read().text, self.catalog), None
        if isinstance(source, CatalogFile):
            in_force, former = await first_catalog(source, history, _now())
            self._offer(in_force.catalog)
        renaming = await NameController(_now, store).start_with(self.catalog, former)
        await until_initialized(hub)
        delete_former_tokens(hub, self.service["api_token"])
        receivers = [AppriseReceiver(url) for url in self.notify_urls]
        parts = self._connect(hub, store, receivers)

        if former:
            parts.review.note_edit(former, HUBSLICE, renaming)
        self.reloader = CatalogReloader(source, history, in_force, parts.alerts, _now, parts.use)
        parts.alerts.set("jupyterhub", " ".join(self.degradations) or None)
        parts.tasks.start(parts.restarts.resume())
        controllers = (self.reloader, *parts.controllers, parts.new_metrics())
        first, *_ = (parts.tasks.start(run_forever(each)) for each in controllers)
        for receiver in receivers:  # or the hub's exit would wait for a dead one's backlog
            first.add_done_callback(receiver.close)
        return parts

    def _connect(self, hub: Any, store: Store, receivers: list[AppriseReceiver]) -> Parts:
        """To the hub and the cluster."""
        people, servers, tasks = HubPeople(hub), HubServers(hub), Tasks()
        # Only a spawner can say which namespace, label and API server the settings come to.
        sample = servers.nobodys_spawner()
        self._settings = set(sample.traits(config=True))
        api, namespace = sample.api.api_client, sample.watched_namespace
        rest_api = HubRestApi(hub, self.service["api_token"])
        notebooks = NotebookDriver(people, servers, rest_api, self.trying)
        around = Surroundings(
            _now,
            people,
            Drivers({NOTEBOOK: notebooks}),
            namespace,
            PodApi(api),
            NodeApi(api),
            lambda watch: tasks.start(watch.run(api)),
            receivers,
            hub.config,
            self.node_loss_timeout,
            self._offer,
        )
        parts = Parts(self.catalog, store, around, tasks)
        parts.watch_cluster(api)
        # A profile may have sent a pod to another namespace.
        others = {run.pod_key.partition("/")[0] for run in store.ledger.runs.values()}
        for watched in {namespace, *others} if namespace else {None}:
            parts.pods.follow(watched, sample.component_label)
        return parts


def _now() -> int:
    return int(time.time())
