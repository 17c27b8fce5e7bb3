"""Workloads, their runs under way, the ledger that those end up in, and each scope's spending.

The ledger only grows. A run leaves `runs` and enters it in one transaction, so that a crash
neither loses nor repeats it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from fractions import Fraction
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from hubslice_config.charges import as_decimal
from hubslice_config.periods import Window
from hubslice_config.quotas import BUDGETS

from . import tables
from .audit import Step
from .database import Database
from .encoding import decode, encode
from .names import StoredNames
from .spending import NAMESAKES, Spending, seconds_of_account, seconds_where
from .workloads import Run, Workload, WorkloadKey


class Ending(NamedTuple):
    at: int
    reason: str
    estimated: bool = False


class Change(NamedTuple):
    run: Run | None
    """None once it is over."""
    charged: Run | None = None
    """The run as it was while charged, if that has just ended."""
    ending: Ending | None = None
    step: Step | None = None


Edit = Callable[[Run | None], Change]
WorkloadEdits = Mapping[WorkloadKey, Callable[[Workload], Workload]]
_NEW_WORKLOAD = Workload()


class Ledger:
    """`runs` and `workloads` mirror the database, and change only once a transaction has."""

    installation: str
    created_at: int
    seen_at: int

    def __init__(self, database: Database, names: StoredNames) -> None:
        self.runs: dict[str, Run] = {}
        self.workloads: dict[WorkloadKey, Workload] = {}
        self._database = database
        self.names = names
        self._meters: dict[str, dict[Window, Spending]] = {}
        self._namesakes: dict[tuple[str, str], list[str]] = {}
        self._lock = asyncio.Lock()
        self._in_doubt = False

    async def load(self) -> None:
        def read(db: sa.Connection) -> tuple[Any, ...]:
            whole = (tables.installation, tables.runs, tables.workloads)
            return tuple(db.execute(table.select()).all() for table in whole)

        (installation,), runs, workloads = await self._database.transact(read)
        self.installation, self.created_at, self.seen_at = installation
        self.runs = {run_id: self._renamed(decode(state, Run)) for run_id, state in runs}
        self.workloads = {WorkloadKey(*key): decode(state, Workload) for *key, state in workloads}
        self._meters, self._in_doubt = {}, False

    def workload(self, key: WorkloadKey) -> Workload:
        return self.workloads.get(key, _NEW_WORKLOAD)

    def _renamed(self, run: Run) -> Run:
        if run.stamp.naming >= self.names.version:
            return run
        return msgspec.structs.replace(run, stamp=self.names.current.stamp(run.stamp))

    @asynccontextmanager
    async def rewriting(
        self, change: Callable[[Workload], Workload]
    ) -> AsyncIterator[Callable[[sa.Connection], None]]:
        """For a renaming: gives its part of the transaction, and follows if that goes through."""
        async with self._turn():
            changed = {key: new for key, it in self.workloads.items() if (new := change(it)) != it}
            yield lambda db: _write(db, {}, changed, None)
            self.workloads |= changed
            self.runs |= {key: self._renamed(run) for key, run in self.runs.items()}
            self._meters = {}

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._lock:
            if self._in_doubt:
                await self.load()
            yield

    async def edit(
        self,
        edits: Mapping[str, Edit],
        workloads: WorkloadEdits | None = None,
        seen_at: int | None = None,
        step: Step | None = None,
    ) -> None:
        """Apply each function to its run or workload as that then stands, in one transaction."""
        # Shielded, or a cancelled caller would leave the mirror behind the database.
        await asyncio.shield(self._edit(edits, workloads or {}, seen_at, step))

    async def amend(self, run_id: str, step: Step | None = None, **fields: Any) -> None:
        def change(run: Run | None) -> Change:
            amended = run and msgspec.structs.replace(run, **fields)
            return Change(amended, step=step if amended != run else None)

        await self.edit({run_id: change})

    async def _edit(
        self,
        edits: Mapping[str, Edit],
        workloads: WorkloadEdits,
        seen_at: int | None,
        step: Step | None,
    ) -> None:
        async with self._turn():
            changes = {run_id: edit(self.runs.get(run_id)) for run_id, edit in edits.items()}
            if self.names.version:  # a start may have been admitted just before a renaming
                changes = {
                    key: it._replace(run=it.run and self._renamed(it.run))
                    for key, it in changes.items()
                }
            edited = {key: edit(self.workload(key)) for key, edit in workloads.items()}
            edited = {key: each for key, each in edited.items() if each != self.workload(key)}

            def write(db: sa.Connection) -> None:
                _write(db, changes, edited, seen_at)
                if step:
                    step.write(db)

            try:
                await self._database.transact(write)
            except Exception:
                self._in_doubt = True  # the commit may have gone through after all
                raise
            self.seen_at = seen_at or self.seen_at
            self.workloads |= edited
            for run_id, (run, charged, ending, _) in changes.items():
                former = self.runs.pop(run_id, None)
                if run:
                    self.runs[run_id] = run
                known = run or former or charged
                for scope in known.stamp.scopes if known else ():
                    for meter in self._meters.get(scope, {}).values():
                        meter.count_open(former, -1)
                        meter.count_open(run, 1)
                        if charged and ending:
                            meter.count_closed(charged, ending.at)

    def spent(self, scope: str, window: Window, budget: str, now: int) -> Fraction:
        """Needs `prepare` for this scope and window."""
        return self._meters[scope][window].read(budget, now)

    def is_prepared(self, scope: str, window: Window) -> bool:
        return window in self._meters.get(scope, ())

    async def prepare(self, scope: str, windows: Iterable[Window]) -> None:
        """Read a scope's spending, once for each period. Its meters for other periods go."""
        async with self._turn():
            meters = {}
            for window in windows:
                known = self._meters.get(scope, {}).get(window)
                meters[window] = known or await self._read_meter(scope, window)
            self._meters[scope] = meters

    async def _read_meter(self, scope: str, window: Window) -> Spending:
        kind, _, name = scope.partition(":")
        query, values = seconds_of_account(), {"name": name, **window._asdict()}
        if kind == "team":
            query = seconds_where(self.names.paid_by(tables.ledger, [name]))
        meter = Spending(window)
        groups = await self._database.transact(lambda db: db.execute(query, values).all())
        for gpus, cpu, rate, currency, seconds in groups:
            charge = dict(zip(BUDGETS, map(Fraction, (gpus, cpu, rate)), strict=True))
            charge["cost"] *= self.names.current.worth.get((currency or "").casefold(), 1)
            meter.add(charge, int(seconds))
        for run in self.runs.values():
            if getattr(run.stamp, kind) == name:
                meter.count_open(run, 1)
        return meter

    async def namesakes_of(self, account: str, name: str) -> Sequence[str]:
        """The other accounts whose latest run was under this user name. Read once."""
        if (account, name) not in self._namesakes:
            under_way = {it.stamp.account for it in self.runs.values() if it.user_name == name}
            values = {"name": name, "account": account}
            past = await self._database.transact(lambda db: db.execute(NAMESAKES, values).all())
            found = under_way.union(other for other, latest in past if latest == name)
            self._namesakes[account, name] = sorted(found - {account})
        return self._namesakes[account, name]

    async def last_part(self, run_id: str) -> tuple[int, int] | None:
        """The number and end of a run's latest row."""
        found = await self._last_row(run_id)
        return found and (found.part, found.ended_at)

    async def end_reason(self, run_id: str) -> str | None:
        found = await self._last_row(run_id)
        return str(found.end_reason) if found else None

    async def _last_row(self, run_id: str) -> Any:
        row = tables.ledger.c
        query = sa.select(tables.ledger).where(row.run == run_id).order_by(row.part.desc())
        return await self._database.transact(lambda db: db.execute(query).first())

    async def snapshot(self) -> tuple[int, list[Run]]:
        """The id of the last row, and the runs that are charged beyond it, as of one moment."""
        query = sa.select(sa.func.max(tables.ledger.c.id))
        async with self._turn():
            last = await self._database.transact(lambda db: db.scalar(query))
            return last or 0, [run for run in self.runs.values() if run.charged_since is not None]

    async def rows(self, window: Window, after: int, limit: int) -> list[dict[str, Any]]:
        """The closed rows that touch the window, in the order in which they were closed."""
        row = tables.ledger.c
        touching = (row.ended_at >= window.start, row.started_at < window.end, row.id > after)
        query = tables.ledger.select().where(*touching).order_by(row.id).limit(limit)
        return await self._database.transact(lambda db: [r._asdict() for r in db.execute(query)])


