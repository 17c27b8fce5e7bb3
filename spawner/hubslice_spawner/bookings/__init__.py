"""Seats that are booked for a group."""
