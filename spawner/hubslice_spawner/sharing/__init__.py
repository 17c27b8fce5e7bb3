"""What keeps scarce GPUs busy: the line, bookings, opening hours and measured use."""
