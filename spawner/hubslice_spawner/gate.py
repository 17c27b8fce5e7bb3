"""Feeds the decision function from the catalog, the cluster view and the store."""

import copy
import logging
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog, Pool
from hubslice_config.charges import Charge, Priced, price
from hubslice_config.periods import Window, window
from hubslice_config.quotas import BUDGETS, Allowance

from .cluster.admission import Admitted
from .cluster.objects import PodSpec
from .cluster.servers import Foundling, Server
from .cluster.view import ClusterView
from .people import People, Person
from .policy.decision import Ask, Decision, State, decide
from .policy.grants import Grant
from .policy.idle import IdleTerms
from .policy.quota import PERSONAL, Limit, Standing, limits_of
from .policy.room import Room
from .policy.sizes import Enlargement, enlargement, next_shrink
from .policy.stamp import Stamp, account_scope, team_scope
from .policy.stops import Stop, earliest_stop
from .sharing.timetable import Timetable
from .sharing.usage import UsageBook
from .store import Store
from .store.ledger import Change, Run

_NOTHING = PodSpec()


class Candidate(NamedTuple):
    """A server that someone might start."""

    name: str
    spec: PodSpec | None
    """None where it cannot be known before the start."""


class Sized(NamedTuple):
    pod: Admitted
    ask: Ask
    pool: Pool | None
    priced: Priced


class Payers(NamedTuple):
    """A person and teams whose spending is at hand, as of `now`. Good until the next `await`."""

    person: Person
    teams: Sequence[str]
    allowances: Mapping[str, Mapping[str, Allowance]]
    now: int


