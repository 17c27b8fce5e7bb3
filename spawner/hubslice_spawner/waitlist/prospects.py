"""What the start of someone on the waitlist would be told now."""

from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..admission.holdings import Holdings
from ..admission.promises import Promises
from ..admission.quotas import QuotaTracker
from ..admission.sizing import Candidate
from ..admission.starts import Admission
from ..cluster.estimate import read_estimate
from ..cluster.occupancy import Occupancy
from ..policy.availability import Availability
from ..policy.decision import Decision, decide
from ..policy.people import Person, teams_of
from ..policy.quota import QuotaStatus
from ..policy.stamp import account_scope
from ..store.waitlist import WaitlistEntry
from .waitlist import Obstacle, hold_key


@dataclass
class Prospects:
    """Each answer is net of the pod that the start would replace."""

    _catalog: Callable[[], Catalog]
    _admission: Admission
    _quotas: QuotaTracker
    _holdings: Holdings
    _promises: Promises
    _occupancy: Occupancy
    _has_open_booking: Callable[[Person], bool]

    async def decision(self, person: Person, entry: WaitlistEntry) -> Decision:
        return self._admission.decide(_candidate(entry), await self._quota(person, entry))

    async def obstacle(self, person: Person, entry: WaitlistEntry) -> Obstacle | None:
        """What would refuse them, were a place free."""
        quota = await self._quota(person, entry)
        ask, _ = self._admission.assess(_candidate(entry))
        decision = decide(ask, quota, Availability(1))
        why = f"{decision.status}. {decision.reason}"
        return Obstacle(why, ask.opening.opens_at) if decision.refused else None

    async def has_seat(self, person: Person, entry: WaitlistEntry) -> bool:
        return self._has_open_booking(person) and (await self.decision(person, entry)).has_seat

    def has_place(self, number: int, entry: WaitlistEntry) -> bool:
        key = hold_key(number)
        with self._promises.seen_by(key), self._occupancy.without(entry.pod_key):
            ask, availability = self._admission.assess(_candidate(entry))
        scales_up = ask.nodes_to_come and not ask.opening.rest
        return bool((availability.free and key in self._promises.held) or scales_up)

    async def _quota(self, person: Person, entry: WaitlistEntry) -> QuotaStatus:
        teams, named = teams_of(self._catalog(), person), entry.options.get("team")
        payers = await self._quotas.payers(person, [named] if named in teams else teams[:1])
        held = self._holdings.of(account_scope(person.account))
        with self._holdings.without(held.keys() & {entry.pod_key}):
            return self._quotas.status(payers)


def _candidate(entry: WaitlistEntry) -> Candidate:
    return Candidate(entry.template, read_estimate(entry.estimate).spec, entry.kind)
