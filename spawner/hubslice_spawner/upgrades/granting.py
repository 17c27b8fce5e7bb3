"""An admin's grants, given without a request, and their revocation."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog
from hubslice_config.periods import window
from hubslice_config.quotas import Allowance

from ..admission.quotas import QuotaTracker
from ..policy.errors import Refused
from ..policy.grants import HOUR, Grant, Wish
from ..policy.people import Person
from ..policy.quota import PERSONAL
from ..policy.repeats import REPEAT_SECONDS
from ..policy.stamp import account_scope, team_scope
from ..policy.stops import REVOKED
from ..signals import Changes
from ..store.grants import Grants


class Recipient(NamedTuple):
    holder: str
    subject: str
    """Its name, for people to read."""
    allowances: Mapping[str, Allowance]
    templates: Collection[str]
    budget_scope: str = PERSONAL


@dataclass
class Granting:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _table: Grants
    _quotas: QuotaTracker
    _changes: Changes

    def __post_init__(self) -> None:
        self._turn = asyncio.Lock()

    async def person(self, person: Person, menu: Collection[str]) -> Recipient:
        holder, payers = account_scope(person.account), await self._quotas.payers(person, [])
        return Recipient(holder, person.name, payers.allowances[holder], menu)

    def team(self, name: str) -> Recipient:
        catalog, scope = self._catalog(), team_scope(name)
        if name not in catalog.teams:
            raise Refused(400, "There is no such team.")
        return Recipient(
            scope, f"team {name}", catalog.teams[name].limits, catalog.templates, scope
        )

    def group(self, name: str) -> Recipient:
        catalog = self._catalog()
        limits = catalog.quotas.allowances_for("", [name], catalog.local_time(self._clock()).date())
        return Recipient(f"group:{name.casefold()}", f"group {name}", limits, catalog.templates)

    async def give(self, to: Recipient, wish: Wish, lapses_in_days: float, by: str) -> Grant:
        now = self._clock()
        lapses_at = now + round(lapses_in_days * 24 * HOUR)
        if wish.budget:
            wish, budget = replace(wish, scope=to.budget_scope), to.allowances.get(wish.budget)
            per, zone = budget.per if budget else None, self._catalog().time_zone
            if per is None or (period := window(per, now, zone)).end <= now:
                raise Refused(400, f"No such budget applies to {to.subject}.")
            wish, lapses_at = replace(wish, counts_at=period.clamp(now)), period.end
        elif wish.template not in to.templates:
            raise Refused(400, f"There is no template {wish.template!r} for {to.subject}.")
        new = Grant(0, to.holder, wish, lapses_at)
        async with self._turn:
            lately = await self._table.given_by(by, now - REPEAT_SECONDS)
            grant = next((it for it in lately if self._repeats(new, it)), None)
            grant = grant or await self._table.give(new, to.subject, by)
        self._changes.notify()
        return grant

    async def revoke(self, grant_id: int, by: str) -> None:
        async with self._turn:
            await self._table.end(grant_id, REVOKED, by)
        if grant_id not in self._table.revoked:
            raise Refused(404, "There is no such grant in force.")
        self._changes.notify()

    def _repeats(self, new: Grant, earlier: Grant) -> bool:
        """Once a person has begun to use theirs, another is a renewal."""
        wishes = {replace(it.wish, counts_at=None) for it in (new, earlier)}
        if new.holder != earlier.holder or len(wishes) > 1:
            return False
        if new.wish.budget:
            return new.lapses_at == earlier.lapses_at
        own = self._table.get(earlier.id, new.holder.removeprefix("account:")) or earlier
        return own.first_used_at is None and abs(new.lapses_at - earlier.lapses_at) < REPEAT_SECONDS
