"""A report for admins and leads: as a page, as JSON or as CSV."""

from typing import Any

import msgspec
from tornado import web

from ...hub.handlers import BaseHandler
from ...pacing import in_turns
from ...reports.report import Report, Row
from ..console.viewer import Viewer
from ..json_handler import JsonHandler
from ..operation import DECIDERS, operation
from ..page_handler import PageHandler
from . import charts
from .queries import DAY, PageQuery, ReportQuery, today, usual_periods
from .spreadsheet import as_csv

_BYTE_ORDER_MARK = "\ufeff"


class ReportHandler(JsonHandler):
    @operation(
        "/reports",
        "getReport",
        "Hours, cost and demand over some days",
        DECIDERS,
        query=ReportQuery,
        csv=True,
        notes="Give the last day as `until`, or the day after it as `before`.",
    )
    async def get(self) -> Report | None:
        viewer, query = await Viewer.of(self), self.query(ReportQuery)
        report = await viewer.parts.reporter.report(query.question(viewer))
        if query.format == "csv":
            _send_csv(self, report, await as_csv(report))
            return None
        rows = [msgspec.Raw(msgspec.json.encode(row)) async for row in in_turns(report.rows)]
        return msgspec.structs.replace(report, rows=rows)


class ReportPage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(PageQuery)
        report = await viewer.parts.reporter.report(query.question(viewer))
        if query.format == "csv":
            # A download is opened in a spreadsheet, and Excel needs the mark to read it as UTF-8.
            _send_csv(self, report, _BYTE_ORDER_MARK + await as_csv(report))
            return
        currency = viewer.parts.catalog.currency

        def sort_value(row: Row) -> Any:
            if query.sort == "cost":
                return row.cost.get(currency or "", 0), *row.cost.values()
            return getattr(row, query.sort)

        rows = [row for row in report.rows if query.finds(row.name)]
        await self.show(
            "reports",
            viewer=viewer,
            query=query,
            report=report,
            last_day=report.before - DAY,
            periods=usual_periods(today(viewer)),
            charts=list(charts.charts_of(report)),
            rows=query.page_of(query.sorted(rows, sort_value)),
            found=query.extent(rows),
            amount=charts.amount,
            money=charts.money,
            share=charts.share,
        )


def _send_csv(handler: BaseHandler, report: Report, text: str) -> None:
    name = f"hubslice-{report.by}-{report.since}-to-{report.before - DAY}.csv"
    handler.set_header("Content-Type", "text/csv; charset=utf-8")
    handler.set_header("Content-Disposition", f'attachment; filename="{name}"')
    handler.set_header("Cache-Control", "no-store")
    handler.finish(text)
