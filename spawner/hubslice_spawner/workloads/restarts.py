"""Stops a workload and starts it again: into an upgrade, or off a lost node.

A restart is written down before anything stops, so that a crash of the hub strands nobody.
"""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass

from msgspec.structs import replace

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
    _drivers: Drivers
    _stopper: Stopper
    _events: WorkloadEvents
    _tasks: Tasks
    _changes: Changes

    def __post_init__(self) -> None:
        self._steps: dict[WorkloadKey, str] = {}

    def step_of(self, key: WorkloadKey) -> str | None:
        """In words. None unless a restart is under way."""
        return self._steps.get(key)

    def failure_of(self, key: WorkloadKey) -> Event | None:
        """Of the last restart, unless the workload has been started since."""
        event = self._events.get(key, Topic.RESTART, self._ledger.workload(key).last_run)
        return event if event and event.code != "moved" else None

    def begin(
        self,
        key: WorkloadKey,
        restart: Restart,
        detail: str = "",
        meanwhile: AbstractContextManager[None] | None = None,
    ) -> None:
        """Twice is once. `meanwhile` is entered at once, and left when the restart is over."""
        if key not in self._steps:
            owner, is_upgrade = self._owners_name(key), restart.cause == "upgrade"
            who = (owner, "restart_began") if is_upgrade else (HUBSLICE, restart.cause)
            step = Step(self._clock(), *who, owner, detail, restart.request_id)
            self._launch(key, restart, step, meanwhile or nullcontext())

    async def resume(self) -> None:
        """After a crash of the hub. A workload that still runs is left alone."""
        await self._changes.until(lambda: self._pods.live, None, _RESUME_WITHIN_SECONDS)
        for key, workload in list(self._ledger.workloads.items()):
            if (restart := workload.restart) and key not in self._steps:
                old = self._pods.by_run.get(restart.old_run)
                stale = self._clock() > restart.began_at + _RESUME_WITHIN_SECONDS
                is_gone = self._people.with_account(key.account) is None
                if is_gone or stale or (old and not old.terminating):
                    await self._close(key, restart, "restart_dropped")
                else:
                    self._launch(key, restart, None, nullcontext())

    def _launch(
        self,
        key: WorkloadKey,
        restart: Restart,
        first: Step | None,
        meanwhile: AbstractContextManager[None],
    ) -> None:
        kept = ExitStack()
        kept.enter_context(meanwhile)
        self._steps[key] = "Stopping your server."
        kept.callback(self._steps.pop, key)
        self._tasks.start(self._carry_out(key, restart, first, kept))

    async def _carry_out(
        self, key: WorkloadKey, restart: Restart, first: Step | None, kept: ExitStack
    ) -> None:
        with kept:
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
                last_run = self._ledger.workload(key).last_run
                facts = {"failure": failure, "old_run": restart.old_run}
                event = Event(code, self._clock(), last_run, facts)
                await self._events.record(key, Topic.RESTART, event)
            await self._close(key, restart, action, failure)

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
        failure = await driver.start(key, restart.options)
        while failure and self._is_worth_repeating(restart, failure):
            failure = await driver.start(key, restart.options)
        if failure is None:
            return "restarted", "moved" if restart.cause == "node_lost" else "", ""
        why = f"{failure.message.rstrip('.')}."
        if restart.fallback is None:
            return "restart_failed", "move_failed", why
        self._steps[key] = f"{why} Bringing your former server back."
        if await driver.start(key, restart.fallback):
            return "restart_failed", "upgrade_failed", why
        return "rolled_back", "rolled_back", why

    def _is_worth_repeating(self, restart: Restart, failure: StartFailure) -> bool:
        in_time = self._clock() < restart.began_at + _DETACH_SECONDS
        return failure.awaits_storage and in_time and restart.fallback is None

    async def _close(self, key: WorkloadKey, restart: Restart, action: str, why: str = "") -> None:
        def done(workload: Workload) -> Workload:
            run = self._ledger.runs.get(workload.last_run)
            return replace(workload, restart=None, running=bool(run and not run.stop_code))

        step = Step(
            self._clock(), HUBSLICE, action, self._owners_name(key), why, restart.request_id
        )
        await self._ledger.edit({}, {key: done}, step=step)

    def _owners_name(self, key: WorkloadKey) -> str:
        owner = self._people.with_account(key.account)
        return owner.name if owner else ""
