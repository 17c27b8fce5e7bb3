"""What the route and the page accept."""

from datetime import date, timedelta
from typing import Literal

from tornado import web

from ...reports.report import By, Question
from ..console.listing import SortedListing
from ..console.viewer import Viewer
from ..forms import Day, Fields, Name

USUAL_DAYS = 30
DAY = timedelta(days=1)


class ReportQuery(Fields):
    since: Day | None = None
    before: Day | None = None
    until: Day | None = None
    """The last day, for those who would rather not name the day after."""
    by: By = "team"
    team: Name = ""
    format: Literal["json", "csv"] = "json"

    def days(self, viewer: Viewer) -> tuple[date, date]:
        """The first, and the one after the last."""
        before = self.before or (self.until or today(viewer)) + DAY
        return self.since or before - USUAL_DAYS * DAY, before

    def question(self, viewer: Viewer) -> Question:
        if self.before and self.until:
            raise web.HTTPError(400, "Give before or until, not both.")
        since, before = self.days(viewer)
        if since >= before:
            last = before - DAY
            raise web.HTTPError(400, f"The first day, {since}, comes after the last, {last}.")
        teams = viewer.narrowed_to(self.team).teams
        return Question(since, before, self.by, None if teams is None else frozenset(teams))


class PageQuery(ReportQuery, SortedListing):
    sort: Literal[
        "name",
        "hours",
        "cpu_hours",
        "gpu_hours",
        "cost",
        "cpu_utilisation",
        "memory_utilisation",
        "gpu_utilisation",
        "peak_servers",
        "peak_gpus",
        "refusals",
    ] = "gpu_hours"


def today(viewer: Viewer) -> date:
    return viewer.parts.catalog.local_time(viewer.parts.clock()).date()


def usual_periods(last: date) -> dict[str, tuple[date, date]]:
    """By label, the first and last day."""
    month = last.replace(day=1)
    return {
        f"Last {USUAL_DAYS} days": (last - (USUAL_DAYS - 1) * DAY, last),
        "This month": (month, last),
        "Last month": ((month - DAY).replace(day=1), month - DAY),
        "This year": (month.replace(month=1), last),
        "Last year": (date(last.year - 1, 1, 1), date(last.year - 1, 12, 31)),
    }
