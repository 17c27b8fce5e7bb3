"""Upgrade requests and the grants that come of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ..policy.quota import Grant
from .database import Database
from .tables import grants, requests

MAX_PENDING = 5
_HISTORY = 20


class TooManyRequests(Exception):
    pass


class NoSuchRequest(Exception):
    pass


class AlreadyDecided(Exception):
    pass


@dataclass(frozen=True)
class Request:
    id: int
    account: str
    user_name: str
    template: str
    hours: float
    reason: str
    status: str
    created_at: int
    decided_at: int | None
    decided_by: str | None
    message: str
    grant: Grant | None

    def status_at(self, now: int) -> str:
        return "expired" if self.grant and now >= self.grant.expires_at else self.status


class Upgrades:
    """Grants in force are mirrored in memory, so that a decision awaits nothing."""

    def __init__(self, database: Database, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._database = database
        self._grants: dict[str, dict[int, Grant]] = {}

    async def load(self) -> None:
        now = self._clock()
        for row in await self._database.transact(lambda db: db.execute(grants.select()).all()):
            if now < (grant := _grant(row)).expires_at:
                self._remember(row.account, grant)

    def grants_of(self, account: str) -> dict[int, Grant]:
        """By id. One that has expired may be missing."""
        return self._grants.get(account, {})

    async def ask(
        self, account: str, user_name: str, template: str, hours: float, reason: str
    ) -> Request:
        """Asking again for a template returns the request that is already waiting."""

        def work(db: sa.Connection) -> Request:
            pending = _find(db, requests.c.account == account, requests.c.status == "pending")
            if same := next((request for request in pending if request.template == template), None):
                return same
            if len(pending) >= MAX_PENDING:
                raise TooManyRequests(f"You have {MAX_PENDING} requests waiting for an answer.")
            insert = requests.insert().values(
                account=account,
                user_name=user_name,
                template=template,
                hours=hours,
                reason=reason,
                status="pending",
                created_at=self._clock(),
                message="",
            )
            return _find(db, requests.c.id == _new_id(db, insert))[0]

        return await self._database.transact(work)

    async def decide(
        self, request_id: int, approve: bool, by: str, message: str, hours: float | None = None
    ) -> Request:
        def work(db: sa.Connection) -> Request:
            found = _find(db, requests.c.id == request_id)
            if not found:
                raise NoSuchRequest(f"There is no request {request_id}.")
            request, now = found[0], self._clock()
            if request.status != "pending":
                raise AlreadyDecided(f"{request.decided_by} has {request.status} it already.")
            status = "approved" if approve else "denied"
            db.execute(
                requests.update()
                .where(requests.c.id == request_id)
                .values(status=status, decided_at=now, decided_by=by, message=message)
            )
            if approve:
                db.execute(
                    grants.insert().values(
                        request_id=request_id,
                        account=request.account,
                        template=request.template,
                        hours=hours or request.hours,
                        granted_at=now,
                    )
                )
            return _find(db, requests.c.id == request_id)[0]

        request = await self._database.transact(work)
        if request.grant:
            self._remember(request.account, request.grant)
        return request

    async def use(self, account: str, grant: Grant) -> None:
        """Start the grant's hours, if this is its first server."""
        if grant.first_used_at is None:
            now = self._clock()
            update = grants.update().where(grants.c.id == grant.id).values(first_used_at=now)
            await self._database.transact(lambda db: db.execute(update))
            self._remember(account, grant.used_from(now))

    async def pending(self) -> list[Request]:
        return await self._database.transact(lambda db: _find(db, requests.c.status == "pending"))

    async def recently_decided(self) -> list[Request]:
        decided = requests.c.status != "pending"
        return await self._database.transact(
            lambda db: _find(db, decided, newest=requests.c.decided_at, limit=_HISTORY)
        )

    async def of(self, account: str) -> list[Request]:
        own = requests.c.account == account
        return await self._database.transact(lambda db: _find(db, own, limit=_HISTORY))

    def _remember(self, account: str, grant: Grant) -> None:
        self._grants.setdefault(account, {})[grant.id] = grant


def _new_id(db: sa.Connection, insert: sa.Insert) -> int:
    key = db.execute(insert).inserted_primary_key
    assert key is not None
    return int(key[0])


def _grant(row: sa.Row[Any]) -> Grant:
    return Grant(row.id, row.template, row.hours, row.granted_at, row.first_used_at)


def _find(
    db: sa.Connection,
    *conditions: sa.ColumnElement[bool],
    newest: sa.ColumnElement[Any] = requests.c.id,
    limit: int | None = None,
) -> list[Request]:
    rows = db.execute(
        requests.select().where(*conditions).order_by(newest.desc()).limit(limit)
    ).all()
    approved = grants.c.request_id.in_([row.id for row in rows if row.status == "approved"])
    granted = {row.request_id: _grant(row) for row in db.execute(grants.select().where(approved))}
    return [Request(**row._asdict(), grant=granted.get(row.id)) for row in rows]
