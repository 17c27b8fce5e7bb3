"""The hub's users, as limits see them."""

from typing import Any, NamedTuple, Protocol

import sqlalchemy as sa
from jupyterhub import orm


class Person(NamedTuple):
    name: str
    account: str
    """Outlasts a rename, and differs for a new user who gets a deleted one's name and id."""
    groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, user: Any) -> "Person":
        """From the hub's `User`, or its database row."""
        return cls(user.name, _account(user), tuple(group.name for group in user.groups))

    @property
    def id(self) -> int:
        """The hub keeps its users by this. To look one up by name takes four queries."""
        return int(self.account.partition(":")[0])

    def is_in(self, *groups: str) -> bool:
        return any(own.casefold() == group.casefold() for own in self.groups for group in groups)


NOBODY = Person("", "")
"""Stands in where only a team's limits are wanted."""


class People(Protocol):
    def normalize(self, name: str) -> str: ...

    def named(self, name: str) -> Person | None: ...

    def admins(self) -> list[str]: ...

    def runs(self, person: Person, server: str, pod_key: str | None) -> bool: ...

    def running(self) -> set[tuple[str, str]]: ...

    def accounts_in(self, group: str) -> set[str] | None: ...

    def with_account(self, account: str) -> Person | None: ...


class HubPeople:
    def __init__(self, hub: Any) -> None:
        self._hub = hub

    def normalize(self, name: str) -> str:
        return str(self._hub.authenticator.normalize_username(name))

    def named(self, name: str) -> Person | None:
        user = self._hub.users.get(name)
        return Person.of(user) if user else None

    def runs(self, person: Person, server: str, pod_key: str | None) -> bool:
        """Whether the hub takes that server to be running, and in that pod if one is named."""
        user = self._hub.users.get(person.name)
        row = user.orm_spawners.get(server) if user else None
        if row is None or row.server_id is None:
            return False
        if pod_key is None:
            return True
        # A start stamps its own pod, so one that it merely finds under its name may be anyone's.
        spawner = user.spawners[server]
        return bool(spawner.pod_key == pod_key and spawner.pending != "spawn")

    def running(self) -> set[tuple[str, str]]:
        """The owner and name of each server that the hub takes to be running, in one query."""
        names = sa.select(orm.User.name, orm.Spawner.name).join(orm.Spawner.user)
        rows = self._hub.db.connection().execute(names.where(orm.Spawner.server_id.is_not(None)))
        return set(map(tuple, rows.all()))

    def accounts_in(self, group: str) -> set[str] | None:
        """None if the hub has no such group."""
        members = sa.select(orm.User.id, orm.User.created).select_from(orm.Group)
        named = sa.func.lower(orm.Group.name) == sa.func.lower(group)
        rows = self._hub.db.execute(members.outerjoin(orm.Group.users).where(named)).all()
        return {_account(row) for row in rows if row.id} if rows else None

    def admins(self) -> list[str]:
        return [user.name for user in orm.Role.find(self._hub.db, "admin").users]

    def with_account(self, account: str) -> Person | None:
        number = account.partition(":")[0]
        user = self._hub.users.get(int(number)) if number else None
        return person if user and (person := Person.of(user)).account == account else None


def _account(user: Any) -> str:
    return f"{user.id}:{f'{user.created:%Y%m%d%H%M%S%f}' if user.created else ''}"
