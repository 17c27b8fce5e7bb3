"""The catalog's editor."""

ROUTES: list[tuple[str, type]] = []
