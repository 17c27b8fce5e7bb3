"""The runs that are under way, the ledger that they end up in, and what each scope has spent.

The ledger only grows. A run leaves `runs` and enters it in one transaction, so that a crash
neither loses nor repeats it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from hubslice_config.charges import Charge, as_decimal
from hubslice_config.periods import Window
from hubslice_config.quotas import BUDGETS

from ..policy.grants import HOUR
from ..policy.sizes import Size
from ..policy.stamp import Stamp
from ..policy.stops import Warned
from . import tables
from .audit import Step
from .database import Database
from .encoding import decode, encode
from .journal import Notice


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    """Written before its pod is created, so that no pod can come and go unrecorded."""

    stamp: Stamp
    pod_key: str
    user_name: str
    server: str
    created_at: int
    pod_uid: str = ""
    adopted: bool = False
    """It was started without HubSlice."""
    started_at: int | None = None
    charged_since: int | None = None
    """None before the pod is bound, and while its node is lost."""
    charged_until: int = 0
    parts: int = 0
    """Rows in the ledger so far: a run that is resized, or whose node returns, has several."""
    extended_hours: float = 0
    warned: Warned = Warned()
    stop_code: str = ""
    stop_reason: str = ""
    """Only for a forced stop."""
    observed_stop: bool = False
    grant_id: int | None = None
    """At first that of its stamp. A renewal moves it on."""
    base: dict[str, int] = {}
    """The fields of its `Size` that grants have changed, as they were before."""
    reached: Size | None = None
    """The last size that it was brought to."""
    unmet: dict[int, str] = {}
    """By id, why a grant's size could not be had in place."""
    shrink_due: bool = False
    kept_at: int = 0
    """When its owner last answered a warning of idleness with "Keep it"."""
    times_kept: int = 0
    admin_warning: Notice | None = None
    """Beside the server's own notice, which may warn of a forced stop."""

    @property
    def time_up_at(self) -> int | None:
        if self.stamp.max_hours is None or self.started_at is None:
            return None
        return self.started_at + round((self.stamp.max_hours + self.extended_hours) * HOUR)

    @property
    def extendable_hours(self) -> float:
        cap, usual = self.stamp.extend_to_hours, self.stamp.max_hours
        return max(round(cap - usual - self.extended_hours, 9), 0) if cap and usual else 0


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


class _Meter:
    """A scope's spending in a window. Between changes it is linear in time, and so O(1) to read."""

    def __init__(self, window: Window, currency: str | None) -> None:
        self._window, self._currency = window, currency
        self._base = dict.fromkeys(BUDGETS, Fraction(0))
        self._burn = dict.fromkeys(BUDGETS, Fraction(0))

    def add(self, charge: Charge, currency: str | None, seconds: int, open_runs: int = 0) -> None:
        for budget in BUDGETS:
            if budget != "cost" or currency == self._currency:
                self._base[budget] += charge[budget] * seconds
                self._burn[budget] += charge[budget] * open_runs

    def count_open(self, run: Run | None, sign: int) -> None:
        if run and run.charged_since is not None:
            since = self._window.clamp(run.charged_since)
            self.add(run.stamp.charge, run.stamp.currency, -sign * since, sign)

    def count_closed(self, run: Run, ended_at: int) -> None:
        assert run.charged_since is not None
        seconds = self._window.clamp(ended_at) - self._window.clamp(run.charged_since)
        self.add(run.stamp.charge, run.stamp.currency, seconds)

    def read(self, budget: str, now: int) -> Fraction:
        spent = self._base[budget] + self._burn[budget] * self._window.clamp(now)
        return max(spent / HOUR, Fraction(0))


