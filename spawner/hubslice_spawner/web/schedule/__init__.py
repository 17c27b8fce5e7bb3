"""The line, bookings and the week's schedule."""

from ..paths import API, ID, USER
from . import bookings, page
from . import waitlist as line

ROUTES: list[tuple[str, type]] = [
    (f"{USER}/waitlist", line.PlaceHandler),
    (f"{USER}/waitlist/leave", line.LeaveHandler),
    (f"{USER}/waitlist/start", line.StartHandler),
    (f"{API}/waitlist", line.WholeLineHandler),
    (f"{API}/bookings", bookings.BookingsHandler),
    (f"{API}/bookings/{ID}/cancel", bookings.CancelHandler),
    ("/hubslice/line", line.LinePage),
    ("/hubslice/schedule", page.SchedulePage),
    (f"/hubslice/bookings/{ID}/cancel", page.CancelForm),
]
