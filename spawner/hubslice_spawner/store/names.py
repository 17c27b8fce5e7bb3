"""Keeps the `Names`, and reads the logs in today's names."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from ..policy.names import Names, Section
from . import tables
from .database import Database
from .encoding import decode, encode

LOGS = (tables.ledger, tables.interventions, tables.audit, tables.tallies)
_SECTIONS: dict[str, Section] = {"team": "teams", "template": "templates", "pool": "pools"}


class StoredNames:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.use(Names())

    async def load(self) -> None:
        self.use(await self._database.transact(read_names))

    def use(self, names: Names) -> None:
        self.current, self.retired = names, names.retired()

    @property
    def version(self) -> int:
        return len(self.current.renamings)

    def column(self, table: sa.Table, name: str) -> sa.ColumnElement[Any]:
        """Of a log. A team, template or pool reads as it is called now."""
        row = table.c
        readings = self._readings(table, name)
        cases = [((row[name] == old) & (row.id <= last), new) for old, last, new in readings]
        return sa.case(*cases, else_=row[name]) if cases else row[name]

    def paid_by(self, table: sa.Table, teams: Collection[str]) -> sa.ColumnElement[bool]:
        """Names the column itself too, so that its index serves."""
        former = {old for old, _, new in self._readings(table, "team") if new in teams}
        by_name = table.c.team.in_(sorted(former.union(teams)))
        return by_name & self.column(table, "team").in_(sorted(teams)) if self.version else by_name

    def _readings(self, table: sa.Table, column: str) -> list[tuple[str, int, str]]:
        section = _SECTIONS.get(column)
        return list(self.current.in_rows(section, table.name)) if section else []


def read_names(db: sa.Connection) -> Names:
    state = db.scalar(sa.select(tables.names.c.state))
    return decode(state, Names) if state else Names()


def write_names(db: sa.Connection, names: Names) -> None:
    db.execute(tables.names.delete())
    db.execute(tables.names.insert().values(id=1, state=encode(names)))


def last_ids(db: sa.Connection) -> dict[str, int]:
    return {log.name: db.scalar(sa.select(sa.func.max(log.c.id))) or 0 for log in LOGS}
