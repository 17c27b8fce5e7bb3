"""The one path of every forced stop: warn, record the reason, and have the hub stop the server."""

import asyncio
from collections.abc import Callable, Coroutine

from hubslice_config import Catalog, Pool, Template

from ..admission.gate import Gate
from ..notices.notifier import Notifier
from ..policy.stops import SHRINK, WARNINGS, Stop, next_warning
from ..policy.words import sentence
from ..store.audit import HUBSLICE, Step
from ..store.journal import Intervention
from ..store.ledger import Run

_RECHECK_SECONDS = 20


class StopController:
    def __init__(
        self,
        gate: Gate,
        messenger: Notifier,
        stop_server: Callable[[Run], Coroutine[None, None, None]],
    ) -> None:
        self._gate, self._messenger, self._stop_server = gate, messenger, stop_server
        self._checked: dict[str, tuple[Run, int, int]] = {}  # the run then, when, and when next
        self._unrecorded: set[tuple[str, int | None]] = set()  # sent while the database was away
        self._grounds: object = None
        self._any_may_stop = False

    async def rest(self) -> None:
        await asyncio.sleep(0.5)

    async def reconcile(self) -> None:
        gate = self._gate
        if not gate.view.knows_holdings:
            return
        in_the_way = gate.bookings.plan.must_end
        if self._grounds != (grounds := (gate.catalog, set(gate.grants.subjects), in_the_way)):
            self._grounds, self._checked = grounds, {}
            self._any_may_stop = _stops_servers(gate.catalog)
        runs = {key: run for key, run in gate.ledger.runs.items() if self._may_be_stopped(run)}
        self._checked = {key: checked for key, checked in self._checked.items() if key in runs}
        for key in gate.ends.keys() - runs.keys():
            del gate.ends[key]
        # A newcomer brings the end of a shared budget closer for all.
        busier = {s for key, r in runs.items() if key not in self._checked for s in r.stamp.scopes}
        for key in runs:
            now, run = gate.clock(), gate.ledger.runs.get(key)
            former, checked_at, due_at = self._checked.get(key, (None, 0, 0))
            unchanged = run == former and checked_at <= now < due_at
            if run and not (unchanged and busier.isdisjoint(run.stamp.scopes)):
                self._checked[key] = (run, now, now + _RECHECK_SECONDS)  # even if this fails
                due_at = await self._check(run, now)
                self._checked[key] = (gate.ledger.runs.get(key, run), now, due_at)
                await asyncio.sleep(0)

    def _may_be_stopped(self, run: Run) -> bool:
        stamp = run.stamp
        booked = stamp.booked_until or stamp.run in self._gate.bookings.plan.must_end
        causes = (self._any_may_stop, stamp.max_hours, stamp.idle, booked, run.grant_id, run.base)
        return any((*causes, run.warned.level, run.stop_code)) and run.charged_since is not None

    async def _check(self, run: Run, now: int) -> int:
        """Returns when to look again."""
        gate, later = self._gate, now + _RECHECK_SECONDS
        assert run.started_at is not None
        if run.stop_code:
            gate.view.in_background(
                self._stop_server(run)
            )  # a crash or an error may have cut it short
            return later
        stop = await gate.forced_stop(run)
        if not gate.enforces(gate.owner_of(run)):
            if stop and stop.at <= now and not run.observed_stop:
                await record_stop(gate, run, stop, enforced=False)
                await gate.ledger.amend(run.stamp.run, observed_stop=True)
            return min(later, stop.at) if stop and stop.at > now else later

        warned = next_warning(stop, run.warned, run.started_at, run.stamp.shown_end, now)
        stop = stop and stop._replace(at=max(stop.at, warned.not_before))
        gate.ends.pop(run.stamp.run, None)
        if stop and stop.code != SHRINK:
            gate.ends[run.stamp.run] = stop.at
        if warned != run.warned:
            if (run.stamp.run, warned.level) not in self._unrecorded:
                self._unrecorded.add((run.stamp.run, warned.level))
                await self._messenger.warn(run, stop if warned.level else None)
            await gate.ledger.amend(run.stamp.run, warned=warned)
            self._unrecorded.discard((run.stamp.run, warned.level))
        if stop is None:
            return later
        if stop.at > now:
            moments = (stop.at - ahead for ahead in (*WARNINGS, 0))
            return min(later, *(moment for moment in moments if moment > now))
        if stop.code == SHRINK:
            if not run.shrink_due:  # the resizer has it stopped if that fails
                await gate.ledger.amend(run.stamp.run, shrink_due=True)
            return later
        await self.stop(run, stop)
        return later

    async def stop(self, run: Run, stop: Stop, by: str = HUBSLICE) -> None:
        """At once, so its owner has been warned, or an admin has ordered it."""
        gate, why = self._gate, sentence(stop.reason)
        step = Step(
            gate.clock(), by, "stopped", run.user_name, why, None, run.grant_id, run.stamp.team
        )
        await gate.ledger.amend(run.stamp.run, step, stop_code=stop.code, stop_reason=stop.reason)
        await record_stop(gate, run, stop, enforced=True)
        gate.view.in_background(self._stop_server(run))


async def record_stop(gate: Gate, run: Run, stop: Stop, enforced: bool) -> None:
    stamp = run.stamp
    who = (stamp.account, gate.owner_of(run).name, stamp.team)
    why = (stamp.template, stop.code, sentence(stop.reason))
    await gate.journal.record(Intervention(gate.clock(), "stop", enforced, *who, *why))


def _stops_servers(catalog: Catalog) -> bool:
    """Whether it can stop a server whose own terms have no end."""
    quotas = catalog.quotas
    entries = [quotas.default, *quotas.groups.values(), *quotas.users.values()]
    timed: list[Pool | Template] = [*catalog.pools.values(), *catalog.templates.values()]
    return any(entry.when_spent == "stop" for entry in [*entries, *catalog.teams.values()]) or any(
        each.hours for each in timed
    )
