"""How far a person and their teams are from their limits, with what they were granted."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.charges import Charge
from hubslice_config.periods import Window, window
from hubslice_config.quotas import BUDGETS, Allowance

from ..cluster.view import ClusterView
from ..cluster.workload_pod import WorkloadPod
from ..hub.people import People, Person
from ..policy.grants import Grant
from ..policy.quota import PERSONAL, Limit, QuotaStatus, limits_of
from ..policy.sizes import Enlargement, enlargement
from ..policy.stamp import account_scope, team_scope
from ..store import Store
from ..store.ledger import Run


class Payers(NamedTuple):
    """A person and teams whose spending is at hand, as of `now`. Good until the next `await`."""

    person: Person
    teams: Sequence[str]
    allowances: Mapping[str, Mapping[str, Allowance]]
    now: int


class QuotaTracker:
    def __init__(
        self, store: Store, view: ClusterView, people: People, clock: Callable[[], int]
    ) -> None:
        self.view, self.people, self.clock = view, people, clock
        self.grants, self.ledger = store.grants, store.ledger

    def _read(self, catalog: Catalog) -> None:
        self.catalog, normalize = catalog, self.people.normalize
        users = {normalize(name): quota for name, quota in catalog.quotas.users.items()}
        quotas = catalog.quotas.model_copy(update={"users": users})
        self._allowances_for = lru_cache(maxsize=4096)(quotas.allowances_for)

    def owner_of(self, run: Run) -> Person:
        account = run.stamp.account
        return self.people.with_account(account) or Person(run.user_name, account)

    def teams_of(self, person: Person) -> list[str]:
        return [
            name for name, team in self.catalog.teams.items() if person.is_in(team.group or name)
        ]

    def enforces(self, person: Person) -> bool:
        return self.catalog.mode == "enforce" or person.is_in(*self.catalog.pilot_groups)

    async def payers(self, person: Person, teams: Sequence[str]) -> Payers:
        """Awaits only the first time in each period that a budget is looked at."""
        while True:
            teams = [team for team in teams if team in self.catalog.teams]
            shared = {team_scope(team): self.catalog.teams[team].limits for team in teams}
            now = self.clock()
            own = self._allowances_for(
                person.name, person.groups, self.catalog.local_time(now).date()
            )
            allowances = {account_scope(person.account): own} | shared
            for scope, named in allowances.items():
                windows = self._windows(named, now).values()
                if not all(self.ledger.is_prepared(scope, each) for each in windows):
                    await self.ledger.prepare(scope, set(windows))
                    break
            else:
                return Payers(person, teams, allowances, now)

    async def payers_of(self, run: Run) -> Payers:
        return await self.payers(self.owner_of(run), [run.stamp.team] if run.stamp.team else [])

    def grants_of(self, payers: Payers) -> dict[int, Grant]:
        person = payers.person
        holders = [*payers.allowances, *(f"group:{group.casefold()}" for group in person.groups)]
        grants = self.grants.in_force(person.account, holders, payers.now)
        return {n: grant for n, grant in grants.items() if grant.team in (None, *payers.teams)}

    def server_of(self, run: Run) -> WorkloadPod | None:
        server = self.view.servers.get(run.pod_key)
        return server if server and server.stamp.run == run.stamp.run else None

    def size_grants(self, payers: Payers, run: Run) -> list[Grant]:
        """Those for this server, less any that it was found unable to get."""
        server = self.server_of(run)
        return [
            grant
            for grant in self.size_grants_for(payers, run.server, run.stamp.template)
            if grant.id not in run.unmet or (server and server.actual_size.has(grant.wish))
        ]

    def size_grants_for(self, payers: Payers, server: str, template: str) -> list[Grant]:
        grants, wanted = self.grants_of(payers).values(), ("size", server, template)
        return [g for g in grants if (g.wish.kind, g.wish.server, g.wish.template) == wanted]

    def standing(
        self, payers: Payers, growing: tuple[str, Enlargement] | None = None
    ) -> QuotaStatus:
        """`growing` is a run, or "" for a start, and the size that it is about to take."""
        person, _, allowances, now = payers
        own, grants = account_scope(person.account), self.grants_of(payers)
        lifts: dict[str, list[Charge]] = {own: [growing[1].lift] if growing else []}
        in_use = set()
        for stamp in self.view.holdings.of(own).values() if grants else ():
            run = self.ledger.runs.get(stamp.run)
            grant_id = run.grant_id if run else stamp.grant_id
            if grant_id in grants:
                in_use.add(grant_id)
                lifts[own].append({k: v for k, v in stamp.charge.items() if k not in BUDGETS})
            elif run and run.base and not (growing and growing[0] == stamp.run):
                lifts[own].append(self._lift_of(payers, run))
        for grant in grants.values():
            if amount := grant.wish.amount:
                scope = own if grant.wish.scope == PERSONAL else grant.wish.scope
                lifts.setdefault(scope, []).append({grant.wish.budget: amount})

        limits: list[Limit] = []
        for scope, named in allowances.items():
            spent = {
                budget: (period, self.ledger.spent(scope, period, budget, now))
                for budget, period in self._windows(named, now).items()
            }
            shown, held = PERSONAL if scope == own else scope, self.view.holdings.total(scope)
            limits += limits_of(
                shown, named, held, spent, lifts.get(scope, []), self.catalog.currency, now
            )
        spare = {
            grant.wish.template: grant
            for grant in sorted(grants.values(), key=lambda grant: -grant.expires_at)
            if grant.wish.kind == "template" and grant.id not in in_use
        }
        who = (person.account, person.groups, payers.teams)
        return QuotaStatus(now, limits, spare, self.enforces(person), *who)

    def _lift_of(self, payers: Payers, run: Run) -> Charge:
        server = self.server_of(run)
        if server is None:
            return {}
        held = [grant for grant in self.size_grants(payers, run) if server.size.has(grant.wish)]
        return enlargement(server.size.but(run.base), held).lift

    def _windows(self, allowances: Mapping[str, Allowance], now: int) -> dict[str, Window]:
        zone = self.catalog.time_zone
        return {name: window(each.per, now, zone) for name, each in allowances.items() if each.per}
