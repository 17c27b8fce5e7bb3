"""Reports, as pages, JSON and CSV."""

ROUTES: list[tuple[str, type]] = []
