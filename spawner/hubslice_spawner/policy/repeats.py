"""Tells an order that was sent twice from a second one that is meant."""

REPEAT_SECONDS = 300
"""The same order from the same person, within this time, is the first one again."""
