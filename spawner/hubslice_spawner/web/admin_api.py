"""The ledger, for admins, and the logs, of which leads read their own teams' part."""

from fractions import Fraction
from typing import Any

from hubslice_config.charges import as_decimal
from hubslice_config.periods import Window, between

from ..gate import Gate
from ..policy.grants import HOUR
from ..store.ledger import Ending, ledger_row
from .access import gate_of, require_admin
from .console.logs import LogQuery, read_log
from .console.viewer import Viewer
from .forms import LedgerQuery
from .json_handler import JsonHandler
from .models import iso


class LedgerHandler(JsonHandler):
    async def get(self) -> None:
        require_admin(self)
        query, gate = self.query(LedgerQuery), await gate_of(self)
        window, now = between(query.since, query.before, gate.catalog.time_zone), gate.clock()
        rows = await gate.ledger.rows(window, query.after, query.limit)
        last_page = len(rows) < query.limit
        running = [
            ledger_row(run, Ending(max(now, run.charged_since), "")) | {"id": None}
            for run in gate.ledger.runs.values()
            if last_page and run.charged_since is not None
            if run.charged_since < window.end and now >= window.start
        ]
        models = [_row_model(row, window, gate) for row in rows + running]
        self.answer({"rows": models, "after": None if last_page else rows[-1]["id"]})


def _row_model(row: dict[str, Any], window: Window, gate: Gate) -> dict[str, Any]:
    hours = Fraction(window.clamp(row["ended_at"]) - window.clamp(row["started_at"]), HOUR)
    cpu, gpus, is_open = Fraction(row["cpu"]), Fraction(row["gpus"]), row["id"] is None
    return row | {
        "cpu": cpu,
        "gpus": gpus,
        "started_at": iso(row["started_at"], gate.catalog),
        "ended_at": None if is_open else iso(row["ended_at"], gate.catalog),
        "end_reason": row["end_reason"] or None,
        "hours": hours,
        "cpu_hours": cpu * hours,
        "gpu_hours": gpus * hours,
        "cost": as_decimal(Fraction(row["rate"]) * hours),
    }


class LogHandler(JsonHandler):
    async def get(self, log: str) -> None:
        self.answer(await read_log(await Viewer.of(self), log, self.query(LogQuery)))
