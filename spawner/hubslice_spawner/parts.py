"""Builds the parts, and hands each the ones that it needs. Only the hub's pages and routes,
which JupyterHub constructs, look parts up here.
"""

import asyncio
import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from traitlets.config import Config

from hubslice_config import Catalog

from .admission.capacity import Capacity
from .admission.grants import GrantsInForce
from .admission.holdings import Holdings
from .admission.promises import Promises
from .admission.quotas import QuotaTracker
from .admission.reservations import Reservations
from .admission.restart_places import RestartPlaces
from .admission.sizing import Sizer
from .admission.starts import Admission
from .bookings.actions import BookingActions
from .bookings.checks import BookingChecks, under_catalog
from .bookings.controller import BookingController
from .bookings.fitting import Fitting
from .bookings.notices import BookingNotices
from .bookings.placeholders import PlaceholderController
from .bookings.seat_plan import Sites
from .bookings.seats import Bookings
from .bookings.usability import Usability
from .catalog.effects import Judges, Present
from .catalog.names import NameController
from .catalog.recognition import recognise
from .catalog.review import EditReview
from .catalog.translation import as_if_not_renamed, joined_teams
from .cluster.nodes import Nodes
from .cluster.occupancy import Occupancy
from .cluster.own_pods import OwnPods
from .cluster.pod_api import PodApi
from .cluster.rules import ClusterRules
from .cluster.view import ClusterView
from .cluster.watch import Watch
from .hub.people import People
from .nodes.handover_alerts import HandoverAlerts
from .nodes.handover_controller import HandoverController
from .nodes.handover_hooks import HookRunner
from .nodes.node_api import NodeApi
from .nodes.schedule import OpeningSchedule
from .notices.alerts import Alerts
from .notices.board import NoticeBoard
from .notices.notifier import Notifier, Receiver
from .policy.names import Renaming
from .policy.stamp import NOTEBOOK
from .policy.troubles import KeepsPromises
from .reports.metrics import Metrics
from .reports.overspenders import overspenders
from .reports.reporter import Reporter
from .signals import Changes
from .store import Store
from .store.audit import HUBSLICE
from .tasks import Controller, Tasks
from .upgrades.checks import UpgradeChecks
from .upgrades.deciders import Deciders
from .upgrades.grant_controller import GrantController
from .upgrades.granting import Granting
from .upgrades.progress import RequestStates
from .upgrades.requests import UpgradeRequests
from .upgrades.resize_controller import ResizeController
from .upgrades.restarts import UpgradeRestarts
from .waitlist.actions import WaitlistActions
from .waitlist.checks import WaitlistChecks
from .waitlist.controller import WaitlistController
from .waitlist.notices import WaitlistNotices
from .waitlist.prospects import Prospects
from .waitlist.waitlist import Waitlist
from .workloads.actions import RunActions
from .workloads.drivers import Drivers
from .workloads.endings import Endings
from .workloads.events import WorkloadEvents
from .workloads.identity import PodIdentity
from .workloads.kept_claims import KeptClaims
from .workloads.ledger_controller import LedgerController
from .workloads.lost_grants import LostGrants
from .workloads.lost_nodes import LostNodeController
from .workloads.notices import WorkloadNotices
from .workloads.orphans import OrphanCleaner
from .workloads.recorder import RunRecorder
from .workloads.restart_plans import RestartPlanner
from .workloads.restarts import Restarts
from .workloads.stop_controller import StopController
from .workloads.stop_planner import StopPlanner
from .workloads.stopper import Stopper
from .workloads.usage import UsageTracker


class Surroundings(NamedTuple):
    """All that lies outside of HubSlice and its database."""

    clock: Callable[[], int]
    people: People
    drivers: Drivers
    namespace: str | None
    """None where each user has their own."""
    pod_api: PodApi
    node_api: NodeApi
    run_watch: Callable[[Watch[Any]], object]
    receivers: Sequence[Receiver]
    config: Config
    node_loss_timeout: float
    on_catalog: Callable[[Catalog], None]


