"""What each server's owner was last told, and every refusal and forced stop."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from .database import Database
from .tables import audit, interventions, notices


class Notice(NamedTuple):
    account: str
    server: str
    at: int
    kind: str
    """`warning`, `stopped` or `info`."""
    message: str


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


class Journal:
    """A server has one notice at most. They are mirrored in memory, since hub pages show them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._notices: dict[str, dict[str, Notice]] = {}

    async def load(self) -> None:
        for row in await self._database.transact(lambda db: db.execute(notices.select()).all()):
            self._notices.setdefault(row.account, {})[row.server] = Notice(*row)

    def notices_of(self, account: str) -> dict[str, Notice]:
        """By server name."""
        return self._notices.get(account, {})

    async def set_notice(self, account: str, server: str, notice: Notice | None) -> None:
        if self.notices_of(account).get(server) == notice:
            return
        own = self._notices.setdefault(account, {})
        if notice:
            own[server] = notice
        else:
            del own[server]

        def write(db: sa.Connection) -> None:
            db.execute(notices.delete().filter_by(account=account, server=server))
            if notice:
                db.execute(notices.insert().values(notice._asdict()))

        await self._database.transact(write)

    async def record(self, intervention: Intervention) -> None:
        insert = interventions.insert().values(intervention._asdict())
        await self._database.transact(lambda db: db.execute(insert))

    async def interventions(self, limit: int, before: int | None = None) -> list[dict[str, Any]]:
        return await self._newest(interventions, limit, before)

    async def audit(self, limit: int, before: int | None = None) -> list[dict[str, Any]]:
        return await self._newest(audit, limit, before)

    async def _newest(
        self, table: sa.Table, limit: int, before: int | None
    ) -> list[dict[str, Any]]:
        query = table.select().order_by(table.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(table.c.id < before)
        return await self._database.transact(lambda db: [r._asdict() for r in db.execute(query)])
