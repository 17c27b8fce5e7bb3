"""How far a person and their teams are from their limits, with what they were granted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.charges import Charge
from hubslice_config.periods import Window, window
from hubslice_config.quotas import BUDGETS, Allowance

from ..hub.people import People, owner_of
from ..policy.grants import Grant
from ..policy.people import Person, is_enforced
from ..policy.quota import PERSONAL, Entry, Limit, QuotaStatus, limits_of
from ..policy.sizes import Enlargement
from ..policy.stamp import account_scope, team_scope
from ..store.ledger import Ledger
from ..store.workloads import Run
from .grants import ById, GrantsInForce
from .holdings import Holdings

_NOTHING = Fraction(0)


class Payers(NamedTuple):
    """A person and teams whose spending is at hand, as of `now`. Good until the next `await`."""

    person: Person
    teams: Sequence[str]
    allowances: Mapping[str, Mapping[str, Allowance]]
    now: int
    entries: Mapping[str, Entry]
    """By resource, what sets the person's own limit."""
    inherited: Mapping[str, Sequence[str]]
    """By scope, the others that count as part of it, such as deleted users of the same name."""


@dataclass
class QuotaTracker:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _grants: GrantsInForce
    _holdings: Holdings

    def __post_init__(self) -> None:
        self._read(self._catalog())
        self.joined: Mapping[str, Sequence[str]] = {}
        """Under a trial: by team, the others whose records the catalog would give it."""

    def _read(self, catalog: Catalog) -> None:
        users = {self._people.normalize(name): it for name, it in catalog.quotas.users.items()}
        quotas = catalog.quotas.model_copy(update={"users": users})

        @lru_cache(maxsize=4096)
        def rules_for(
            user: str, groups: tuple[str, ...], today: date
        ) -> tuple[dict[str, Allowance], dict[str, Entry]]:
            rules = quotas.rules_for(user, groups, today).items()
            return {key: it.allowance for key, it in rules}, {key: it.entry for key, it in rules}

        self._rules_for, self._read_from = rules_for, catalog

    def _current(self) -> Catalog:
        if (catalog := self._catalog()) is not self._read_from:
            self._read(catalog)
        return catalog

    async def payers(self, person: Person, teams: Sequence[str]) -> Payers:
        """Awaits only the first time in each period that a budget is looked at."""
        former: list[str] | None = None
        while True:
            catalog, now = self._current(), self._clock()
            teams = [team for team in teams if team in catalog.teams]
            shared = {team_scope(team): catalog.teams[team].limits for team in teams}
            today = catalog.local_time(now).date()
            own, entries = self._rules_for(person.name, person.groups, today)
            allowances = {account_scope(person.account): own} | shared
            if former is None and any(each.per for each in own.values()):
                former = await self.deleted_namesakes(person)
                continue
            inherited = {account_scope(person.account): [*map(account_scope, former or ())]}
            for team in self.joined.keys() & teams if self.joined else ():
                inherited[team_scope(team)] = [*map(team_scope, self.joined[team])]
            others = {it: allowances[scope] for scope, each in inherited.items() for it in each}
            for scope, named in (others | allowances).items():
                windows = self._windows(named, now).values()
                if not all(self._ledger.is_prepared(scope, each) for each in windows):
                    await self._ledger.prepare(scope, set(windows))
                    break
            else:
                return Payers(person, teams, allowances, now, entries, inherited)

    async def deleted_namesakes(self, person: Person) -> list[str]:
        """Their accounts. A culler deletes idle users, which must not renew anyone's budget."""
        others = await self._ledger.namesakes_of(person.account, person.name) if person.name else ()
        return [account for account in others if self._people.with_account(account) is None]

    async def payers_of(self, run: Run) -> Payers:
        return await self.payers(owner_of(self._people, run), run.stamp.teams)

    def status(self, payers: Payers, growing: tuple[str, Enlargement] | None = None) -> QuotaStatus:
        """`growing` is a run, or "" for a start, and the size that it is about to take."""
        person, teams, now = payers.person, payers.teams, payers.now
        own, grants = account_scope(person.account), self._grants.of(person, teams, now)
        lifts: list[Charge] = [growing[1].lift] if growing else []
        for stamp in self._holdings.of(own).values() if grants else ():
            run = self._ledger.runs.get(stamp.run)
            if self._grants.id_used_by(stamp) in grants:
                lifts.append({k: v for k, v in stamp.charge.items() if k not in BUDGETS})
            elif run and run.base and not (growing and growing[0] == stamp.run):
                lifts.append(self._grants.lift_of(run, grants))
        limits = self._limits(payers, grants, lifts)
        # Of several for one template, that which would lapse first.
        spare = {it.wish.template: it for it in reversed(self._grants.spare(person, grants))}
        who = (person.account, person.groups, teams)
        return QuotaStatus(now, limits, spare, is_enforced(self._catalog(), person), *who)

    def budgets_that_stop(self, payers: Payers) -> list[Limit]:
        """The part of `status` that can end a run, for less work."""
        allowances = {
            scope: stopping
            for scope, named in payers.allowances.items()
            if (stopping := {budget: each for budget, each in named.items() if each.stops})
        }
        if not allowances:
            return []
        grants = self._grants.of(payers.person, payers.teams, payers.now)
        return self._limits(payers._replace(allowances=allowances), grants, [])

    def counts_until(self, grant: Grant, person: Person | None = None) -> int | None:
        """The end of a grant under this catalog, or None if it does not count there.

        More of a group's budget ends for each member in their own period. Without a `person`,
        this gives the last of those. A size that has no end gives `NEVER`.
        """
        catalog, now, (kind, _, name) = self._current(), self._clock(), grant.holder.partition(":")
        if (team := name if kind == "team" else grant.team) and team not in catalog.teams:
            return None
        if not grant.wish.budget:
            return grant.expires_at if now < grant.expires_at else None
        if kind == "team":
            everyones = [catalog.teams[name].limits]
        else:
            today, people = catalog.local_time(now).date(), [person] if person else self._who(grant)
            everyones = [self._rules_for(each.name, each.groups, today)[0] for each in people]
        budgets = (allowances.get(grant.wish.budget) for allowances in everyones)
        periods = {
            it.per: window(it.per, now, catalog.time_zone) for it in budgets if it and it.per
        }
        ends = (period.end for per, period in periods.items() if grant.counts_in(per, period))
        return max((end for end in ends if now < end), default=None)

    def _who(self, grant: Grant) -> list[Person]:
        kind, _, name = grant.holder.partition(":")
        accounts = self._people.accounts_in(name) or () if kind == "group" else [name]
        people = list(filter(None, map(self._people.with_account, accounts)))
        # A group's grant also reaches whoever joins later.
        return [*people, Person("", "", (name,))] if kind == "group" else people

    def _limits(self, payers: Payers, grants: ById, lifts: list[Charge]) -> list[Limit]:
        """`lifts` are on top of the person's own."""
        own, now, currency = (
            account_scope(payers.person.account),
            payers.now,
            self._catalog().currency,
        )
        limits: list[Limit] = []
        for scope, named in payers.allowances.items():
            shown, periods = PERSONAL if scope == own else scope, self._windows(named, now)
            granted = list(lifts) if scope == own else []
            for grant in grants.values():
                budget, amount = grant.wish.budget, grant.wish.amount
                per = named[budget].per if grant.wish.scope == shown and budget in named else None
                if amount and per and grant.counts_in(per, periods[budget]):
                    granted.append({budget: amount})
            spent, others = {}, payers.inherited.get(scope, ())
            for budget, period in periods.items():
                used = self._ledger.spent(scope, period, budget, now)
                for other in others:
                    used += self._ledger.spent(other, period, budget, now)
                spent[budget] = period, used
            held, entries = self._holdings.total(scope), payers.entries if scope == own else {}
            for more in map(self._holdings.total, others):
                held = {it: held.get(it, _NOTHING) + more.get(it, 0) for it in (*held, *more)}
            limits += limits_of(shown, named, held, spent, granted, currency, now, entries)
        return limits

    def _windows(self, allowances: Mapping[str, Allowance], now: int) -> dict[str, Window]:
        zone = self._catalog().time_zone
        return {name: window(each.per, now, zone) for name, each in allowances.items() if each.per}
