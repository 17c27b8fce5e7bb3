"""Warns of each stop that is coming, and has it carried out when it is due."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from hubslice_config import Catalog

from ..cluster.own_pods import OwnPods
from ..hub.people import People, owner_of
from ..notices.notifier import Notifier
from ..policy.people import is_enforced
from ..policy.stops import SHRINK, WARNINGS, ComingStop
from ..store.ledger import Ledger
from ..store.workloads import Run
from ..tasks import Tasks
from .stop_planner import StopPlanner
from .stopper import Stopper
from .wording import warning_of

_RECHECK_SECONDS = 20


@dataclass
class StopController:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _pods: OwnPods
    _planner: StopPlanner
    _stopper: Stopper
    _notifier: Notifier
    _tasks: Tasks
    _ends: dict[str, int]
    """By run, its earliest stop. Kept here for others to read."""
    _grounds: Callable[[], object]
    """When this changes, as with a revoked grant, every run is looked at at once."""

    def __post_init__(self) -> None:
        self._checked: dict[str, tuple[Run, int, int]] = {}  # the run then, when, and when next
        self._sent: dict[str, dict[str, int]] = {}  # by run and cause, while not yet recorded
        self._checked_on: object = None

    async def rest(self) -> None:
        await asyncio.sleep(0.5)

    async def reconcile(self) -> None:
        if not self._pods.live:
            return
        if self._checked_on != (grounds := (self._catalog(), self._grounds())):
            self._checked_on, self._checked = grounds, {}
        runs = {key: run for key, run in self._ledger.runs.items() if self._may_be_stopped(run)}
        self._checked = {key: checked for key, checked in self._checked.items() if key in runs}
        self._planner.forget_ended(self._ledger.runs)
        for key in self._ends.keys() - runs.keys():
            del self._ends[key]
        # A newcomer brings the end of a shared budget closer for all.
        newcomers = (run for key, run in runs.items() if key not in self._checked)
        busier = {scope for run in newcomers for scope in self._planner.budgeted_scopes(run)}
        for key in runs:
            now, run = self._clock(), self._ledger.runs.get(key)
            former, checked_at, due_at = self._checked.get(key, (None, 0, 0))
            unchanged = run == former and checked_at <= now < due_at
            if run and not (unchanged and busier.isdisjoint(run.stamp.scopes)):
                later = now + _RECHECK_SECONDS
                self._checked[key] = (run, now, later)  # even if this fails
                due_at = min([later, *(at for at in await self._check(run, now) if at > now)])
                self._checked[key] = (self._ledger.runs.get(key, run), now, due_at)
                await asyncio.sleep(0)

    def _may_be_stopped(self, run: Run) -> bool:
        under_way = run.warnings or run.stop_code
        return run.charged_since is not None and bool(under_way or self._planner.has_causes(run))

    async def _check(self, run: Run, now: int) -> list[int]:
        """Returns the moments at which there is more to do."""
        if run.stop_code:
            self._tasks.start(
                self._stopper.finish(run)
            )  # a crash or an error may have cut it short
            return []
        if not is_enforced(self._catalog(), owner_of(self._people, run)):
            return await self._observe(run, now)
        coming = await self._planner.coming(run)
        stops = [each.stop for each in coming]
        end = next((stop for stop in stops if stop.code != SHRINK), None)
        self._ends.pop(run.id, None)
        self._ends |= {run.id: end.at} if end else {}
        await self._warn(run, coming)
        if end and end.at <= now:
            await self._stopper.force(run, end)
        elif stops and stops[0].at <= now and not run.shrink_due:
            await self._ledger.amend(run.id, shrink_due=True)  # the resizer goes on from here
        return [stop.at - ahead for stop in stops for ahead in (*WARNINGS, 0)]

    async def _observe(self, run: Run, now: int) -> list[int]:
        await self._warn(run, [])  # or an old warning would count once limits hold again
        stop = await self._planner.earliest(run)
        if stop and stop.at <= now and not run.observed_stop:
            await self._stopper.observe(run, stop)
        return [stop.at] if stop else []

    async def _warn(self, run: Run, coming: list[ComingStop]) -> None:
        """Pages and notebooks work the warnings out for themselves. This tells the receivers."""
        warnings = {stop.cause: warned for stop, warned, _ in coming if warned}
        if warnings == run.warnings:
            return
        sent = self._sent.setdefault(run.id, {})
        for each in coming if run.id in self._ledger.workload(run.workload).runs else ():
            stop, warned, _ = each
            is_new = warned and warned != run.warnings.get(stop.cause)
            if warned and is_new and sent.get(stop.cause) != warned.level:
                sent[stop.cause] = warned.level
                words = partial(warning_of, each, run, self._catalog(), self._clock())
                self._notifier.of_workload(owner_of(self._people, run).name, run.workload, words)
        await self._ledger.amend(run.id, warnings=warnings)
        del self._sent[run.id]
