"""Sizes pools and drafts catalogs. Needs neither a cluster nor a hub."""
