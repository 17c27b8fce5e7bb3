"""The versions of the catalog that have been in force. The newest is the last good one."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from .audit import Step
from .database import Database
from .tables import metadata

VERSIONS_KEPT = 200

catalogs = sa.Table(
    "hubslice_catalogs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("origin", sa.UnicodeText, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("actor", sa.Unicode(255), nullable=False),
    sa.Column("summary", sa.UnicodeText, nullable=False),
    sa.Column("text", sa.UnicodeText, nullable=False),
)


class Version(NamedTuple):
    at: int
    actor: str
    summary: str
    text: str


class History:
    """Of one file, so that a hub which is pointed at another never falls back on this one."""

    def __init__(self, database: Database, origin: str) -> None:
        self._database, self._origin = database, origin

    async def add(self, version: Version) -> None:
        def write(db: sa.Connection) -> None:
            db.execute(catalogs.insert().values(version._asdict() | {"origin": self._origin}))
            too_old = db.scalars(self._newest_first("id").offset(VERSIONS_KEPT)).all()
            db.execute(catalogs.delete().where(catalogs.c.id.in_(too_old)))
            Step(version.at, version.actor, "catalog_changed", "catalog", version.summary).write(db)

        await self._database.transact(write)

    async def versions(self) -> list[dict[str, Any]]:
        """Newest first, without their texts."""
        query = self._newest_first("id", "at", "actor", "summary")
        return await self._database.transact(lambda db: [r._asdict() for r in db.execute(query)])

    async def text_of(self, number: int | None = None) -> str | None:
        """By default, of the newest."""
        query = self._newest_first("text").limit(1)
        if number is not None:
            query = query.where(catalogs.c.id == number)
        text: str | None = await self._database.transact(lambda db: db.scalar(query))
        return text

    def _newest_first(self, *columns: str) -> sa.Select[Any]:
        own = catalogs.c.origin == self._origin
        return sa.select(*catalogs.c[columns]).where(own).order_by(catalogs.c.id.desc())
