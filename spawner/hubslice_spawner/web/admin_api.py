"""The ledger, for admins, and the logs, of which leads read their own teams' part."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

from hubslice_config.charges import as_decimal
from hubslice_config.periods import Window, between

from ..admission.gate import Gate
from ..pacing import in_turns
from ..policy.grants import HOUR
from ..store.ledger import Ending, ledger_row
from .access import gate_of, require_admin
from .console.logs import LogQuery, read_log
from .console.viewer import Viewer
from .forms import LedgerQuery
from .json_handler import JsonHandler
from .models import iso

_fraction = lru_cache(maxsize=4096)(Fraction)  # few sizes make up many rows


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
        models = [_row_model(row, window, gate) async for row in in_turns(rows + running)]
        self.answer({"rows": models, "after": None if last_page else rows[-1]["id"]})


def _row_model(row: dict[str, Any], window: Window, gate: Gate) -> dict[str, Any]:
    seconds = window.clamp(row["ended_at"]) - window.clamp(row["started_at"])
    cpu, gpus, is_open = _fraction(row["cpu"]), _fraction(row["gpus"]), row["id"] is None
    return row | {
        "cpu": cpu,
        "gpus": gpus,
        "started_at": iso(row["started_at"], gate.catalog),
        "ended_at": None if is_open else iso(row["ended_at"], gate.catalog),
        "end_reason": row["end_reason"] or None,
        "hours": seconds / HOUR,
        "cpu_hours": cpu.numerator * seconds / (cpu.denominator * HOUR),
        "gpu_hours": gpus.numerator * seconds / (gpus.denominator * HOUR),
        "cost": as_decimal(_fraction(row["rate"]) * seconds / HOUR),
    }


class LogHandler(JsonHandler):
    async def get(self, log: str) -> None:
        self.answer(await read_log(await Viewer.of(self), log, self.query(LogQuery)))
