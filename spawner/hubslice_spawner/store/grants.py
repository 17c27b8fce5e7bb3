"""Grants. Those that may still be in force are mirrored in memory, so a decision awaits nothing."""

from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from ..policy.grants import HOUR, Grant, Wish
from ..policy.names import Renaming
from ..policy.stops import REVOKED
from ..policy.words import describe_wish
from .audit import HUBSLICE, Step
from .database import Database
from .encoding import decode, encode
from .tables import audit, grant_uses, grants


class Grants:
    def __init__(self, database: Database, clock: Callable[[], int]) -> None:
        self._database, self._clock = database, clock
        self.subjects: dict[int, str] = {}
        """By id, the name of whom each was given to."""
        self.revoked: set[int] = set()
        self._by_id: dict[int, Grant] = {}
        self._by_holder: dict[str, dict[int, Grant]] = {}
        self._first_uses: dict[int, dict[str, int]] = {}
        # Grants of more budget stay at hand after their end: a term can reach back to any of them.
        self._expired: set[int] = set()

    async def load(self) -> None:
        def read(db: sa.Connection) -> tuple[Any, Any, Any]:
            current = grants.c.ended_at.is_(None)
            uses = db.execute(grant_uses.select().join(grants).where(current)).all()
            revoked = db.scalars(sa.select(grants.c.id).filter_by(ending=REVOKED)).all()
            may_count = sa.and_(grants.c.ending != REVOKED, grants.c.wish.contains('"budget"'))
            return db.execute(grants.select().where(current | may_count)).all(), uses, revoked

        rows, uses, revoked = await self._database.transact(read)
        self.revoked = set(revoked)
        for row in rows:
            terms = (row.holder, decode(row.wish, Wish), row.lapses_at, row.team)
            self.remember(Grant(row.id, *terms, granted_at=row.granted_at), row.subject)
        self._expired = {row.id for row in rows if row.ended_at is not None}
        for grant_id, account, at in uses:
            self._first_uses.setdefault(grant_id, {})[account] = at

    def all(self) -> list[Grant]:
        """That have not ended."""
        return [grant for grant in self._by_id.values() if grant.id not in self._expired]

    def expired(self) -> list[Grant]:
        """Of more budget. Each counts again in a period that grows to hold its moment."""
        return [self._by_id[number] for number in self._expired]

    def get(self, grant_id: int | None, account: str) -> Grant | None:
        """As it stands for this person. None once it is revoked, or long over."""
        grant = self._by_id.get(grant_id or 0)
        first_use = self._first_uses.get(grant_id or 0, {}).get(account)
        return grant.used_from(first_use) if grant and first_use else grant

    def in_force(self, account: str, holders: Iterable[str], now: int) -> dict[int, Grant]:
        """Whether more of a budget counts is for the catalog to say, so those are all here."""
        held = (self.get(n, account) for holder in holders for n in self._by_holder.get(holder, ()))
        return {it.id: it for it in held if it and (it.wish.budget or now < it.expires_at)}

    def insert(
        self, db: sa.Connection, grant: Grant, subject: str, by: str, request_id: int | None
    ) -> Grant:
        """Within the caller's transaction. Call `remember` once that is committed."""
        now = self._clock()
        if grant.wish.budget and grant.wish.counts_at is None:
            grant = replace(grant, wish=replace(grant.wish, counts_at=now))
        values: dict[str, Any] = {
            "holder": grant.holder,
            "wish": encode(grant.wish),
            "team": grant.team,
        }
        values |= {"subject": subject, "granted_at": now, "lapses_at": grant.lapses_at}
        number = new_id(db, grants.insert().values(values))
        Step(now, by, "granted", subject, describe_wish(grant.wish), request_id, number).write(db)
        return replace(grant, id=number, granted_at=now)

    def remember(self, grant: Grant, subject: str) -> None:
        self._by_id[grant.id] = self._by_holder.setdefault(grant.holder, {})[grant.id] = grant
        self.subjects[grant.id] = subject

    def rename(self, renaming: Renaming) -> None:
        """In memory, once the rows have been rewritten."""
        grants, self._by_id, self._by_holder = list(self._by_id.values()), {}, {}
        for former in grants:
            grant = renaming.grant(former)
            is_same = grant.holder == former.holder
            self.remember(grant, self.subjects[grant.id] if is_same else subject_of(grant.holder))

    async def give(self, grant: Grant, subject: str, by: str) -> Grant:
        given = await self._database.transact(lambda db: self.insert(db, grant, subject, by, None))
        self.remember(given, subject)
        return given

    async def given_by(self, by: str, since: int) -> list[Grant]:
        """Those in force that they gave without a request, after that moment."""
        query = sa.select(audit.c.grant_id).where(audit.c.at > since)
        query = query.filter_by(actor=by, action="granted", request_id=None)
        numbers = await self._database.transact(lambda db: set(db.scalars(query)))
        return [grant for grant in self.all() if grant.id in numbers]

    async def use(self, grant_id: int | None, account: str, user_name: str) -> None:
        """Start the grant's hours, if this is the person's first use of it."""
        grant, now = self.get(grant_id, account), self._clock()
        if grant is None or grant.first_used_at is not None:
            return

        def work(db: sa.Connection) -> int:
            use = {"grant_id": grant.id, "account": account}
            if earlier := db.scalar(sa.select(grant_uses.c.at).filter_by(**use)):
                return int(earlier)
            db.execute(grant_uses.insert().values(**use, at=now))
            Step(now, HUBSLICE, "first_used", user_name, grant_id=grant.id).write(db)
            return now

        self._first_uses.setdefault(grant.id, {})[account] = await self._database.transact(work)

    async def keep_until(self, grant_id: int, at: int) -> None:
        """Brings back one that has expired, but not one that was revoked."""
        unrevoked = grants.c.ending.is_distinct_from(REVOKED)
        update = grants.update().where(grants.c.id == grant_id, unrevoked)
        update = update.values(lapses_at=at, ended_at=None, ending=None)
        await self._database.transact(lambda db: db.execute(update))
        if grant := self._by_id.get(grant_id):
            self._expired.discard(grant_id)
            self.remember(replace(grant, lapses_at=at), self.subjects[grant_id])

    async def end(self, grant_id: int, action: str, by: str = HUBSLICE) -> bool:
        """Whether it had not ended already."""
        now, subject = self._clock(), self.subjects.get(grant_id, "")

        def work(db: sa.Connection) -> bool:
            current = (grants.c.id == grant_id, grants.c.ended_at.is_(None))
            update = grants.update().where(*current).values(ended_at=now, ending=action)
            if ended := bool(db.execute(update).rowcount):
                Step(now, by, action, subject, grant_id=grant_id).write(db)
            return ended

        ended = await self._database.transact(work)
        if ended and action == REVOKED:
            self.revoked.add(grant_id)
        if (grant := self._by_id.get(grant_id)) is None or grant_id in self._expired:
            return ended
        if grant.wish.budget and action != REVOKED:
            self._expired.add(grant_id)
        else:
            del self._by_id[grant_id]
            del self._by_holder[grant.holder][grant_id], self.subjects[grant_id]
            self._first_uses.pop(grant_id, None)
        return ended

    async def end_those_over(self, now: int) -> None:
        for grant in self.all():
            if grant.wish.within_quota:
                continue
            uses = self._first_uses.get(grant.id, {}).values()
            ends = [first_use + round(grant.wish.hours * HOUR) for first_use in uses]
            if not ends or not grant.holder.startswith("account:"):
                ends.append(grant.lapses_at)
            if now >= max(ends):
                await self.end(grant.id, "expired" if uses or grant.wish.budget else "lapsed")


def subject_of(team_scope: str) -> str:
    return team_scope.replace(":", " ", 1)


def new_id(db: sa.Connection, insert: sa.Insert) -> int:
    key = db.execute(insert).inserted_primary_key
    assert key is not None
    return int(key[0])
