"""The line, bookings and the week's schedule."""

ROUTES: list[tuple[str, type]] = []