class Parts:
    def __init__(self, catalog: Catalog, store: Store, around: Surroundings, tasks: Tasks) -> None:
        self.catalog, self.clock = catalog, around.clock
        self.people, self.drivers, self.pod_api = around.people, around.drivers, around.pod_api
        self.ledger, self.journal, self.database = store.ledger, store.journal, store.database
        self.grant_table, self.request_table = store.grants, store.upgrade_requests
        self.tasks, self.changes = tasks, Changes()
        self.notifier = Notifier(around.receivers)
        self.alerts = Alerts(self.notifier, self.people)
        self.usage = UsageTracker()
        self.ends: dict[str, int] = {}
        self._store, self._around = store, around
        self._build_cluster()
        self._build_places()
        self._build_judges()
        self._build_workloads()
        self._build_waitlist()
        self._build_bookings()
        self._build_upgrades()
        self._build_handover()
        self.notices = NoticeBoard(
            [self.waitlist_notices, self.workload_notices, self.booking_notices], self.clock
        )
        self.reporter = Reporter(
            self.database, self.ledger, self.usage, self.current_catalog, self.clock
        )
        self._build_edits()

    def watch_cluster(self, api: Any) -> None:
        for watch in self.view.watches:
            self._around.run_watch(watch)
        if namespace := self._around.namespace:
            self.tasks.start(self.rules.follow_plugins(api, namespace))

    def current_catalog(self) -> Catalog:
        return self.catalog

    async def use(self, catalog: Catalog, by: str = HUBSLICE) -> None:
        """From now on. What runs keeps the terms that it was stamped with."""

        def switch(new: Catalog, renaming: Renaming) -> None:
            former, self.catalog = self.catalog, new
            self.review.note_edit(former, by, renaming)
            self._around.on_catalog(new)
            if renaming:
                self.reservations.restamp(self.ledger.names.current.stamp)
                self.pods.identify_anew()
            self.restarts.keep_places()
            self.changes.notify_workloads()

        await self.name_controller.follow(catalog, self.catalog, by, switch)

    async def trying(self, catalog: Catalog) -> Self:
        """Its `judges` answer as ours would under that catalog. It is only for asking."""
        trial, renaming = copy.copy(self), Renaming()
        if catalog is not self.catalog:
            _, renaming = await asyncio.to_thread(recognise, self.ledger.names.current, catalog)
        joined = joined_teams(catalog, renaming)
        trial.catalog = catalog = as_if_not_renamed(catalog, renaming, self.catalog.currency)
        trial.drivers = Drivers({kind: it.under(catalog) for kind, it in self.drivers.items()})
        booked = await under_catalog(
            catalog, trial.drivers[NOTEBOOK], self.bookings.all, self.clock()
        )
        trial.bookings = self.bookings.trying(catalog, booked)
        trial._build_judges()
        trial.quotas.joined = joined
        return trial

    @property
    def judges(self) -> Judges:
        """Each feature that makes promises is listed here, so that an edit's review asks it."""
        features: list[KeepsPromises] = [
            self.booking_checks,
            WaitlistChecks(self.waitlist.entries, self.people, self.drivers, self.prospects),
            UpgradeChecks(
                self.current_catalog, self.people, self.grant_table, self.request_table, self.quotas
            ),
        ]
        driver = self.drivers[NOTEBOOK]
        return Judges(
            self.catalog, driver, self.quotas, self.admission, self.stop_planner, features
        )

    @property
    def controllers(self) -> list[Controller]:
        return [
            self.ledger_controller,
            self.booking_controller,
            self.placeholder_controller,
            self.grant_controller,
            self.stop_controller,
            self.resize_controller,
            self.waitlist_controller,
            self.orphan_cleaner,
            self.kept_claims,
            self.lost_node_controller,
            self.handover_controller,
            self.reporter,
            self._store.events,
            self.name_controller,
            self.review,
        ]

    def new_metrics(self) -> Metrics:
        return Metrics(
            self.current_catalog,
            self.clock,
            self.reporter,
            self.admission,
            self.quotas,
            self.drivers[NOTEBOOK],
            self.waitlist.lengths,
            self.request_table,
            self.occupancy,
            self.nodes,
            self.pods,
            self.view,
            self.alerts,
        )

    def _build_cluster(self) -> None:
        around, changes = self._around, self.changes
        self.occupancy = Occupancy()
        identity = PodIdentity(
            self.current_catalog, self.people, self.ledger, self.drivers, self.occupancy.nodes
        )
        self.rules = ClusterRules(around.namespace, changes)
        self.pods = OwnPods(
            around.namespace,
            self.occupancy,
            self.rules,
            identity.terms_of,
            around.run_watch,
            changes,
            self.clock,
        )
        self.nodes = Nodes(self.occupancy, self.pods, changes, self.clock)
        self.view = ClusterView(self.occupancy, self.nodes, self.pods, self.rules, changes)
        self.schedule = OpeningSchedule(self.occupancy, self.nodes, self.pods)

    def _build_places(self) -> None:
        """What is held, reserved and promised."""
        store, occupancy, pods, changes = self._store, self.occupancy, self.pods, self.changes
        holdings = self.holdings = Holdings()
        promises = self.promises = Promises(occupancy, self.rules, pods.by_key)
        self.reservations = Reservations(pods, holdings, occupancy, promises, changes)
        self.capacity = Capacity(
            self.view, self.rules, occupancy, promises, self.reservations, changes
        )
        self.grants = GrantsInForce(self.grant_table, self.ledger, holdings, pods)
        # In this order, since booked seats come before the waitlist.
        sites = Sites(occupancy, pods, self.clock, self.ends, self.capacity.nodes_to_come)
        self.bookings = Bookings(
            self.clock,
            self.ledger.installation,
            self.people,
            store.bookings,
            sites,
            promises,
            occupancy,
            holdings,
            self.rules,
            changes,
        )
        self.waitlist = Waitlist(
            store.waitlist,
            self.ends,
            promises,
            self.reservations,
            self.capacity,
            occupancy,
            holdings,
            pods,
            self.rules,
            changes,
        )

    def _build_judges(self) -> None:
        """Those that apply the catalog, and so are built anew to try another."""
        catalog, clock = self.current_catalog, self.clock
        self.sizer = Sizer(catalog, self.rules, self.occupancy)
        self.quotas = QuotaTracker(
            catalog, clock, self.people, self.ledger, self.grants, self.holdings
        )
        self.usability = Usability(
            catalog, clock, self.people, self.bookings, self.sizer, self.quotas, self.grants
        )
        self.booking_checks = BookingChecks(
            catalog, clock, self.people, self.bookings, self.usability, self.sizer, self.view
        )
        self.admission = Admission(
            catalog,
            clock,
            self.ledger.installation,
            self.ledger.names,
            self.sizer,
            self.quotas,
            self.capacity,
            self.occupancy,
            self.promises,
            self.reservations,
            self.schedule,
            self.waitlist,
            self.bookings,
        )
        self.stop_planner = StopPlanner(
            catalog,
            self.quotas,
            self.grants,
            self.pods,
            self.schedule,
            self.usage,
            self.waitlist.waits_for,
            self.bookings.stop_of,
            self.bookings.end_of_seat,
        )
        self.prospects = Prospects(
            catalog,
            self.admission,
            self.quotas,
            self.reservations,
            self.promises,
            self.occupancy,
            self.bookings.is_open_for,
        )

    def _build_workloads(self) -> None:
        catalog, clock, people, ledger = self.current_catalog, self.clock, self.people, self.ledger
        pods, nodes, drivers, planner = self.pods, self.nodes, self.drivers, self.stop_planner
        tasks, changes, table = self.tasks, self.changes, self._store.events
        recorder = self.recorder = RunRecorder(clock, ledger, self.journal, pods, tasks, changes)
        events = self.events = WorkloadEvents(catalog, people, table, self.notifier, changes)
        stopper = self.stopper = Stopper(
            clock, people, ledger, self.journal, recorder, pods, nodes, self.pod_api, drivers, tasks
        )
        places = RestartPlaces(self.sizer, self.reservations)
        self.restarts = Restarts(
            clock, people, ledger, pods, places, drivers, stopper, events, tasks, changes
        )
        self.restart_planner = RestartPlanner(
            catalog,
            self.restarts,
            self.admission,
            self.quotas,
            self.sizer,
            self.reservations,
            pods,
            self.pod_api,
            drivers,
        )
        self.workload_notices = WorkloadNotices(
            catalog, clock, ledger, table, self.holdings, pods, nodes, planner, drivers
        )
        self.run_actions = RunActions(clock, people, ledger, pods, self.usage, stopper, events)
        pods.listen(
            Endings(catalog, clock, ledger, nodes, drivers, self.restarts, events, tasks).on_pod
        )
        self.kept_claims = KeptClaims(clock, table, self.pod_api, self.alerts)
        lost_grants = LostGrants(catalog, self.grant_table, self.quotas)
        self.ledger_controller = LedgerController(
            clock,
            ledger,
            pods,
            nodes,
            self.pod_api,
            drivers,
            recorder,
            events,
            changes,
            lost_grants,
        )

        def grounds() -> object:
            return set(self.grant_table.subjects), set(self.bookings.all), self.bookings.must_end

        self.stop_controller = StopController(
            catalog,
            clock,
            people,
            ledger,
            pods,
            planner,
            stopper,
            self.notifier,
            tasks,
            self.ends,
            grounds,
        )
        self.orphan_cleaner = OrphanCleaner(ledger, pods, drivers, recorder, stopper)
        patience = self._around.node_loss_timeout
        self.lost_node_controller = LostNodeController(
            catalog, ledger, pods, nodes, drivers, stopper, events, tasks, changes, patience
        )

    def _build_waitlist(self) -> None:
        catalog, clock, waitlist, pods = self.current_catalog, self.clock, self.waitlist, self.pods
        table, editing, prospects = self._store.waitlist, asyncio.Lock(), self.prospects
        notices = self.waitlist_notices = WaitlistNotices(
            catalog,
            clock,
            waitlist,
            self._store.events,
            self.ledger,
            pods,
            self.notifier,
            self.changes,
        )
        actions = self.waitlist_actions = WaitlistActions(
            catalog,
            clock,
            table,
            editing,
            waitlist,
            prospects,
            notices,
            self.holdings,
            self.drivers,
            self.recorder,
            self.ledger,
            pods,
            self.restart_planner,
            self.restarts,
            self.tasks,
        )
        self.waitlist_controller = WaitlistController(
            catalog,
            clock,
            self.people,
            table,
            editing,
            waitlist,
            prospects,
            notices,
            actions,
            self.drivers,
            pods,
            self.view,
            self.changes,
        )
        self.recorder.on_answer.append(self.waitlist_controller.note_answer)

    def _build_bookings(self) -> None:
        catalog, clock, people, ledger = self.current_catalog, self.clock, self.people, self.ledger
        table, bookings, driver = self._store.bookings, self.bookings, self.drivers[NOTEBOOK]
        notices = self.booking_notices = BookingNotices(
            clock, table, bookings, self.booking_checks, self.alerts, self.notifier
        )
        self.booking_controller = BookingController(
            catalog,
            clock,
            people,
            table,
            bookings,
            ledger,
            self.ends,
            driver,
            self.promises,
            self.occupancy,
            self.pods,
            self.view,
            self.booking_checks,
            notices,
            self.changes,
        )
        self.booking_actions = BookingActions(
            catalog,
            clock,
            people,
            table,
            bookings,
            self.booking_controller.replan,
            ledger,
            driver,
            Fitting(catalog, clock, bookings, ledger, self.ends, self.booking_checks, self.rules),
            self.usability,
            self.rules,
            self.view,
            self.notifier,
        )
        self.placeholder_controller = PlaceholderController(
            catalog,
            clock,
            ledger.installation,
            self._around.namespace,
            bookings,
            self.rules,
            self.pods,
            self.pod_api,
            self.alerts,
            self.changes,
        )

    def _build_upgrades(self) -> None:
        catalog, clock, people, ledger = self.current_catalog, self.clock, self.people, self.ledger
        quotas, grants, reservations, pods = self.quotas, self.grants, self.reservations, self.pods
        self.deciders = Deciders(catalog, people, self.request_table)
        self.upgrade_requests = UpgradeRequests(
            catalog,
            clock,
            people,
            self.request_table,
            self.deciders,
            ledger,
            self.admission,
            quotas,
            reservations,
            pods,
            self.notifier,
            self.changes,
        )
        self.upgrade_restarts = UpgradeRestarts(
            self.upgrade_requests, self.restart_planner, grants, self.drivers, ledger
        )
        self.granting = Granting(catalog, clock, self.grant_table, quotas, self.changes)
        self.request_states = RequestStates(
            catalog, clock, people, ledger, self.grant_table, grants, quotas, pods
        )
        self.grant_controller = GrantController(
            clock, people, ledger, self.grant_table, grants, quotas, self.request_table, pods
        )
        self.resize_controller = ResizeController(
            clock,
            ledger,
            self.grant_table,
            grants,
            quotas,
            reservations,
            pods,
            self.pod_api,
            self.stopper,
            self.events,
            self.changes,
        )

    def _build_edits(self) -> None:
        async def judges_under(catalog: Catalog) -> Judges:
            return (await self.trying(catalog)).judges

        def present() -> Present:
            runs = [run for run in self.ledger.runs.values() if run.charged_since is not None]
            spenders = partial(overspenders, self.reporter, now=self.clock())
            return Present(self.clock(), self.people, runs, spenders)

        self.name_controller = NameController(self.clock, self._store)
        self.review = EditReview(
            self.current_catalog,
            self.clock,
            judges_under,
            present,
            self.ledger,
            self.pods,
            self.capacity,
            self.alerts,
        )

    def _build_handover(self) -> None:
        hooks, problems = HookRunner(self._around.config, self.tasks), HandoverAlerts(self.alerts)
        self.handover_controller = HandoverController(
            self.current_catalog,
            self.clock,
            self.ledger.installation,
            self.schedule,
            self.occupancy,
            self.pods,
            self.view,
            self._around.node_api,
            hooks,
            problems,
            self.changes,
        )
