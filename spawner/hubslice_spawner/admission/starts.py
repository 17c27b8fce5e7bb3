"""Feeds the decision function, and reserves a place for each start that it lets through."""

import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from hubslice_config import Catalog

from ..cluster.objects import NodeTerm
from ..cluster.occupancy import Occupancy
from ..cluster.placement import Demand
from ..nodes.schedule import OpeningSchedule
from ..policy.availability import Availability, Shortage
from ..policy.decision import Ask, Decision, Opening, State, decide
from ..policy.quota import QuotaStatus
from ..policy.sizes import Enlargement, Size
from ..policy.stamp import Stamp
from ..policy.stops import Stop
from ..policy.turns import Seating, Turn
from ..store.names import StoredNames
from .capacity import Capacity
from .landings import Landing
from .promises import Promises
from .quotas import Payers, QuotaTracker
from .reservations import Reservations
from .sizing import Candidate, Sized, Sizer, new_stamp

_NONE: frozenset[int] = frozenset()
_ON_THEIR_WAY = (
    "The last nodes that its pool may add are on their way for servers that are starting"
)
_NEW_NODES_TAKEN = Availability(0, Shortage.BUSY, f"{_ON_THEIR_WAY}.")
_NEW_NODES_IN_DOUBT = Availability(None, cause=f"{_ON_THEIR_WAY}, and may have no more room.")


class WaitlistOrder(Protocol):
    @property
    def keeps_places(self) -> bool: ...

    @property
    def bears_on_starts(self) -> bool:
        """Also where nobody waits, but the wait can be foretold."""

    def turn(self, catalog: Catalog, who: QuotaStatus, template: str, demand: Demand) -> Turn: ...

    def hold_of(self, account: str, template: str) -> str | None:
        """The key under which a place is promised to them, or would be."""


class BookedSeats(Protocol):
    @property
    def keeps_places(self) -> bool: ...

    def seating(
        self, catalog: Catalog, who: QuotaStatus, template: str, demand: Demand
    ) -> Seating: ...

    def end_ahead(
        self, catalog: Catalog, who: QuotaStatus, template: str, pool: str | None, demand: Demand
    ) -> tuple[Stop | None, list[str]]: ...


class Verdict(NamedTuple):
    decision: Decision
    stamp: Stamp | None = None
    """None if it is refused."""
    avoid: Sequence[str] = ()
    """Nodes on which the pod would take what is kept for others."""
    terms: Sequence[NodeTerm] = ()
    """One of which its node must meet, so that it passes no limit of a pool."""


