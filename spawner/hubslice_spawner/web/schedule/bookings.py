"""Making, listing and cancelling bookings."""

from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator
from tornado import web

from ...bookings.actions import Order
from ...hub.handlers import BaseHandler
from ...parts import Parts
from ...store.bookings import Booking
from ...upgrades.deciders import Decider
from ..access import parts_of, require_decider
from ..actions import refusals_as_http
from ..answers import schedule as answers
from ..forms import Fields, Name, parse
from ..json_handler import JsonHandler
from ..models import iso
from ..operation import DECIDERS, operation

MAX_SEATS = 1000
_LONGEST = timedelta(days=14)


class NewBooking(Fields):
    template: Name
    seats: Annotated[int, Field(gt=0, le=MAX_SEATS)]
    group: Annotated[Name, Field(min_length=1)]
    start: datetime
    """Without an offset, in the catalog's time zone."""
    end: datetime
    team: Name | None = None
    """For a lead of several teams."""
    awaits_group: bool = False
    """Book even if the hub has no such group, since none of its members has logged in yet."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all(2000 <= moment.year < 3000 for moment in (self.start, self.end)):
            raise ValueError("start and end must lie between the years 2000 and 3000")
        return self


async def book(handler: BaseHandler, decider: Decider, asked: NewBooking) -> int:
    parts = await parts_of(handler)
    start, end = (
        int(moment.replace(tzinfo=moment.tzinfo or parts.catalog.time_zone).timestamp())
        for moment in (asked.start, asked.end)
    )
    if not 0 < end - start <= _LONGEST.total_seconds():
        raise web.HTTPError(400, f"The end must follow the start, within {_LONGEST.days} days.")
    teams = list(parts.catalog.teams) if decider.teams is None else decider.teams
    team = asked.team or (teams[0] if decider.teams and len(teams) == 1 else None)
    if team not in teams and (team or decider.teams):
        raise web.HTTPError(400, "%s", f"Name the team that books: {', '.join(teams) or 'none'}.")
    what = (asked.template, asked.seats, asked.group)
    order = Order(*what, start, end, decider.name, team, asked.awaits_group)
    with refusals_as_http():
        return await parts.booking_actions.book(order)


async def cancel(handler: BaseHandler, decider: Decider, number: str) -> None:
    booking = (parts := await parts_of(handler)).bookings.all.get(int(number))
    if parts.booking_actions.was_cancelled(int(number)):
        return
    if booking is None:
        raise web.HTTPError(404, "There is no such booking. It may be over.")
    if not _is_own(booking, decider):
        raise web.HTTPError(403, "This booking is not your team's.")
    await parts.booking_actions.cancel(int(number), decider.name)


def booking_models(parts: Parts, decider: Decider) -> list[answers.Booking]:
    """In the order of their starts. A lead sees what others have booked, but not who did."""
    bookings, catalog = parts.bookings, parts.catalog
    groups = {booking.group for booking in bookings.all.values()}
    exists = {group: parts.people.has_group(group) for group in groups}
    return [
        answers.Booking(
            id=number,
            template=booking.template,
            seats=booking.seats,
            group=booking.group,
            start=iso(booking.starts_at, catalog),
            end=iso(booking.ends_at, catalog),
            opens=iso(booking.opens_at, catalog),
            lapses=iso(booking.lapses_at, catalog),
            taken=len(bookings.takers(number, booking)) if booking.is_open(parts.clock()) else 0,
            lapsed=booking.seats - bookings.seats_kept(number, booking),
            lacking=bookings.lacking(number),
            by=booking.by if _is_own(booking, decider) else None,
            team=booking.team if _is_own(booking, decider) else None,
            group_exists=exists[booking.group],
            awaits_group=booking.awaits_group and not exists[booking.group],
        )
        for number, booking in sorted(bookings.all.items(), key=lambda b: b[1].starts_at)
    ]


def _is_own(booking: Booking, decider: Decider) -> bool:
    return decider.teams is None or booking.team in decider.teams


class BookingsHandler(JsonHandler):
    @operation("/bookings", "listBookings", "Every team's bookings, by their start", DECIDERS)
    async def get(self) -> answers.Bookings:
        decider = await require_decider(self)
        return answers.Bookings(booking_models(await parts_of(self), decider))

    @operation(
        "/bookings",
        "createBooking",
        "Book seats",
        DECIDERS,
        status=201,
        body=NewBooking,
        errors={
            409: "The seats do not fit, or the group could not start them.",
            429: "There are too many bookings.",
        },
        notes="A time without an offset is in the catalog's zone. A lead of several names `team`. "
        "The same booking from the same caller within five minutes gives the first one again.",
    )
    async def post(self) -> answers.Booking:
        decider = await require_decider(self)
        number = await book(self, decider, parse(NewBooking, self.body()))
        models = booking_models(await parts_of(self), decider)
        return next(model for model in models if model.id == number)


class CancelHandler(JsonHandler):
    @operation(
        "/bookings/{id}/cancel",
        "cancelBooking",
        "Cancel a booking",
        DECIDERS,
        status=204,
        notes="Answers the same once it is cancelled.",
    )
    async def post(self, number: str) -> None:
        await cancel(self, await require_decider(self), number)
