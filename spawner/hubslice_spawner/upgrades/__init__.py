"""Upgrades: taking and deciding requests, and applying them in place or by a restart."""