@dataclass
class Admission:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _installation: str
    _names: StoredNames
    _sizer: Sizer
    _quotas: QuotaTracker
    _capacity: Capacity
    _occupancy: Occupancy
    _promises: Promises
    _reservations: Reservations
    _schedule: OpeningSchedule
    _waitlist: WaitlistOrder
    _bookings: BookedSeats

    async def until_places_are_kept(self) -> None:
        """Just after the hub's start, a passer-by would otherwise get what is promised."""
        if any(it.keeps_places for it in (self._waitlist, self._bookings, self._reservations)):
            await self._capacity.until_known()

    def size(self, candidate: Candidate, quota: QuotaStatus | None = None) -> Sized:
        """Kept off the nodes whose pool is closed, or on which it would pass one of the limits."""
        return self._sizer.size(candidate, self._barred(candidate, quota))

    def depends_on_node(self, candidate: Candidate) -> bool:
        return len(self._sizer.landings(candidate)) > 1

    def assess(
        self, candidate: Candidate, quota: QuotaStatus | None = None
    ) -> tuple[Ask, Availability]:
        """Without regard to whose turn it is. `quota` only narrows its nodes."""
        return self._assess(candidate, self._barred(candidate, quota))

    def _barred(self, candidate: Candidate, quota: QuotaStatus | None) -> frozenset[int]:
        """The landings on which it fares worse than on the best that can be expected."""
        every = self._sizer.landings(candidate)
        if len(every) == 1 or (quota and not quota.enforced):
            return _NONE
        usual = self._sizer.size(candidate).ask

        def hurdles(landing: Landing) -> tuple[bool, ...]:
            opening = self._opening(candidate.name, [landing])
            if quota is None:
                return (bool(opening.closed),)
            ask = usual._replace(charge=landing.priced.charge, opening=opening)
            it = decide(ask, quota, Availability(1))
            return bool(opening.closed), it.refused > it.requestable, it.refused, bool(it.grant)

        ranks = list(map(hurdles, every))
        best = min(rank for rank, each in zip(ranks, every, strict=True) if each.is_expected)
        return frozenset(index for index, rank in enumerate(ranks) if rank > best)

    def _opening(self, template: str, landings: Sequence[Landing]) -> Opening:
        """The strictest of its own pool's and of those that it may land in."""
        catalog, now = self._catalog(), self._clock()
        pools = {pool: None for each in landings for pool in (each.priced.pool, each.host) if pool}
        openings = [self._schedule.opening(catalog, template, it, now) for it in pools or [None]]
        if len(openings) == 1 == len(landings):
            return openings[0]
        first = min(openings, key=lambda it: (not it.closed, it.stop.at if it.stop else math.inf))
        return first._replace(rest="")  # other nodes may take it

    def _assess(self, candidate: Candidate, barred: frozenset[int]) -> tuple[Ask, Availability]:
        pod, ask, pool, priced = self._sizer.size(candidate, barred)
        if len(every := self._sizer.landings(candidate)) == 1:
            opening = self._schedule.opening(
                self._catalog(), candidate.name, priced.pool, self._clock()
            )
        else:
            expected = [
                it for index, it in enumerate(every) if it.is_expected and index not in barred
            ]
            opening = self._opening(candidate.name, expected)
        ask = ask._replace(opening=opening) if any(opening) else ask
        if candidate.spec is None:
            return ask, Availability(None, cause="Its size is set when it starts.")
        availability = self._capacity.availability(pod)
        if pool and pool.autoscale and not availability.free:
            taken = self._capacity.are_new_nodes_taken(pool, pod.demand)
            ask = ask._replace(
                nodes_to_come=self._capacity.nodes_to_come(pool) if taken is False else 0
            )
            if taken is not False and availability.shortage in (Shortage.BUSY, Shortage.NO_NODES):
                availability = _NEW_NODES_TAKEN if taken else _NEW_NODES_IN_DOUBT
        return ask, availability

    def decide(self, candidate: Candidate, quota: QuotaStatus) -> Decision:
        with self._in_turn(candidate, quota, self._barred(candidate, quota)) as turn:
            ask, availability, _ = turn
            return decide(ask, quota, availability)

    def given_room(self, candidate: Candidate, quota: QuotaStatus) -> tuple[Ask, Decision]:
        """What it would be told if a place were free."""
        ask, _ = self.assess(candidate, quota)
        return ask, decide(ask, quota, Availability(1))

    def admit(
        self,
        payers: Payers,
        candidate: Candidate,
        pod_key: str,
        may_change: bool = False,
        larger: Enlargement | None = None,
    ) -> Verdict:
        """Decide and reserve in one turn of the loop, so that no two starts get one place.

        `may_change`: a hook may yet add the toleration or selector that makes the pod fit.
        """
        account = payers.person.account
        with self._reservations.replacing(pod_key, account):
            quota = self._quotas.status(payers, ("", larger) if larger else None)
            barred = self._barred(candidate, quota)
            pod, _, _, priced = self._sizer.size(candidate, barred)
            with self._in_turn(candidate, quota, barred) as (ask, availability, avoid):
                decision = decide(ask, quota, availability)
                if quota.enforced:
                    avoid += self._promises.kept_from(pod.demand)
                node = self._occupancy.likely_node(pod.demand, avoid) if availability.free else None
        if may_change and decision.state is State.NEVER_FITS:
            decision = decide(ask, quota, Availability(None))
        if decision.refused:
            return Verdict(decision)
        terms = new_stamp(
            self._catalog(),
            self._installation,
            uuid.uuid4().hex,
            kind=candidate.kind,
            account=account,
            team=next(iter(payers.teams), None),
            template_name=candidate.name,
            priced=priced,
        )
        mains = (pod.main_requests, pod.main_limits)
        size = Size(*(each.get(name, 0) for each in mains for name in ("cpu", "memory")))
        stamp = replace(
            terms,
            naming=self._names.version,
            grant_id=decision.grant.id if decision.grant else None,
            grant_ends_at=decision.grant and decision.grant.used_from(quota.now).expires_at,
            size=larger.base if larger else size,
            shown_end=decision.stop.at if decision.stop else None,
            booked_until=decision.booked_until,
            booking=ask.turn.seat.booking if ask.turn.seat and decision.booked_until else None,
        )
        self._reservations.reserve(pod_key, stamp, pod, node)
        return Verdict(decision, stamp, avoid, pod.demand.terms if barred else ())

    @contextmanager
    def _in_turn(
        self, candidate: Candidate, quota: QuotaStatus, barred: frozenset[int]
    ) -> Iterator[tuple[Ask, Availability, list[str]]]:
        """The cluster as it is for this person, with any place that is kept for them.

        Also gives the nodes on which a booking would end their run sooner than they are told.
        """
        waitlist, bookings, name = self._waitlist, self._bookings, candidate.name
        takes_turns = waitlist.bears_on_starts or bookings.keeps_places
        if not takes_turns or candidate.spec is None or not quota.enforced:
            yield *self._assess(candidate, barred), []
            return
        (pod, _, _, priced), catalog = self._sizer.size(candidate, barred), self._catalog()
        seat, place, booked = bookings.seating(catalog, quota, name, pod.demand)
        turn = waitlist.turn(catalog, quota, name, pod.demand)
        with self._promises.seen_by(place or waitlist.hold_of(quota.account, name)):
            ask, availability = self._assess(candidate, barred)
            stop, avoid = bookings.end_ahead(catalog, quota, name, priced.pool, pod.demand)
            turn = turn._replace(seat=seat, booked=booked, stop=stop)
            yield ask._replace(turn=turn), availability, avoid
