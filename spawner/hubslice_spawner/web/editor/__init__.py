"""The catalog's editor."""
