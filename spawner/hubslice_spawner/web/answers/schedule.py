"""Places in line, and bookings."""

from typing import Literal

from msgspec import Struct

from .common import Time

PlaceStatus = Literal["waiting", "held", "starting", "barred"]


class Place(Struct):
    kind: str
    template: str
    display_name: str
    server: str
    team: str | None
    auto_start: bool
    joined: Time
    status: PlaceStatus
    held_until: Time | None
    reason: str
    position: int | None


class OwnPlace(Struct):
    place: Place | None


class Waiter(Place):
    user: str


class Waitlist(Struct):
    waitlist: list[Waiter]


class Booking(Struct):
    """`by` and `team` are null for the lead of another team."""

    id: int
    template: str
    seats: int
    group: str
    start: Time
    end: Time
    opens: Time
    lapses: Time
    taken: int
    lapsed: int
    lacking: int
    by: str | None
    team: str | None
    group_exists: bool
    awaits_group: bool


class Bookings(Struct):
    bookings: list[Booking]
