"""The audit log. A step is written in the transaction that takes it."""

from typing import NamedTuple

import sqlalchemy as sa

from .tables import audit

HUBSLICE = ""
"""The actor of a step that no person took."""


class Step(NamedTuple):
    at: int
    actor: str
    action: str
    subject: str
    """The user, group or team concerned."""
    detail: str = ""
    request_id: int | None = None
    grant_id: int | None = None
    team: str | None = None
    """That pays for the server concerned."""

    def write(self, db: sa.Connection) -> None:
        db.execute(audit.insert().values(self._asdict()))
