"""The hub's users and groups in bulk, as plain rows: its own objects are slow to load."""

import asyncio
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import sqlalchemy as sa
from jupyterhub import orm

from ..policy.people import Person
from .people import person_of

_BATCH = 1000
_USERS, _GROUPS, _MEMBERS = orm.User.__table__, orm.Group.__table__, orm.user_group_map


class Roster:
    def __init__(self, db: Any) -> None:
        self._db = db

    @classmethod
    def of(cls, handler: Any) -> "Roster":
        return cls(handler.db)

    async def users(self) -> dict[int, str]:
        """Names, by id."""
        return await self._names(_USERS)

    async def groups(self) -> dict[int, str]:
        return await self._names(_GROUPS)

    async def members(self, groups: Iterable[str]) -> dict[int, str]:
        """Of any of these groups, whatever the case of their names."""
        wanted = {group.casefold() for group in groups}
        ids = [key for key, name in (await self.groups()).items() if name.casefold() in wanted]
        member = _MEMBERS.c.user_id == _USERS.c.id, _MEMBERS.c.group_id.in_(ids)
        return await self._names(_USERS, sa.exists().where(*member))

    def people(self, ids: Sequence[int]) -> list[Person]:
        """In this order, less any who have been deleted."""
        rows = sa.select(_USERS.c.id, _USERS.c.name, _USERS.c.created).where(_USERS.c.id.in_(ids))
        users = {row.id: SimpleNamespace(**row._asdict(), groups=[]) for row in self._all(rows)}
        groups = sa.select(_MEMBERS.c.user_id, _GROUPS.c.name).join(_GROUPS)
        for group in self._all(groups.where(_MEMBERS.c.user_id.in_(users))):
            users[group.user_id].groups.append(group)
        return [person_of(users[key]) for key in ids if key in users]

    async def _names(self, table: sa.Table, *conditions: Any) -> dict[int, str]:
        """In batches, since the hub's one session belongs to its event loop."""
        query = sa.select(table.c.id, table.c.name).where(*conditions).order_by(table.c.id)
        batch = self._all(query.limit(_BATCH))
        names = dict(batch)
        while len(batch) == _BATCH:
            await asyncio.sleep(0)
            batch = self._all(query.where(table.c.id > batch[-1].id).limit(_BATCH))
            names.update(batch)
        return names

    def _all(self, query: sa.Executable) -> Any:
        return self._db.execute(query).all()
