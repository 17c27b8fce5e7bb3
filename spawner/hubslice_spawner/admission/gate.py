"""Feeds the decision function from the catalog, the cluster view and the store."""

import copy
import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog, Pool
from hubslice_config.charges import Priced, price

from ..bookings.seats import Bookings
from ..cluster.effective_pod import EffectivePod
from ..cluster.objects import PodSpec
from ..cluster.view import ClusterView
from ..cluster.workload_pod import UnstampedPod, WorkloadPod
from ..hub.people import People
from ..nodes.schedule import OpeningSchedule
from ..policy.availability import Availability
from ..policy.decision import Ask, Decision, State, decide
from ..policy.idle import IdleTerms
from ..policy.quota import QuotaStatus
from ..policy.sizes import Enlargement, next_shrink
from ..policy.stamp import Stamp
from ..policy.stops import Stop, earliest_stop, end_of_booking
from ..store import Store
from ..store.ledger import Change, Run
from ..store.write_queue import WriteQueue
from ..waitlist.waitlist import Waitlist, hold_key
from ..workloads.usage import UsageTracker
from .quotas import Payers, QuotaTracker

__all__ = ["Candidate", "Gate", "Payers", "Sized"]

_NOTHING = PodSpec()


class Candidate(NamedTuple):
    """A server that someone might start."""

    name: str
    spec: PodSpec | None
    """None where it cannot be known before the start."""


class Sized(NamedTuple):
    pod: EffectivePod
    ask: Ask
    pool: Pool | None
    priced: Priced


class Admission(NamedTuple):
    decision: Decision
    stamp: Stamp | None = None
    avoid: Sequence[str] = ()
    """Nodes on which the pod would take what is kept for others."""