class Gate:
    def __init__(
        self,
        catalog: Catalog,
        store: Store,
        people: People,
        namespace: str | None,
        clock: Callable[[], int],
        log: logging.Logger,
    ) -> None:
        self.people, self.clock, self.log = people, clock, log
        self.grants, self.requests, self.restarts = store.grants, store.requests, store.restarts
        self.ledger, self.journal, self.database = store.ledger, store.journal, store.database
        self.view = ClusterView(self.ledger.installation, namespace, self._adopt, clock, log)
        self.timetable, self.usage = Timetable(self.view), UsageBook()
        self._read(catalog)

    def use(self, catalog: Catalog) -> None:
        """From now on. Running servers keep the terms that they were stamped with."""
        self._read(catalog)
        self.ledger.use_currency(catalog.currency)
        self.view.tell_of_servers()

    def trying(self, catalog: Catalog) -> "Gate":
        """A gate that answers as this one would under another catalog. It is only for asking."""
        trial = copy.copy(self)
        trial._read(catalog)
        return trial

    def _read(self, catalog: Catalog) -> None:
        self.catalog, normalize = catalog, self.people.normalize
        users = {normalize(name): quota for name, quota in catalog.quotas.users.items()}
        quotas = catalog.quotas.model_copy(update={"users": users})
        self._allowances_for = lru_cache(maxsize=4096)(quotas.allowances_for)
        self._size = lru_cache(maxsize=4096)(self._work_out_size)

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

    def server_of(self, run: Run) -> Server | None:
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

    def standing(self, payers: Payers, growing: tuple[str, Enlargement] | None = None) -> Standing:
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
        return Standing(now, limits, spare, self.enforces(person))

    def _lift_of(self, payers: Payers, run: Run) -> Charge:
        server = self.server_of(run)
        if server is None:
            return {}
        held = [grant for grant in self.size_grants(payers, run) if server.size.has(grant.wish)]
        return enlargement(server.size.but(run.base), held).lift

    def size(self, candidate: Candidate) -> Sized:
        return self._size(candidate.name, self.view.admit(candidate.spec or _NOTHING))

    def ask_and_room(self, candidate: Candidate) -> tuple[Ask, Room]:
        pod, ask, pool, priced = self.size(candidate)
        opening = self.timetable.opening(self.catalog, candidate.name, priced.pool, self.clock())
        ask = ask._replace(opening=opening) if any(opening) else ask
        if candidate.spec is None:
            return ask, Room(None, cause="Its size is set when it starts.")
        room = self.view.room(pod)
        if pool and pool.autoscale and not room.free:
            to_come = pool.autoscale.max_nodes - self.view.count_nodes(pool.labels)
            ask = ask._replace(nodes_to_come=max(to_come, 0))
        return ask, room

    def decide(self, candidate: Candidate, standing: Standing) -> Decision:
        ask, room = self.ask_and_room(candidate)
        return decide(ask, standing, room)

    def admit(
        self,
        payers: Payers,
        candidate: Candidate,
        pod_key: str,
        may_change: bool = False,
        larger: Enlargement | None = None,
    ) -> tuple[Decision, Stamp | None]:
        """Decide and reserve in one turn of the loop, so that no two starts get one place.

        `may_change`: a hook may yet add the toleration or selector that makes the pod fit.
        """
        size, account = self.size(candidate), payers.person.account
        with self.view.reservations.replacing(pod_key, account):
            standing = self.standing(payers, ("", larger) if larger else None)
            decision = self.decide(candidate, standing)
        if may_change and decision.state is State.NEVER_FITS:
            decision = decide(size.ask, standing, Room(None))
        if decision.refused:
            return decision, None
        grant_id = decision.grant.id if decision.grant else None
        team = next(iter(payers.teams), None)
        stamp = self._stamp(uuid.uuid4().hex, account, candidate.name, size.priced, team, grant_id)
        self.view.reservations.reserve(pod_key, stamp, size.pod)
        return decision, stamp

    async def announce(
        self,
        stamp: Stamp,
        pod_key: str,
        user_name: str,
        server: str,
        larger: Enlargement | None = None,
    ) -> None:
        """Write down a run whose pod is about to be created."""
        run = Run(
            stamp,
            pod_key,
            user_name,
            server,
            self.clock(),
            grant_id=stamp.grant_id,
            base=larger.base.differing_from(larger.size) if larger else {},
        )
        # An earlier try whose pod never came would later be charged for this pod's events.
        earlier = {key for key, each in self.ledger.runs.items() if each.pod_key == pod_key}
        earlier -= self.view.departed.keys()
        if leftover := self.view.servers.get(pod_key):
            earlier.discard(leftover.stamp.run)
        await self.ledger.edit(
            dict.fromkeys(earlier, _drop_if_podless) | {stamp.run: lambda _: Change(run)}
        )

    def note_stop(self, run_id: str) -> None:
        """The hub is stopping it. That does not wait for the database."""
        run = self.ledger.runs.get(run_id)
        if run and not run.stop_code:
            self.view.in_background(self.ledger.amend(run_id, stop_code="stopped"))

    def owner_of(self, run: Run) -> Person:
        account = run.stamp.account
        return self.people.with_account(account) or Person(run.user_name, account)

    async def forced_stop(self, run: Run) -> Stop | None:
        """The earliest, from any cause. The end of an enlargement is a shrink."""
        payers = await self.payers_of(run)
        grants, standing = self.grants_of(payers), self.standing(payers)
        grant_ends_at = shrink = None
        if run.grant_id:
            grant = grants.get(run.grant_id)
            grant_ends_at = grant.expires_at if grant else payers.now
        if (server := self.server_of(run)) and run.base:
            sizes = (server.size.but(run.base), server.actual_size)
            shrink = next_shrink(*sizes, self.size_grants(payers, run), payers.now)
        renewal = standing.spare_grants.get(run.stamp.template)
        if grant_ends_at and renewal and grant_ends_at < renewal.expires_at:
            grant_ends_at = renewal.used_from(grant_ends_at).expires_at
        return earliest_stop(
            run.stamp.charge,
            standing.limits,
            payers.now,
            running=True,
            time_up_at=run.time_up_at,
            grant_ends_at=grant_ends_at,
            shrink=shrink,
            others=(
                server and self.timetable.stop_of(self.catalog, server, payers.now),
                self.usage.stop_of(run, payers.now, someone_waits=False),
            ),
        )

    def _windows(self, allowances: Mapping[str, Allowance], now: int) -> dict[str, Window]:
        zone = self.catalog.time_zone
        return {name: window(each.per, now, zone) for name, each in allowances.items() if each.per}

    def _work_out_size(self, name: str, pod: Admitted) -> Sized:
        template = self.catalog.templates.get(name)
        priced = price(self.catalog, name, pod.requests, dict(pod.demand.selector))
        pool = self.catalog.pools[priced.pool] if priced.pool else None
        ask = Ask(
            name,
            priced.charge,
            on_request=bool(template and template.on_request),
            fixed_pool=bool(pool and not pool.autoscale),
            max_hours=template.max_hours if template else None,
        )
        return Sized(pod, ask, pool, priced)

    def _adopt(self, pod: Foundling) -> Stamp | None:
        if run := self.ledger.runs.get(pod.uid):
            return run.stamp
        person = self.people.named(pod.user)
        if not (person and self.people.runs(person, pod.server, pod.key)):
            return None
        teams = self.teams_of(person)
        priced = price(self.catalog, pod.template, pod.requests, pod.selector)
        return self._stamp(
            pod.uid, person.account, "", priced, teams[0] if len(teams) == 1 else None
        )

    def strays(self) -> list[str]:
        """Our pods that hold resources for no server of the hub's."""
        running = self.people.running()
        return [
            key
            for key, server in self.view.servers.items()
            if (run := self.ledger.runs.get(server.stamp.run)) and not server.terminating
            if (run.user_name, run.server) not in running
            if not self.people.runs(self.owner_of(run), run.server, None)
        ]

    def _stamp(
        self,
        run: str,
        account: str,
        name: str,
        priced: Priced,
        team: str | None,
        grant_id: int | None = None,
    ) -> Stamp:
        template = self.catalog.templates.get(name)
        return Stamp(
            self.ledger.installation,
            run,
            account,
            dict(priced.charge),
            name,
            priced.pool,
            team,
            self.catalog.teams[team].cost_center if team else None,
            self.catalog.currency,
            grant_id,
            template.max_hours if template else None,
            template.extend_to_hours if template else None,
            unit_rates={unit: rate for unit, rate in priced.unit_rates.items() if rate},
            grace=template.before_stop.grace if template and template.before_stop else 0,
            idle=IdleTerms.of(template.idle) if template and template.idle else None,
        )


def _drop_if_podless(run: Run | None) -> Change:
    return Change(run if run and run.pod_uid else None)
