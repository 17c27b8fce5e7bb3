"""A booking against the catalog: when its seats open, and what it is called."""

from hubslice_config import Catalog

from ..policy.grants import HOUR
from ..policy.hours import hours_of, open_spans
from ..store.bookings import Booking

NOTICE_SECONDS = 24 * HOUR
"""A booking ends a server that runs already only with this much notice."""


def opening_of(catalog: Catalog, template: str, start: int, end: int) -> int | None:
    """When the seats would open. None unless the template is open from the start to the end."""
    warm = round(catalog.bookings.warm_minutes * 60)
    spans = open_spans(hours_of(catalog, template=template), start - warm, end)
    covers = spans and spans[-1].start <= start and spans[-1].end == end
    return spans[-1].start if covers else None


def describe(booking: Booking, catalog: Catalog) -> str:
    start = catalog.local_time(booking.starts_at)
    seats = f"{booking.seats} \u00d7 {booking.template}"
    return f"{seats} for {booking.group} on {start:%-d %b at %H:%M}"
