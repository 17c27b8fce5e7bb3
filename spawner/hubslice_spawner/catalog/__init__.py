"""Follows the catalog's file while the hub runs, and saves edits to it."""
