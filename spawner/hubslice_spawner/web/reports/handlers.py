"""A report for admins and leads: as a page, as JSON or as CSV."""

from typing import Any

import msgspec
from tornado import web

from ...hub.handlers import BaseHandler
from ...pacing import in_turns
from ...reports.report import Report, Row
from ..console.handler import ConsolePage
from ..console.listing import names_of
from ..console.viewer import Viewer
from ..json_handler import JsonHandler
from ..operation import DECIDERS, operation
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


class ReportPage(ConsolePage):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(PageQuery)
        since, before = query.days(viewer)
        form = {"viewer": viewer, "query": query, "first_day": since, "last_day": before - DAY}
        form["periods"] = usual_periods(today(viewer))
        try:
            question = query.question(viewer)
        except web.HTTPError as error:
            await self.show("reports", error=self.refusal(error), report=None, **form)
            return
        report, catalog = await viewer.parts.reporter.report(question), viewer.parts.catalog

        def is_found(row: Row) -> bool:
            return query.finds(
                *names_of(catalog, row.name) if query.by == "template" else [row.name]
            )

        def sort_value(row: Row) -> Any:
            if query.sort == "cost":
                return row.cost.get(catalog.currency or "", 0), *row.cost.values()
            return getattr(row, query.sort)

        rows = query.sorted(filter(is_found, report.rows), sort_value)
        if query.format == "csv":
            # A download is opened in a spreadsheet, and Excel needs the mark to read it as UTF-8.
            text = await as_csv(msgspec.structs.replace(report, rows=rows))
            _send_csv(self, report, _BYTE_ORDER_MARK + text)
            return
        await self.show(
            "reports",
            **form,
            report=report,
            charts=list(charts.charts_of(report)),
            rows=query.page_of(rows),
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
