"""How far a person and their teams are from their limits, with what they were granted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.charges import Charge
from hubslice_config.periods import Window, window
from hubslice_config.quotas import BUDGETS, Allowance

from ..hub.people import People, owner_of
from ..policy.people import Person, is_enforced
from ..policy.quota import PERSONAL, Limit, QuotaStatus, limits_of
from ..policy.sizes import Enlargement
from ..policy.stamp import account_scope, team_scope
from ..store.ledger import Ledger
from ..store.workloads import Run
from .grants import GrantsInForce
from .holdings import Holdings


class Payers(NamedTuple):
    """A person and teams whose spending is at hand, as of `now`. Good until the next `await`."""

    person: Person
    teams: Sequence[str]
    allowances: Mapping[str, Mapping[str, Allowance]]
    now: int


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

    def _read(self, catalog: Catalog) -> None:
        users = {self._people.normalize(name): it for name, it in catalog.quotas.users.items()}
        quotas = catalog.quotas.model_copy(update={"users": users})
        self._allowances_for = lru_cache(maxsize=4096)(quotas.allowances_for)
        self._read_from = catalog

    async def payers(self, person: Person, teams: Sequence[str]) -> Payers:
        """Awaits only the first time in each period that a budget is looked at."""
        while True:
            catalog, now = self._catalog(), self._clock()
            if catalog is not self._read_from:
                self._read(catalog)
            teams = [team for team in teams if team in catalog.teams]
            shared = {team_scope(team): catalog.teams[team].limits for team in teams}
            own = self._allowances_for(person.name, person.groups, catalog.local_time(now).date())
            allowances = {account_scope(person.account): own} | shared
            for scope, named in allowances.items():
                windows = self._windows(named, now).values()
                if not all(self._ledger.is_prepared(scope, each) for each in windows):
                    await self._ledger.prepare(scope, set(windows))
                    break
            else:
                return Payers(person, teams, allowances, now)

    async def payers_of(self, run: Run) -> Payers:
        return await self.payers(owner_of(self._people, run), run.stamp.teams)

    def status(self, payers: Payers, growing: tuple[str, Enlargement] | None = None) -> QuotaStatus:
        """`growing` is a run, or "" for a start, and the size that it is about to take."""
        (person, teams, allowances, now), catalog = payers, self._catalog()
        own, grants = account_scope(person.account), self._grants.of(person, teams, now)
        lifts: dict[str, list[Charge]] = {own: [growing[1].lift] if growing else []}
        for stamp in self._holdings.of(own).values() if grants else ():
            run = self._ledger.runs.get(stamp.run)
            if self._grants.id_used_by(stamp) in grants:
                lifts[own].append({k: v for k, v in stamp.charge.items() if k not in BUDGETS})
            elif run and run.base and not (growing and growing[0] == stamp.run):
                lifts[own].append(self._grants.lift_of(run, grants))
        for grant in grants.values():
            if amount := grant.wish.amount:
                scope = own if grant.wish.scope == PERSONAL else grant.wish.scope
                lifts.setdefault(scope, []).append({grant.wish.budget: amount})
        limits: list[Limit] = []
        for scope, named in allowances.items():
            spent = {
                budget: (period, self._ledger.spent(scope, period, budget, now))
                for budget, period in self._windows(named, now).items()
            }
            shown, held = PERSONAL if scope == own else scope, self._holdings.total(scope)
            limits += limits_of(
                shown, named, held, spent, lifts.get(scope, []), catalog.currency, now
            )
        # Of several for one template, that which would lapse first.
        spare = {it.wish.template: it for it in reversed(self._grants.spare(person, grants))}
        who = (person.account, person.groups, teams)
        return QuotaStatus(now, limits, spare, is_enforced(catalog, person), *who)

    def _windows(self, allowances: Mapping[str, Allowance], now: int) -> dict[str, Window]:
        zone = self._catalog().time_zone
        return {name: window(each.per, now, zone) for name, each in allowances.items() if each.per}
