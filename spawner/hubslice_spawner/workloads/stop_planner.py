"""Every stop that is coming to a run, worked out from the present state."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass

from hubslice_config import Catalog
from hubslice_config.quotas import Allowance

from ..admission.grants import GrantsInForce
from ..admission.quotas import QuotaTracker
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..nodes.schedule import OpeningSchedule
from ..policy.people import is_enforced
from ..policy.stamp import Stamp
from ..policy.stops import (
    ComingStop,
    Stop,
    ends_of_budgets,
    time_limit,
    with_warnings,
)
from ..store.workloads import Run
from .usage import UsageTracker


@dataclass
class StopPlanner:
    _catalog: Callable[[], Catalog]
    _quotas: QuotaTracker
    _grants: GrantsInForce
    _pods: OwnPods
    _schedule: OpeningSchedule
    _usage: UsageTracker
    _is_waited_for: Callable[[WorkloadPod], bool]
    _stop_for_booking: Callable[[str], Stop | None]
    _end_of_seat: Callable[[Stamp], Stop | None]

    def __post_init__(self) -> None:
        self._read(self._catalog())
        self._due_since: dict[str, dict[tuple[str, int], int]] = {}  # by run, cause and level

    def has_causes(self, run: Run) -> bool:
        """False, and quickly, for the many runs that nothing would ever stop."""
        if (catalog := self._catalog()) is not self._read_from:
            self._read(catalog)
        stamp = run.stamp
        own = stamp.max_hours or stamp.idle or stamp.booked_until or run.grant_id or run.base
        if own or self._has_hours:
            return True
        for budget in self._budgets.get(stamp.team) or self._budgets[None]:
            if stamp.charge.get(budget):
                return True
        return bool(self._stop_for_booking(run.id))

    def budgeted_scopes(self, run: Run) -> tuple[str, ...]:
        """Those in which its start can bring another run's stop forward."""
        team = self._catalog().teams.get(run.stamp.team or "")
        has_budget = team and any(allowance.stops for allowance in team.limits.values())
        return run.stamp.scopes if has_budget else run.stamp.scopes[:1]

    def _read(self, catalog: Catalog) -> None:
        self._read_from, self._budgets = catalog, _budgets_that_stop(catalog)
        self._has_hours = any(pool.hours for pool in catalog.pools.values()) or any(
            template.hours for template in catalog.templates.values()
        )

    async def coming(self, run: Run) -> list[ComingStop]:
        """Earliest first, each late enough for its warning. None while limits are only observed."""
        if not self.has_causes(run):
            self._due_since.pop(run.id, None)
            return []
        stops, enforced, now = await self._causes(run)
        started_at = run.started_at or now
        coming = with_warnings(stops, run.warnings, started_at, run.stamp.shown_end, now)
        return self._with_steady_times(run, coming if enforced else [])

    def forget_ended(self, runs: Container[str]) -> None:
        self._due_since = {key: each for key, each in self._due_since.items() if key in runs}

    def _with_steady_times(self, run: Run, coming: list[ComingStop]) -> list[ComingStop]:
        """Until a warning is recorded it is worked out anew, and must not look new each time."""
        before, since, steady = self._due_since.pop(run.id, {}), {}, []
        for stop, warned, after in coming:
            if warned:
                which = (stop.cause, warned.level)
                since[which] = before.get(which, warned.at)
                warned = warned._replace(at=since[which])
            steady.append(ComingStop(stop, warned, after))
        self._due_since |= {run.id: since} if since else {}
        return steady

    async def earliest(self, run: Run) -> Stop | None:
        """Without regard to warnings, or to whether limits are enforced."""
        return min((await self._causes(run))[0], default=None)

    async def _causes(self, run: Run) -> tuple[list[Stop], bool, int]:
        payers = await self._quotas.payers_of(run)
        catalog, now, stamp = self._catalog(), payers.now, run.stamp
        pod = self._pods.by_run.get(run.id)
        wanted = bool(stamp.idle and pod and self._is_waited_for(pod))
        budgets = self._quotas.budgets_that_stop(payers)
        stops = (
            time_limit(run.time_up_at),
            *self._grants.stops_of(run, payers.person, now),
            *ends_of_budgets(stamp.charge, budgets, now, running=True),
            pod and self._schedule.stop_of(catalog, pod, now),
            self._usage.stop_of(run, now, wanted),
            self._stop_for_booking(run.id),
            self._end_of_seat(stamp),
        )
        return list(filter(None, stops)), is_enforced(catalog, payers.person), now


def _budgets_that_stop(catalog: Catalog) -> dict[str | None, set[str]]:
    """By the team that pays. Anyone's own count, since to look up each owner would be slow."""

    def stopping(allowances: Mapping[str, Allowance]) -> set[str]:
        return {budget for budget, allowance in allowances.items() if allowance.stops}

    quotas = catalog.quotas
    entries = (quotas.default, *quotas.groups.values(), *quotas.users.values())
    own = {budget for entry in entries for budget in stopping(entry.allowances(quotas.default))}
    return {None: own, **{name: own | stopping(it.limits) for name, it in catalog.teams.items()}}
