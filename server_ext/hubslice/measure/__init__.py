"""Measuring what this server uses."""
