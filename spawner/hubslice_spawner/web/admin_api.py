"""The ledger and alerts, for admins, and the logs, of which leads read their own teams' part."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

from hubslice_config.charges import as_decimal
from hubslice_config.periods import Window, between

from ..pacing import in_turns
from ..parts import Parts
from ..policy.grants import HOUR
from ..store.ledger import Ending, ledger_row
from .access import parts_of, require_admin
from .answers.logs import Audit, Interventions, Ledger, LedgerRow
from .answers.notices import Alert, Alerts
from .console.logs import LogQuery, read_audit, read_interventions
from .console.viewer import Viewer
from .forms import LedgerQuery
from .frame import cautions
from .json_handler import JsonHandler
from .models import iso
from .operation import ADMINS, DECIDERS, operation

_fraction = lru_cache(maxsize=4096)(Fraction)  # few sizes make up many rows


class LedgerHandler(JsonHandler):
    @operation(
        "/ledger", "listLedger", "The ledger's rows that touch some days", ADMINS, query=LedgerQuery
    )
    async def get(self) -> Ledger:
        require_admin(self)
        query, parts = self.query(LedgerQuery), await parts_of(self)
        window, now = between(query.since, query.before, parts.catalog.time_zone), parts.clock()
        rows = await parts.ledger.rows(window, query.after, query.limit)
        last_page = len(rows) < query.limit
        running = [
            ledger_row(run, Ending(max(now, run.charged_since), "")) | {"id": None}
            for run in parts.ledger.runs.values()
            if last_page and run.charged_since is not None
            if run.charged_since < window.end and now >= window.start
        ]
        models = [_row_model(row, window, parts) async for row in in_turns(rows + running)]
        return Ledger(models, after=None if last_page else rows[-1]["id"])


def _row_model(row: dict[str, Any], window: Window, parts: Parts) -> LedgerRow:
    seconds = window.clamp(row["ended_at"]) - window.clamp(row["started_at"])
    cpu, gpus, rate = _fraction(row["cpu"]), _fraction(row["gpus"]), _fraction(row["rate"])
    return LedgerRow(
        id=row["id"],
        run=row["run"],
        part=row["part"],
        kind=row["kind"],
        account=row["account"],
        user_name=row["user_name"],
        server=row["server"],
        team=row["team"],
        cost_center=row["cost_center"],
        template=row["template"],
        pool=row["pool"],
        memory=row["memory"],
        rate=row["rate"],
        currency=row["currency"],
        estimated=row["estimated"],
        cpu=cpu,
        gpus=gpus,
        started_at=iso(row["started_at"], parts.catalog),
        ended_at=None if row["id"] is None else iso(row["ended_at"], parts.catalog),
        end_reason=row["end_reason"] or None,
        hours=seconds / HOUR,
        cpu_hours=cpu.numerator * seconds / (cpu.denominator * HOUR),
        gpu_hours=gpus.numerator * seconds / (gpus.denominator * HOUR),
        cost=as_decimal(Fraction(rate.numerator * seconds, rate.denominator * HOUR)),
    )


class AuditHandler(JsonHandler):
    @operation("/audit", "listAudit", "Steps taken, newest first", DECIDERS, query=LogQuery)
    async def get(self) -> Audit:
        return await read_audit(await Viewer.of(self), self.query(LogQuery))


class InterventionsHandler(JsonHandler):
    @operation(
        "/interventions",
        "listInterventions",
        "Refusals and forced stops, newest first",
        DECIDERS,
        query=LogQuery,
    )
    async def get(self) -> Interventions:
        return await read_interventions(await Viewer.of(self), self.query(LogQuery))


class AlertsHandler(JsonHandler):
    @operation("/alerts", "listAlerts", "What needs an admin now", ADMINS)
    async def get(self) -> Alerts:
        require_admin(self)
        parts = await parts_of(self)
        messages = [*parts.alerts.by_topic.values(), *cautions(parts)]
        return Alerts(list(map(Alert, messages)))
