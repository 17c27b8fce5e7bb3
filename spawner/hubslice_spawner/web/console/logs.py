"""The audit log, and the log of refusals and forced stops."""

from typing import Any

from ..forms import Name, Page
from ..models import iso
from .viewer import Viewer


class LogQuery(Page):
    user: Name = ""


async def read_log(viewer: Viewer, log: str, query: LogQuery) -> dict[str, Any]:
    """Newest first. `before` leads on to the older rows, if there are any."""
    gate = viewer.gate
    read = gate.journal.audit if log == "audit" else gate.journal.interventions
    # A service, a team or a group is in the log too, and their names are not normalised.
    names = [query.user, gate.people.normalize(query.user)] if query.user else None
    rows = await read(query.limit + 1, query.before, names, viewer.teams)
    page = [row | {"at": iso(row["at"], gate.catalog)} for row in rows[: query.limit]]
    return {log: page, "before": page[-1]["id"] if len(rows) > query.limit else None}
