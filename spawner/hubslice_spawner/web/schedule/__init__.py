"""The line, bookings and the week's schedule."""
