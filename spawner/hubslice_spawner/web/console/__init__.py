"""The console: pools, servers, people and the audit log."""

ROUTES: list[tuple[str, type]] = []
