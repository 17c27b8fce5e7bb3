"""Which grants a person has, which of them their runs draw on, and until when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hubslice_config.charges import Charge

from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..policy.grants import Grant, Wish, renewals
from ..policy.people import Person
from ..policy.sizes import Size, enlargement, next_shrink, timeline
from ..policy.stamp import Stamp, account_scope, team_scope
from ..policy.stops import Stop, end_of_grant
from ..store.grants import Grants
from ..store.ledger import Ledger
from ..store.workloads import LOST_GRANT, Run
from .holdings import Holdings

ById = Mapping[int, Grant]


@dataclass
class GrantsInForce:
    _table: Grants
    _ledger: Ledger
    _holdings: Holdings
    _pods: OwnPods

    def ids(self) -> frozenset[int]:
        return frozenset(grant.id for grant in self._table.all())

    def of(self, person: Person, teams: Sequence[str], now: int) -> dict[int, Grant]:
        """While these teams pay."""
        groups = (f"group:{group.casefold()}" for group in person.groups)
        holders = [account_scope(person.account), *map(team_scope, teams), *groups]
        grants = self._table.in_force(person.account, holders, now)
        return {n: grant for n, grant in grants.items() if grant.team in (None, *teams)}

    def id_used_by(self, stamp: Stamp) -> int | None:
        run = self._ledger.runs.get(stamp.run)
        return run.grant_id if run else stamp.grant_id

    def spare(self, person: Person, grants: ById) -> list[Grant]:
        """Those for a template that no run uses. The first would lapse first."""
        held = self._holdings.of(account_scope(person.account)).values() if grants else ()
        in_use = set(map(self.id_used_by, held))
        spare = (it for it in grants.values() if it.wish.kind == "template" and it.id not in in_use)
        return sorted(spare, key=lambda grant: grant.expires_at)

    def for_size(self, run: Run, grants: ById) -> list[Grant]:
        """Less any that it was found unable to get."""
        pod = self._pods.by_run.get(run.id)
        return [
            grant
            for grant in size_grants(grants, run.name, run.stamp.template)
            if grant.id not in run.unmet or (pod and pod.actual_size.has(grant.wish))
        ]

    def lift_of(self, run: Run, grants: ById) -> Charge:
        """What its size puts on top of its owner's limits."""
        if (pod := self._pods.by_run.get(run.id)) is None:
            return {}
        held = [grant for grant in self.for_size(run, grants) if pod.size.has(grant.wish)]
        return enlargement(pod.size.but(run.base), held).lift

    def own_size(self, run: Run, pod: WorkloadPod, owner: Person, now: int) -> Size:
        """What it goes back to when all approved hours are over."""
        grants = self.for_size(run, self.of(owner, run.stamp.teams, now))
        return enlargement(pod.size.but(run.base), grants).own

    def stops_of(self, run: Run, owner: Person, now: int) -> list[Stop]:
        """The end of its template's grant, and the next shrink."""
        if not (run.grant_id or run.base):
            return []
        grants, revoked, stops = self.of(owner, run.stamp.teams, now), self._table.revoked, []
        if run.grant_id:
            chain = self._template_grants(run, owner, grants, now)
            at = chain[-1].expires_at if chain else now
            stops.append(end_of_grant(at, revoked=not chain and run.grant_id in revoked))
        if run.base and (pod := self._pods.going_on(run.id)):
            sizes = (pod.size.but(run.base), pod.actual_size)
            if shrink := next_shrink(*sizes, self.for_size(run, grants), now):
                at, size = shrink
                cut_short = at <= now and not revoked.isdisjoint(run.size_grants)
                stops.append(end_of_grant(at, cut_short, size))
        return stops

    def next_for(self, run: Run, owner: Person, now: int) -> Grant | None:
        """The grant for its template that it should move on to now."""
        grants = self.of(owner, run.stamp.teams, now)
        first = next(iter(self._template_grants(run, owner, grants, now)), None)
        return first if first and first.id != LOST_GRANT else None

    def ends_for(self, run: Run, owner: Person, now: int) -> dict[int, int]:
        """By id, the real end of each grant that it draws on or will move on to."""
        grants = self.of(owner, run.stamp.teams, now)
        drawn_on = self._template_grants(run, owner, grants, now) if run.grant_id else []
        if pod := self._pods.by_run.get(run.id):
            steps = timeline(pod.size.but(run.base), self.for_size(run, grants), now)
            drawn_on += [grant for _, step in steps for grant in step.active]
        return {grant.id: grant.expires_at for grant in drawn_on}

    def _template_grants(self, run: Run, owner: Person, grants: ById, now: int) -> list[Grant]:
        """The one that it runs on, and then its renewals."""
        grant = grants.get(run.grant_id or 0) or _as_stamped(run, now)
        own = [grant.used_from(now)] if grant else []
        spare = (it for it in self.spare(owner, grants) if it.wish.template == run.stamp.template)
        return own + renewals(spare, own[0].expires_at if own else now)


def _as_stamped(run: Run, now: int) -> Grant | None:
    """What is left of a grant that the database has lost. 0.2.0 stamped only the earliest stop."""
    stamp = run.stamp
    ends_at = stamp.grant_ends_at or stamp.shown_end or now
    if run.grant_id != LOST_GRANT or ends_at <= now:
        return None
    holder, wish = account_scope(stamp.account), Wish(0, stamp.template)
    return Grant(LOST_GRANT, holder, wish, ends_at, first_used_at=ends_at)


def size_grants(grants: ById, name: str, template: str) -> list[Grant]:
    """For the workload of that name, while it runs on that template."""
    wanted = ("size", name, template)
    return [g for g in grants.values() if (g.wish.kind, g.wish.server, g.wish.template) == wanted]
