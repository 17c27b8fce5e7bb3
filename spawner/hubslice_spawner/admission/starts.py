"""Feeds the decision function, and reserves a place for each start that it lets through."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from hubslice_config import Catalog

from ..cluster.occupancy import Occupancy
from ..cluster.placement import Demand
from ..nodes.schedule import OpeningSchedule
from ..policy.availability import Availability
from ..policy.decision import Ask, Decision, State, decide
from ..policy.quota import QuotaStatus
from ..policy.sizes import Enlargement
from ..policy.stamp import Stamp
from ..policy.stops import Stop
from ..policy.turns import Seating, Turn
from .capacity import Capacity
from .promises import Promises
from .quotas import Payers, QuotaTracker
from .reservations import Reservations
from .sizing import Candidate, Sizer, new_stamp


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


@dataclass
class Admission:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _installation: str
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
        if self._waitlist.keeps_places or self._bookings.keeps_places:
            await self._capacity.until_known()

    def assess(self, candidate: Candidate) -> tuple[Ask, Availability]:
        """For a passer-by, whatever their quota."""
        pod, ask, pool, priced = self._sizer.size(candidate)
        opening = self._schedule.opening(
            self._catalog(), candidate.name, priced.pool, self._clock()
        )
        ask = ask._replace(opening=opening) if any(opening) else ask
        if candidate.spec is None:
            return ask, Availability(None, cause="Its size is set when it starts.")
        availability = self._capacity.availability(pod)
        if pool and pool.autoscale and not availability.free:
            ask = ask._replace(nodes_to_come=self._capacity.nodes_to_come(pool))
        return ask, availability

    def decide(self, candidate: Candidate, quota: QuotaStatus) -> Decision:
        with self._in_turn(candidate, quota) as (ask, availability, _):
            return decide(ask, quota, availability)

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
        (pod, _, _, priced), account = self._sizer.size(candidate), payers.person.account
        with self._reservations.replacing(pod_key, account):
            quota = self._quotas.status(payers, ("", larger) if larger else None)
            with self._in_turn(candidate, quota) as (ask, availability, avoid):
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
        stamp = replace(
            terms,
            grant_id=decision.grant.id if decision.grant else None,
            shown_end=decision.stop.at if decision.stop else None,
            booked_until=decision.booked_until,
        )
        self._reservations.reserve(pod_key, stamp, pod, node)
        return Verdict(decision, stamp, avoid)

    @contextmanager
    def _in_turn(
        self, candidate: Candidate, quota: QuotaStatus
    ) -> Iterator[tuple[Ask, Availability, list[str]]]:
        """The cluster as it is for this person, with any place that is kept for them.

        Also gives the nodes on which a booking would end their run sooner than they are told.
        """
        waitlist, bookings, name = self._waitlist, self._bookings, candidate.name
        takes_turns = waitlist.bears_on_starts or bookings.keeps_places
        if not takes_turns or candidate.spec is None or not quota.enforced:
            yield *self.assess(candidate), []
            return
        (pod, _, _, priced), catalog = self._sizer.size(candidate), self._catalog()
        seat, place, booked = bookings.seating(catalog, quota, name, pod.demand)
        turn = waitlist.turn(catalog, quota, name, pod.demand)
        with self._promises.seen_by(place or waitlist.hold_of(quota.account, name)):
            ask, availability = self.assess(candidate)
            stop, avoid = bookings.end_ahead(catalog, quota, name, priced.pool, pod.demand)
            turn = turn._replace(seat=seat, booked=booked, stop=stop)
            yield ask._replace(turn=turn), availability, avoid
