"""The log of refusals and forced stops, and the audit log."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..policy.grants import Wish
from ..policy.stamp import team_scope
from ..policy.words import describe_wish
from .database import Database
from .encoding import decode
from .names import StoredNames
from .tables import audit, grants, interventions, requests

Names = Sequence[str] | None
_VERDICTS = ("approved", "denied", "withdrawn")


class Intervention(NamedTuple):
    at: int
    kind: str
    """`refusal` or `stop`."""
    enforced: bool
    account: str
    user_name: str
    team: str | None
    template: str
    cause: str
    reason: str
    workload_kind: str = "notebook"


class Journal:
    def __init__(self, database: Database, names: StoredNames) -> None:
        self._database, self._names = database, names

    async def record(self, intervention: Intervention) -> None:
        insert = interventions.insert().values(intervention._asdict())
        await self._database.transact(lambda db: db.execute(insert))

    async def interventions(
        self, limit: int, before: int | None = None, names: Names = None, teams: Names = None
    ) -> list[dict[str, Any]]:
        """Newest first. `names` keeps those of these people, and `teams` those they paid for."""
        row = interventions.c
        wanted: list[Any] = [] if names is None else [row.user_name.in_(names)]
        wanted += [] if teams is None else [self._names.paid_by(interventions, teams)]
        return await self._newest(interventions, limit, before, wanted)

    async def audit(
        self, limit: int, before: int | None = None, names: Names = None, teams: Names = None
    ) -> list[dict[str, Any]]:
        """Newest first. `names` keeps the steps that these people took, or that concern them."""
        wanted: list[Any] = (
            [] if names is None else [audit.c.subject.in_(names) | audit.c.actor.in_(names)]
        )
        wanted += [] if teams is None else [_concerns(teams, self._names)]
        rows = await self._newest(audit, limit, before, wanted)
        return await self._database.transact(lambda db: _saying_what(db, rows))

    async def _newest(
        self, table: sa.Table, limit: int, before: int | None, wanted: list[Any]
    ) -> list[dict[str, Any]]:
        columns = (self._names.column(table, name).label(name) for name in table.c.keys())  # noqa: SIM118
        query = sa.select(*columns).where(*wanted).order_by(table.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(table.c.id < before)
        return await self._database.transact(lambda db: [r._asdict() for r in db.execute(query)])


def _saying_what(db: sa.Connection, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Most steps on a grant or a request only name it. Its terms are added as the log is read."""
    rows = [dict(row) for row in rows]
    terse = [row for row in rows if not row["detail"] or row["action"] in _VERDICTS]
    for column, table in (("grant_id", grants), ("request_id", requests)):
        named = table.c.id.in_({row[column] for row in terse} - {None})
        wishes = {it.id: it.wish for it in db.execute(table.select().where(named))}
        for row in (row for row in terse if row[column] in wishes):
            what = describe_wish(decode(wishes[row[column]], Wish))
            row["detail"] = f"{what}: {row['detail']}" if row["detail"] else what
        terse = [row for row in terse if row[column] not in wishes]
    return rows


def _concerns(teams: Sequence[str], names: StoredNames) -> sa.ColumnElement[bool]:
    """By who paid, never by membership: a person's steps for another team are not this one's."""
    step, paid = audit.c, requests.c.team.in_(teams)
    of_grants = sa.union(
        sa.select(requests.c.grant_id).where(paid),
        sa.select(grants.c.id).where(grants.c.holder.in_([team_scope(team) for team in teams])),
    )
    return sa.or_(
        names.paid_by(audit, teams),
        step.request_id.in_(sa.select(requests.c.id).where(paid)),
        step.grant_id.in_(of_grants) & step.team.is_(None),
    )