def ledger_row(run: Run, ending: Ending) -> dict[str, Any]:
    stamp = run.stamp
    return {
        "run": stamp.run,
        "part": run.parts,
        "account": stamp.account,
        "user_name": run.user_name,
        "server": run.name,
        "team": stamp.team,
        "cost_center": stamp.cost_center,
        "template": stamp.template,
        "pool": stamp.pool,
        "cpu": as_decimal(stamp.charge["cpu"]),
        "memory": int(stamp.charge["memory"]),
        "gpus": str(stamp.charge["gpus"]),
        "rate": as_decimal(stamp.charge["cost"]),
        "currency": stamp.currency,
        "started_at": run.charged_since,
        "ended_at": ending.at,
        "end_reason": ending.reason,
        "estimated": ending.estimated,
        "kind": stamp.kind,
    }


_DELETE_RUN = tables.runs.delete().where(tables.runs.c.id == sa.bindparam("run"))
_DELETE_WORKLOAD = tables.workloads.delete().filter_by(
    **{name: sa.bindparam(name) for name in WorkloadKey._fields}
)


def _write(
    db: sa.Connection,
    changes: Mapping[str, Change],
    workloads: Mapping[WorkloadKey, Workload],
    seen_at: int | None,
) -> None:
    """With one statement of each kind, since the hub waits whenever this thread runs Python."""
    runs, rows = [], []
    for run_id, (run, charged, ending, step) in changes.items():
        if step:
            step._replace(team=run.stamp.team if run else step.team).write(db)
        if run:
            runs.append({"id": run_id, "state": encode(run)})
        if charged and ending:
            rows.append(ledger_row(charged, ending))
    for statement, values in (
        (_DELETE_RUN, [{"run": run_id} for run_id in changes]),
        (tables.runs.insert(), runs),
        (tables.ledger.insert(), rows),
        (_DELETE_WORKLOAD, [key._asdict() for key in workloads]),
        (
            tables.workloads.insert(),
            [key._asdict() | {"state": encode(it)} for key, it in workloads.items()],
        ),
        (tables.installation.update(), [{"seen_at": seen_at}] if seen_at else []),
    ):
        if values:
            db.execute(statement, values)
