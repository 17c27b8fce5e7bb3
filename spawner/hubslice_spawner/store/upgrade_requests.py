"""Upgrade requests. A verdict and its grant are written in one transaction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from ..policy.errors import Refused
from ..policy.grants import HOUR, Grant, Wish
from ..policy.words import describe_wish
from .audit import Step
from .database import Database
from .encoding import decode, encode
from .grants import Grants, new_id
from .tables import audit, grants, requests

MAX_PENDING = 5
MAX_PER_DAY = 50
_HISTORY = 20
_DISMISSED = "dismissed"


class UpgradeRequest(NamedTuple):
    account: str
    user_name: str
    team: str | None
    server: str
    run: str
    """That ran under the server's name at the time, if any."""
    wish: Wish
    """As approved, once it is."""
    reason: str
    peak: dict[str, float]
    created_at: int
    id: int = 0
    status: str = "pending"
    decided_at: int | None = None
    decided_by: str | None = None
    rule: str | None = None
    message: str = ""
    grant_id: int | None = None
    grant_ending: str | None = None
    grant_ended_at: int | None = None
    dismissed: bool = False
    """Its owner has put it out of sight. Any grant holds as before."""

    @property
    def as_sent(self) -> Wish:
        return self.wish.asked or self.wish.terms


class Verdict(NamedTuple):
    status: str
    by: str
    message: str = ""
    grant: Grant | None = None
    rule: str | None = None
    choices: tuple[tuple[str, str], ...] = ()
    """Those of the request that still apply. A grant covers its template with any."""


class UpgradeRequestTable:
    """Those that wait are mirrored in memory."""

    def __init__(self, database: Database, given: Grants, clock: Callable[[], int]) -> None:
        self._database, self._grants, self._clock = database, given, clock
        self.pending: dict[int, UpgradeRequest] = {}

    async def load(self) -> None:
        waiting = requests.c.status == "pending"
        self.pending = {
            r.id: r for r in await self._database.transact(lambda db: _find(db, waiting))
        }

    async def file(self, request: UpgradeRequest, verdict: Verdict | None) -> UpgradeRequest:
        """`verdict` is for a request that needs no person to decide it."""

        def work(db: sa.Connection) -> tuple[UpgradeRequest, Grant | None]:
            own = requests.c.account == request.account
            recent = requests.c.created_at > request.created_at - 24 * HOUR
            if (
                db.execute(sa.select(sa.func.count()).where(own, recent)).scalar_one()
                >= MAX_PER_DAY
            ):
                raise Refused(429, f"You have sent {MAX_PER_DAY} requests within a day.")
            waiting = _find(db, own, requests.c.status == "pending")
            if not verdict and len(waiting) >= MAX_PENDING:
                raise Refused(429, f"You have {MAX_PENDING} requests waiting for an answer.")
            values = request._asdict() | {
                "wish": encode(request.wish),
                "peak": encode(request.peak),
            }
            del values["id"], values["grant_ending"], values["grant_ended_at"], values["dismissed"]
            filed = request._replace(id=new_id(db, requests.insert().values(values)))
            asked = describe_wish(request.wish)
            Step(
                filed.created_at, filed.user_name, "requested", filed.user_name, asked, filed.id
            ).write(db)
            return self._settle(db, filed, verdict) if verdict else (filed, None)

        return self._mirror(*await self._database.transact(work))

    async def decide(self, request_id: int, verdict: Verdict) -> UpgradeRequest:
        def work(db: sa.Connection) -> tuple[UpgradeRequest, Grant | None]:
            (request,) = _find(db, requests.c.id == request_id)
            if request.status != "pending":
                raise Refused(409, f"This request was {request.status} already.")
            return self._settle(db, request, verdict)

        return self._mirror(*await self._database.transact(work))

    async def dismiss(self, request_id: int, by: str) -> UpgradeRequest:
        def work(db: sa.Connection) -> UpgradeRequest:
            (request,) = _find(db, requests.c.id == request_id)
            if request.status == "pending":
                raise Refused(409, "This request is still waiting. You can withdraw it.")
            if not request.dismissed:
                what = describe_wish(request.wish)
                Step(self._clock(), by, _DISMISSED, request.user_name, what, request.id).write(db)
            return request._replace(dismissed=True)

        return await self._database.transact(work)

    async def get(self, request_id: int) -> UpgradeRequest | None:
        found = await self._database.transact(lambda db: _find(db, requests.c.id == request_id))
        return next(iter(found), None)

    async def of(self, account: str) -> list[UpgradeRequest]:
        """The latest, and all that wait."""
        own = requests.c.account == account
        latest = await self._database.transact(lambda db: _find(db, own, limit=_HISTORY))
        oldest = latest[-1].id if latest else 0
        return latest + [r for r in self.pending.values() if r.account == account and r.id < oldest]

    async def recently_decided(self, teams: list[str] | None) -> list[UpgradeRequest]:
        """Of these teams, or of all."""
        decided = [requests.c.status != "pending"]
        decided += [] if teams is None else [requests.c.team.in_(teams)]
        return await self._database.transact(
            lambda db: _find(db, *decided, newest=requests.c.decided_at, limit=_HISTORY)
        )

    async def hours_by_rule(self, accounts: list[str], rule: str, since: int) -> float:
        row = requests.c
        by_rule = (row.account.in_(accounts), row.rule == rule, row.decided_at >= since)
        return sum(
            r.wish.hours for r in await self._database.transact(lambda db: _find(db, *by_rule))
        )

    def _settle(
        self, db: sa.Connection, request: UpgradeRequest, verdict: Verdict
    ) -> tuple[UpgradeRequest, Grant | None]:
        now, (status, by, message, grant, rule, choices) = self._clock(), verdict
        detail = f"by the rule {rule}" if rule else message
        Step(now, by, status, request.user_name, detail, request.id).write(db)
        grant = grant and self._grants.insert(db, grant, request.user_name, by, request.id)
        wish = replace(grant.wish, choices=choices) if grant else request.wish
        if wish.terms != request.as_sent:
            wish = replace(wish, asked=request.as_sent)
        fields: dict[str, Any] = {"status": status, "decided_at": now, "decided_by": by or None}
        fields |= {"rule": rule, "message": message, "grant_id": grant.id if grant else None}
        db.execute(requests.update().filter_by(id=request.id).values(**fields, wish=encode(wish)))
        return request._replace(**fields, wish=wish), grant

    def _mirror(self, request: UpgradeRequest, grant: Grant | None) -> UpgradeRequest:
        if grant:
            self._grants.remember(grant, request.user_name)
        self.pending.pop(request.id, None)
        if request.status == "pending":
            self.pending[request.id] = request
        return request


def _find(
    db: sa.Connection,
    *conditions: sa.ColumnElement[bool],
    newest: sa.ColumnElement[Any] = requests.c.id,
    limit: int | None = None,
) -> list[UpgradeRequest]:
    ending = (grants.c.ending.label("grant_ending"), grants.c.ended_at.label("grant_ended_at"))
    dismissed = sa.exists().where(audit.c.request_id == requests.c.id, audit.c.action == _DISMISSED)
    query = sa.select(requests, *ending, dismissed.label("dismissed")).outerjoin(grants)
    query = query.where(*conditions).order_by(newest.desc(), requests.c.id.desc()).limit(limit)
    found = []
    for row in db.execute(query):
        fields: dict[str, Any] = {"wish": decode(row.wish, Wish), "peak": decode(row.peak, dict)}
        found.append(UpgradeRequest(**row._asdict() | fields))
    return found