class Gate(QuotaTracker):
    def __init__(
        self,
        catalog: Catalog,
        store: Store,
        people: People,
        namespace: str | None,
        clock: Callable[[], int],
        log: logging.Logger,
    ) -> None:
        view = ClusterView(store.ledger.installation, namespace, self._adopt, clock, log)
        super().__init__(store, view, people, clock)
        self.requests, self.restarts, self.journal = store.requests, store.restarts, store.journal
        self.database, self.log = store.database, log
        self.writes = WriteQueue()
        self.vanished: set[str] = set()
        """The runs whose pod is gone, though the watch may never have shown it."""
        self.stopping: set[str] = set()
        """The runs that the hub has stopped, which the database may have missed."""
        self.ends: dict[str, int] = {}
        """By run, its forced stop as the warden last saw it."""
        self.samples: dict[str, Candidate] = {}
        """Each template as it would start for nobody in particular."""
        self.timetable, self.usage = OpeningSchedule(view), UsageTracker()
        # In this order, since seats come before the line.
        self.bookings = Bookings(store.bookings, view, clock)
        self.line = Waitlist(store.line, view, self.ends)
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
        super()._read(catalog)
        self._size = lru_cache(maxsize=4096)(self._work_out_size)

    def size(self, candidate: Candidate) -> Sized:
        return self._size(candidate.name, self.view.effective_pod(candidate.spec or _NOTHING))

    def ask_and_room(self, candidate: Candidate) -> tuple[Ask, Availability]:
        pod, ask, pool, priced = self.size(candidate)
        opening = self.timetable.opening(self.catalog, candidate.name, priced.pool, self.clock())
        ask = ask._replace(opening=opening) if any(opening) else ask
        if candidate.spec is None:
            return ask, Availability(None, cause="Its size is set when it starts.")
        room = self.view.room(pod)
        if pool and pool.autoscale and not room.free:
            to_come = pool.autoscale.max_nodes - self.view.count_nodes(pool.labels)
            ask = ask._replace(nodes_to_come=max(to_come, 0))
        return ask, room

    def decide(self, candidate: Candidate, standing: QuotaStatus) -> Decision:
        with self._in_turn(candidate, standing) as (ask, room, _):
            return decide(ask, standing, room)

    def admit(
        self,
        payers: Payers,
        candidate: Candidate,
        pod_key: str,
        may_change: bool = False,
        larger: Enlargement | None = None,
    ) -> Admission:
        """Decide and reserve in one turn of the loop, so that no two starts get one place.

        `may_change`: a hook may yet add the toleration or selector that makes the pod fit.
        """
        size, account, view = self.size(candidate), payers.person.account, self.view
        with view.reservations.replacing(pod_key, account):
            standing = self.standing(payers, ("", larger) if larger else None)
            with self._in_turn(candidate, standing) as (ask, room, avoid):
                decision = decide(ask, standing, room)
                if standing.enforced:
                    avoid += view.promises.kept_from(size.pod.demand)
                node = view.occupancy.likely_node(size.pod.demand, avoid) if room.free else None
        if may_change and decision.state is State.NEVER_FITS:
            decision = decide(ask, standing, Availability(None))
        if decision.refused:
            return Admission(decision)
        team = next(iter(payers.teams), None)
        stamp = replace(
            self._stamp(uuid.uuid4().hex, account, candidate.name, size.priced, team),
            grant_id=decision.grant.id if decision.grant else None,
            shown_end=decision.stop.at if decision.stop else None,
            booked_until=decision.booked_until,
        )
        view.reservations.reserve(pod_key, stamp, size.pod, node)
        return Admission(decision, stamp, avoid)

    @contextmanager
    def _in_turn(
        self, candidate: Candidate, standing: QuotaStatus
    ) -> Iterator[tuple[Ask, Availability, list[str]]]:
        """The cluster as it is for this person, with any place that is kept for them.

        Also gives the nodes on which a booking would end their run sooner than they are told.
        """
        line, bookings, catalog, name = self.line, self.bookings, self.catalog, candidate.name
        nothing_kept = not (line.waiters.items or bookings.all.items or self.ends)
        if nothing_kept or candidate.spec is None or not standing.enforced:
            yield *self.ask_and_room(candidate), []
            return
        pod, _, _, priced = self.size(candidate)
        seat, place, booked = bookings.bearing(catalog, standing, name, pod.demand)
        turn = line.turn(catalog, standing.account, name, pod.demand, standing.now)
        if not place and (number := line.number_of(standing.account, name)):
            place = hold_key(number)
        with self.view.promises.seen_by(place):
            ask, room = self.ask_and_room(candidate)
            stop, avoid = bookings.end_ahead(catalog, standing, name, priced.pool, pod.demand)
            yield ask._replace(turn=turn._replace(seat=seat, booked=booked, stop=stop)), room, avoid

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
        edits = dict.fromkeys(earlier, _drop_if_podless) | {stamp.run: lambda _: Change(run)}
        await self.writes.join(self.view.in_background(self.ledger.edit(edits)))

    def note_stop(self, run_id: str) -> None:
        """The hub is stopping it. That does not wait for the database."""
        run = self.ledger.runs.get(run_id)
        if run and not run.stop_code:
            self.stopping.add(run_id)
            self.view.in_background(self.ledger.amend(run_id, stop_code="stopped"))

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
        wanted = bool(run.stamp.idle and server and self.line.waits_for(server))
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
                self.usage.stop_of(run, payers.now, wanted),
                self.bookings.stop_of(run.stamp.run),
                end_of_booking(run.stamp.booked_until),
            ),
        )

    def _work_out_size(self, name: str, pod: EffectivePod) -> Sized:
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

    def _adopt(self, pod: UnstampedPod) -> Stamp | None:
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

    def restarts_elsewhere(self, server: WorkloadPod) -> bool:
        template = self.catalog.templates.get(server.stamp.template)
        return bool(template and template.restart == "on_node_loss")

    def unclaimed(self) -> list[Run]:
        """The runs for which the hub has no server."""
        running = self.people.running()
        return [
            run
            for run in self.ledger.runs.values()
            if (run.user_name, run.server) not in running
            if not self.people.runs(self.owner_of(run), run.server, None)
        ]

    def strays(self) -> list[str]:
        """Our pods that hold resources for no server of the hub's."""
        servers = filter(None, map(self.server_of, self.unclaimed()))
        return [server.key for server in servers if not server.terminating]

    def _stamp(
        self,
        run: str,
        account: str,
        name: str,
        priced: Priced,
        team: str | None,
    ) -> Stamp:
        template, paying = self.catalog.templates.get(name), self.catalog.teams.get(team or "")
        return Stamp(
            self.ledger.installation,
            run,
            account,
            dict(priced.charge),
            name,
            priced.pool,
            team,
            paying.cost_center if paying else None,
            self.catalog.currency,
            max_hours=template.max_hours if template else None,
            extend_to_hours=template.extend_to_hours if template else None,
            unit_rates={unit: rate for unit, rate in priced.unit_rates.items() if rate},
            grace=template.before_stop.grace if template and template.before_stop else 0,
            idle=IdleTerms.of(template.idle) if template and template.idle else None,
        )


def _drop_if_podless(run: Run | None) -> Change:
    return Change(run if run and run.pod_uid else None)
