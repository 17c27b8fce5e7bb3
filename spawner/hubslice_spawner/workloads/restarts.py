"""Stops a workload and starts it again: into an upgrade or a held place, or off a lost node.

A restart is written down with its places before anything stops, so that a crash of the hub
strands nobody.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ..admission.restart_places import RestartPlaces
from ..cluster.own_pods import OwnPods
from ..hub.people import People
from ..signals import Changes
from ..store.audit import HUBSLICE, Step
from ..store.events import Event
from ..store.ledger import Ledger
from ..store.workloads import Restart, Workload, WorkloadKey
from ..tasks import Tasks
from .drivers import Drivers, StartFailure
from .events import Topic, WorkloadEvents
from .stopper import Stopper

log = logging.getLogger(__name__)

_RESUME_WITHIN_SECONDS = 3600
_DETACH_SECONDS = 600  # Kubernetes takes a volume from a dead node after six minutes


@dataclass
class Restarts:
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _pods: OwnPods
    _places: RestartPlaces
    _drivers: Drivers
    _stopper: Stopper
    _events: WorkloadEvents
    _tasks: Tasks
    _changes: Changes

    def __post_init__(self) -> None:
        recorded = self._ledger.workloads.items()
        self._under_way = {key: it.restart for key, it in recorded if it.restart}
        self._steps: dict[WorkloadKey, str] = {}
        """Of those that are being carried out."""
        self.keep_places()

    def keep_places(self) -> None:
        """From the hub's first moment, and anew whenever the catalog or the records change."""
        for key in self._under_way:
            self._places.keep(key, self._latest(key))

    def under_way(self, key: WorkloadKey) -> Restart | None:
        return self._under_way.get(key)

    def step_of(self, key: WorkloadKey) -> str | None:
        """In words. None unless a restart is under way."""
        return self._steps.get(key, "Waiting for the cluster." if key in self._under_way else None)

    def failure_of(self, key: WorkloadKey) -> Event | None:
        """Of the last restart, unless the workload has been started since."""
        event = self._events.get(key, Topic.RESTART, self._ledger.workload(key).last_run)
        return event if event and event.code != "moved" else None

    def begin(
        self, key: WorkloadKey, restart: Restart, detail: str = ""
    ) -> asyncio.Task[str] | None:
        """Twice is once. The task gives why the new start failed, if it did."""
        if key in self._steps:
            return None
        owner, is_asked = self._owners_name(key), restart.cause != "node_lost"
        who = (owner, "restart_began") if is_asked else (HUBSLICE, restart.cause)
        self._places.keep(key, restart)
        self._under_way[key] = restart
        return self._launch(key, Step(self._clock(), *who, owner, detail, restart.request_id))

    async def resume(self) -> None:
        """After a crash of the hub. A workload that still runs is left alone."""
        await self._changes.until(lambda: self._pods.live, None, _RESUME_WITHIN_SECONDS)
        self.keep_places()  # by now, what the cluster adds to a pod may be known
        dropped = []
        for key, restart in self._under_way.items():
            if key not in self._steps:
                old = self._pods.by_run.get(restart.old_run)
                stale = self._clock() > restart.began_at + _RESUME_WITHIN_SECONDS
                is_gone = self._people.with_account(key.account) is None
                if is_gone or stale or (old and not old.terminating):
                    dropped.append((key, restart))
                else:
                    self._launch(key, None)
        for key, _ in dropped:
            self._forget(key)
        for key, restart in dropped:
            if key not in self._under_way:
                last_run = self._ledger.workload(key).last_run
                if self._people.with_account(key.account) and not self._pods.going_on(last_run):
                    await self._tell(key, restart, "restart_dropped")
                await self._close(key, restart, "restart_dropped")

    def _latest(self, key: WorkloadKey) -> Restart:
        """Its record, once it has one, since that follows a renaming."""
        own, recorded = self._under_way[key], self._ledger.workload(key).restart
        is_same = recorded and (recorded.began_at, recorded.old_run) == (own.began_at, own.old_run)
        return recorded if recorded and is_same else own

    def _launch(self, key: WorkloadKey, first: Step | None) -> asyncio.Task[str]:
        self._steps[key] = "Stopping your server."
        return self._tasks.start(self._carry_out(key, first))

    def _forget(self, key: WorkloadKey) -> None:
        del self._under_way[key]
        self._steps.pop(key, None)
        self._places.let_go(key)

    async def _carry_out(self, key: WorkloadKey, first: Step | None) -> str:
        restart = self._under_way[key]
        try:
            try:
                if first:
                    wanted = {key: lambda it: replace(it, restart=restart, running=True)}
                    await self._ledger.edit({}, wanted, step=first)
                await self._stop_old(key, restart)
                action, code, failure = await self._start_new(key, restart)
            except Exception:
                log.exception("HubSlice could not restart %s", key)
                action, code, failure = "restart_failed", "restart_failed", ""
            if code:
                await self._tell(key, restart, code, failure)
            await self._close(key, restart, action, failure)
            return failure
        finally:
            self._forget(key)

    async def _stop_old(self, key: WorkloadKey, restart: Restart) -> None:
        """Its driver may still take a pod that is dead or dying for the workload."""
        driver = self._drivers[key.kind]
        await driver.until_settled(key)
        last_run = self._ledger.workload(key).last_run
        is_replaced = last_run != restart.old_run and last_run in self._pods.by_run
        if driver.is_active(key) and not is_replaced:
            await self._stopper.stop(key)

    async def _start_new(self, key: WorkloadKey, restart: Restart) -> tuple[str, str, str]:
        """Returns the audit log's action, the code of any event, and why the start failed."""
        driver = self._drivers[key.kind]
        self._steps[key] = "Starting the new server."
        failure = await driver.start(key, self._latest(key).options)
        while failure and self._is_worth_repeating(restart, failure):
            failure = await driver.start(key, self._latest(key).options)
        if failure is None:
            return "restarted", "moved" if restart.cause == "node_lost" else "", ""
        why = f"{failure.message.rstrip('.')}."
        if (fallback := self._latest(key).fallback) is None:
            return "restart_failed", "move_failed", why
        self._steps[key] = f"{why} Bringing your former server back."
        if await driver.start(key, fallback):
            return "restart_failed", "upgrade_failed", why
        return "rolled_back", "rolled_back", why

    def _is_worth_repeating(self, restart: Restart, failure: StartFailure) -> bool:
        in_time = self._clock() < restart.began_at + _DETACH_SECONDS
        return failure.awaits_storage and in_time and restart.fallback is None

    async def _tell(self, key: WorkloadKey, restart: Restart, code: str, failure: str = "") -> None:
        facts = {"failure": failure, "old_run": restart.old_run}
        event = Event(code, self._clock(), self._ledger.workload(key).last_run, facts)
        await self._events.record(key, Topic.RESTART, event)

    async def _close(self, key: WorkloadKey, restart: Restart, action: str, why: str = "") -> None:
        def done(workload: Workload) -> Workload:
            run = self._ledger.runs.get(workload.last_run)
            return replace(workload, restart=None, running=bool(run and not run.stop_code))

        detail = why or ("" if restart.request_id else restart.options.get("profile", ""))
        step = Step(
            self._clock(), HUBSLICE, action, self._owners_name(key), detail, restart.request_id
        )
        await self._ledger.edit({}, {key: done}, step=step)

    def _owners_name(self, key: WorkloadKey) -> str:
        owner = self._people.with_account(key.account)
        return owner.name if owner else ""
