"""Quotas, reservations and promised places, around the decision function."""
