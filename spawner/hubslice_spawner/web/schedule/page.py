"""The console's page of the week's hours, the bookings and the line."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from tornado import web

from hubslice_config import Catalog
from hubslice_config.periods import Window, between

from ...hub.roster import Roster
from ...parts import Parts
from ...policy.hours import hours_of, open_spans
from ..access import parts_of, require_decider
from ..console.groups import closest
from ..console.handler import ConsolePage
from ..forms import Day, Lenient, parse
from ..page_handler import query_string
from .bookings import MAX_SEATS, NewBooking, book, booking_models, cancel
from .waitlist import whole_line

_LINE_ROWS = 200


class Week(Lenient):
    """Beside it, the query carries what was typed in the form from one week to the next."""

    since: Day | None = None


class Bar(NamedTuple):
    text: str
    left: float
    width: float
    """Like `left`, in percent of the day."""


class Row(NamedTuple):
    name: str
    days: list[list[Bar]]
    otherwise: str


def _bar(span: Window, day: Window, catalog: Catalog, label: str = "") -> Bar:
    start, end = map(day.clamp, span)
    last = "24:00" if end == day.end else f"{catalog.local_time(end):%H:%M}"
    percent = 100 / (day.end - day.start)
    text = f"{catalog.local_time(start):%H:%M}\u2013{last}{label}"
    return Bar(text, round((start - day.start) * percent, 1), round((end - start) * percent, 1))


def _rows(parts: Parts, days: list[Window]) -> Iterator[Row]:
    catalog = parts.catalog
    timed = [
        (f"Pool {name}", hours_of(catalog, pool=name), pool.hours.keep)
        for name, pool in catalog.pools.items()
        if pool.hours
    ]
    timed += [
        (f"Template {catalog.title_of(name)}", hours_of(catalog, template=name), None)
        for name, template in catalog.templates.items()
        if template.hours
    ]
    for name, hours, keep in timed:
        bars = [[_bar(span, day, catalog) for span in open_spans(hours, *day)] for day in days]
        yield Row(name, bars, f"{keep} open" if keep else "Closed")
    kept = parts.bookings.less_lapsed(parts.bookings.all).values()
    bookings = sorted((it for it in kept if it.seats), key=lambda booking: booking.starts_at)
    for template in sorted({booking.template for booking in bookings}):
        bars = [
            [
                _bar(Window(b.starts_at, b.ends_at), day, catalog, f", {b.seats} for {b.group}")
                for b in bookings
                if b.template == template and b.starts_at < day.end and day.start < b.ends_at
            ]
            for day in days
        ]
        if any(bars):
            yield Row(f"Booked: {catalog.title_of(template)}", bars, "")


class SchedulePage(ConsolePage):
    @web.authenticated
    async def get(self) -> None:
        await self._show()

    @web.authenticated
    async def post(self) -> None:
        decider = await require_decider(self)
        try:
            await book(self, decider, parse(NewBooking, self.form()))
        except web.HTTPError as error:
            await self._show(self.refusal(error))
        else:
            self.go_to(f"schedule{query_string(self.query(Week))}")

    async def _show(self, error: str = "") -> None:
        decider, parts = await require_decider(self), await parts_of(self)
        now = parts.catalog.local_time(parts.clock())
        week = self.query(Week)
        first = week.since or now.date()
        carried = {name: self.get_query_argument(name, "") for name in NewBooking.model_fields}
        typed = self.form() or carried
        group = typed.get("group", "")
        known = await Roster.of(self).groups() if group else {}
        dates = [first + timedelta(days=offset) for offset in range(7)]
        days = [between(day, day + timedelta(days=1), parts.catalog.time_zone) for day in dates]
        line = whole_line(parts, decider)
        await self.show(
            "schedule",
            error=error,
            typed=typed,
            this_week=query_string(week),
            is_unseen=group and group.casefold() not in map(str.casefold, known.values()),
            similar=decider.teams is None and closest(group, known.values()),
            dates=dates,
            earlier=first - timedelta(days=7),
            later=first + timedelta(days=7),
            rows=list(_rows(parts, days)),
            bookings=booking_models(parts, decider),
            line=line[:_LINE_ROWS],
            waiting=len(line),
            teams=decider.teams or [],
            max_seats=MAX_SEATS,
        )


class CancelForm(ConsolePage):
    @web.authenticated
    async def post(self, number: str) -> None:
        await cancel(self, await require_decider(self), number)
        self.go_to(f"schedule{query_string(self.query(Week))}")
