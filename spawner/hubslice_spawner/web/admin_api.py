"""The routes for admins: requests, the ledger, and what was refused or stopped."""

from datetime import date, datetime, time
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field

from hubslice_config.charges import as_decimal
from hubslice_config.periods import Window

from ..gate import Gate
from ..policy.quota import HOUR
from ..store.ledger import Ending, ledger_row
from .access import gate_of, require_admin
from .json_handler import Fields, JsonHandler
from .models import iso, request_model
from .upgrades import decide

RowId = Annotated[int, Field(ge=0, lt=2**31)]
PageSize = Annotated[int, Field(gt=0, le=1000)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(3000, 1, 1))]


class PendingRequestsHandler(JsonHandler):
    async def get(self) -> None:
        require_admin(self)
        gate = await gate_of(self)
        requests = await gate.upgrades.pending()
        self.answer({"requests": [request_model(r, gate.catalog, gate.clock()) for r in requests]})


class VerdictHandler(JsonHandler):
    async def post(self, request_id: str, action: str) -> None:
        request, gate = await decide(self, request_id, action, self.body()), await gate_of(self)
        self.answer(request_model(request, gate.catalog, gate.clock()))


class LedgerQuery(Fields):
    since: Day = date(2000, 1, 1)
    before: Day = date(3000, 1, 1)
    after: RowId = 0
    limit: PageSize = 1000


class LedgerHandler(JsonHandler):
    async def get(self) -> None:
        require_admin(self)
        query, gate = self.query(LedgerQuery), await gate_of(self)
        zone, now = gate.catalog.time_zone, gate.clock()
        days = (query.since, query.before)
        window = Window(*(int(datetime.combine(day, time(), zone).timestamp()) for day in days))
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


class InterventionsQuery(Fields):
    before: RowId | None = None
    limit: PageSize = 100


class InterventionsHandler(JsonHandler):
    async def get(self) -> None:
        require_admin(self)
        query, gate = self.query(InterventionsQuery), await gate_of(self)
        rows = await gate.journal.interventions(query.limit, query.before)
        self.answer({"interventions": [row | {"at": iso(row["at"], gate.catalog)} for row in rows]})
