"""The hub's users and groups."""

from typing import Any, Protocol

import sqlalchemy as sa
from jupyterhub import orm

from ..policy.people import Person
from ..store.workloads import Run


class People(Protocol):
    def normalize(self, name: str) -> str: ...

    def named(self, name: str) -> Person | None: ...

    def with_account(self, account: str) -> Person | None: ...

    def admins(self) -> list[str]: ...

    def running_servers(self) -> set[tuple[str, str]]: ...

    def has_group(self, group: str) -> bool: ...

    def accounts_in(self, group: str) -> set[str] | None:
        """None if the hub has no such group."""


class HubPeople:
    def __init__(self, hub: Any) -> None:
        self._hub = hub

    def normalize(self, name: str) -> str:
        return str(self._hub.authenticator.normalize_username(name))

    def named(self, name: str) -> Person | None:
        user = self._hub.users.get(name)
        return person_of(user) if user else None

    def with_account(self, account: str) -> Person | None:
        user = user_with_account(self._hub, account)
        return person_of(user) if user else None

    def admins(self) -> list[str]:
        return [user.name for user in orm.Role.find(self._hub.db, "admin").users]

    def running_servers(self) -> set[tuple[str, str]]:
        """The owner's name and the server's, in one query."""
        names = sa.select(orm.User.name, orm.Spawner.name).join(orm.Spawner.user)
        rows = self._hub.db.connection().execute(names.where(orm.Spawner.server_id.is_not(None)))
        return set(map(tuple, rows.all()))

    def has_group(self, group: str) -> bool:
        return self._hub.db.scalar(sa.select(orm.Group.id).where(_is_named(group))) is not None

    def accounts_in(self, group: str) -> set[str] | None:
        members = sa.select(orm.User.id, orm.User.created).select_from(orm.Group)
        rows = self._hub.db.execute(
            members.outerjoin(orm.Group.users).where(_is_named(group))
        ).all()
        return {_account(row) for row in rows if row.id} if rows else None


def _is_named(group: str) -> Any:
    return sa.func.lower(orm.Group.name) == sa.func.lower(group)


def person_of(user: Any) -> Person:
    """From the hub's `User`, or its database row."""
    return Person(user.name, _account(user), tuple(group.name for group in user.groups))


def owner_of(people: People, run: Run) -> Person:
    """A deleted user goes by the name that the run began with."""
    return people.with_account(run.stamp.account) or Person(run.user_name, run.stamp.account)


def user_with_account(hub: Any, account: str) -> Any:
    """By id, since to look one up by name takes four queries."""
    user = hub.users.get(id_in(account)) if account else None
    return user if user and _account(user) == account else None


def has_account(db: Any, account: str) -> bool:
    user = db.get(orm.User, id_in(account))
    return user is not None and _account(user) == account


def id_in(account: str) -> int:
    return int(account.partition(":")[0])


def _account(user: Any) -> str:
    return f"{user.id}:{f'{user.created:%Y%m%d%H%M%S%f}' if user.created else ''}"