class Ledger:
    """`runs` mirrors the database, and changes only once a transaction has."""

    installation: str
    created_at: int
    seen_at: int

    def __init__(self, database: Database, currency: str | None) -> None:
        self.runs: dict[str, Run] = {}
        self._database = database
        self._currency = currency
        self._meters: dict[str, dict[Window, _Meter]] = {}
        self._lock = asyncio.Lock()
        self._in_doubt = False

    def use_currency(self, currency: str | None) -> None:
        """Budgets count the rows of one currency, so they are read anew when it changes."""
        if currency != self._currency:
            self._currency, self._meters = currency, {}

    async def load(self) -> None:
        def read(db: sa.Connection) -> tuple[Any, Sequence[str]]:
            states = db.scalars(sa.select(tables.runs.c.state)).all()
            return db.execute(tables.installation.select()).one(), states

        (self.installation, self.created_at, self.seen_at), states = await self._database.transact(
            read
        )
        loaded = (decode(state, Run) for state in states)
        self.runs = {run.stamp.run: run for run in loaded}
        self._meters, self._in_doubt = {}, False

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._lock:
            if self._in_doubt:
                await self.load()
            yield

    async def edit(self, edits: Mapping[str, Edit], seen_at: int | None = None) -> None:
        """Apply each function to the run of that id as it then stands, in one transaction."""
        # Shielded, or a cancelled caller would leave the mirror behind the database.
        await asyncio.shield(self._edit(edits, seen_at))

    async def amend(self, run_id: str, step: Step | None = None, **fields: Any) -> None:
        def change(run: Run | None) -> Change:
            amended = run and msgspec.structs.replace(run, **fields)
            return Change(amended, step=step if amended != run else None)

        await self.edit({run_id: change})

    async def _edit(self, edits: Mapping[str, Edit], seen_at: int | None) -> None:
        async with self._turn():
            changes = {run_id: edit(self.runs.get(run_id)) for run_id, edit in edits.items()}
            try:
                await self._database.transact(lambda db: _write(db, changes, seen_at))
            except Exception:
                self._in_doubt = True  # the commit may have gone through after all
                raise
            self.seen_at = seen_at or self.seen_at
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

    async def _read_meter(self, scope: str, window: Window) -> _Meter:
        kind, _, name = scope.partition(":")
        query, values = _seconds_by_size(kind), {"name": name, **window._asdict()}
        meter = _Meter(window, self._currency)
        groups = await self._database.transact(lambda db: db.execute(query, values).all())
        for gpus, cpu, rate, currency, seconds in groups:
            charge = dict(zip(BUDGETS, map(Fraction, (gpus, cpu, rate)), strict=True))
            meter.add(charge, currency, int(seconds))
        for run in self.runs.values():
            if getattr(run.stamp, kind) == name:
                meter.count_open(run, 1)
        return meter

    async def last_part(self, run_id: str) -> tuple[int, int] | None:
        """The number and end of a run's latest row."""
        row = tables.ledger.c
        query = sa.select(row.part, row.ended_at).where(row.run == run_id).order_by(row.part.desc())
        found = await self._database.transact(lambda db: db.execute(query).first())
        return found and (found.part, found.ended_at)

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


@cache
def _seconds_by_size(kind: str) -> sa.Executable:
    """Of an account or a team within a window. Built once, since that costs more than to run it."""
    row = tables.ledger.c
    first, last = (sa.bindparam(edge, type_=sa.BigInteger) for edge in Window._fields)
    start = sa.case((row.started_at > first, row.started_at), else_=first)
    end = sa.case((row.ended_at < last, row.ended_at), else_=last)
    sizes = (row.gpus, row.cpu, row.rate, row.currency)
    within = (row[kind] == sa.bindparam("name"), row.ended_at > first, row.started_at < last)
    return sa.select(*sizes, sa.func.sum(end - start)).where(*within).group_by(*sizes)


def ledger_row(run: Run, ending: Ending) -> dict[str, Any]:
    stamp = run.stamp
    return {
        "run": stamp.run,
        "part": run.parts,
        "account": stamp.account,
        "user_name": run.user_name,
        "server": run.server,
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


def _write(db: sa.Connection, changes: Mapping[str, Change], seen_at: int | None) -> None:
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
        (tables.installation.update(), [{"seen_at": seen_at}] if seen_at else []),
    ):
        if values:
            db.execute(statement, values)
