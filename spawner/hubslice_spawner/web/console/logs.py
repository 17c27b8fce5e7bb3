"""The audit log, and the log of refusals and forced stops."""

from collections.abc import Awaitable, Callable
from typing import Any

from ..answers.logs import Audit, AuditStep, Intervention, Interventions
from ..forms import Name, Page
from ..models import iso
from .viewer import Viewer

_Rows = list[dict[str, Any]]


class LogQuery(Page):
    user: Name = ""


async def read_audit(viewer: Viewer, query: LogQuery) -> Audit:
    rows, before = await _page(viewer.parts.journal.audit, viewer, query)
    return Audit([AuditStep(**row) for row in rows], before)


async def read_interventions(viewer: Viewer, query: LogQuery) -> Interventions:
    rows, before = await _page(viewer.parts.journal.interventions, viewer, query)
    return Interventions([Intervention(**row) for row in rows], before)


async def _page(
    read: Callable[..., Awaitable[_Rows]], viewer: Viewer, query: LogQuery
) -> tuple[_Rows, int | None]:
    """Newest first, with the id that leads on to the older rows, if there are any."""
    parts = viewer.parts
    # A service, a team or a group is in the log too, and their names are not normalised.
    names = [query.user, parts.people.normalize(query.user)] if query.user else None
    rows = await read(query.limit + 1, query.before, names, viewer.teams)
    page = rows[: query.limit]
    for row in page:
        row["at"] = iso(row["at"], parts.catalog)
    return page, page[-1]["id"] if len(rows) > query.limit else None
