"""What the start of someone on the waitlist would be told now."""

from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..admission.promises import Promises
from ..admission.quotas import QuotaTracker
from ..admission.reservations import Reservations
from ..admission.sizing import Candidate
from ..admission.starts import Admission
from ..cluster.effective_pod import EffectivePod
from ..cluster.estimate import PodEstimate, read_estimate
from ..cluster.occupancy import Occupancy
from ..policy.decision import Decision, State, capacity_of
from ..policy.errors import Refused
from ..policy.payers import team_named_in, teams_to_choose_from, with_paying_team
from ..policy.people import Person
from ..policy.quota import QuotaStatus
from ..store.waitlist import WaitlistEntry
from ..workloads.drivers import Drivers
from ..workloads.restart_plans import within_reach
from .reach import read_reach
from .waitlist import Obstacle, hold_key


@dataclass
class Prospects:
    """Each answer is net of the pod that the start would replace."""

    _catalog: Callable[[], Catalog]
    _admission: Admission
    _quotas: QuotaTracker
    _reservations: Reservations
    _promises: Promises
    _occupancy: Occupancy
    _has_open_booking: Callable[[Person], bool]

    async def decision(self, person: Person, entry: WaitlistEntry) -> Decision:
        return self._admission.decide(_candidate(entry), await self._quota(person, entry))

    async def obstacle(self, person: Person, entry: WaitlistEntry) -> Obstacle | None:
        """What would refuse them, were a place free."""
        quota = await self._quota(person, entry)
        ask, decision = self._admission.given_room(_candidate(entry), quota)
        if decision.refused:
            return Obstacle(f"{decision.status}. {decision.reason}", ask.opening.opens_at)
        if entry.reach and ask.fixed_pool and self._is_out_of_reach(entry):
            return Obstacle("No node that can reach your storage can run it.")
        return None

    def _is_out_of_reach(self, entry: WaitlistEntry) -> bool:
        def fits(candidate: Candidate) -> bool:
            return capacity_of(*self._admission.assess(candidate)).state is not State.NEVER_FITS

        anywhere = _candidate(entry)
        return fits(anywhere) and not fits(within_reach(anywhere, read_reach(entry.reach)))

    async def pod_of(self, person: Person, entry: WaitlistEntry) -> EffectivePod | None:
        """Where it must keep off some pools, so that no place is held for them there."""
        candidate = _candidate(entry)
        if not self._admission.depends_on_node(candidate):
            return None
        return self._admission.size(candidate, await self._quota(person, entry)).pod

    async def has_seat(self, person: Person, entry: WaitlistEntry) -> bool:
        return self._has_open_booking(person) and (await self.decision(person, entry)).has_seat

    def has_place(self, number: int, entry: WaitlistEntry) -> bool:
        key = hold_key(number)
        with self._promises.seen_by(key), self._occupancy.without(entry.pod_key):
            ask, availability = self._admission.assess(_candidate(entry))
        scales_up = ask.nodes_to_come and not ask.opening.rest
        return bool((availability.free and key in self._promises.held) or scales_up)

    async def _quota(self, person: Person, entry: WaitlistEntry) -> QuotaStatus:
        """Of someone who has yet to choose, with a team that could pay if there is one."""
        catalog = self._catalog()
        choices = teams_to_choose_from(catalog, person, entry.options.get("team"))
        if not choices:
            options = with_paying_team(catalog, person, entry.options)
            return await self._quota_with(person, entry, team_named_in(options))
        for team in choices:
            quota = await self._quota_with(person, entry, [team])
            if not self._admission.given_room(_candidate(entry), quota)[1].refused:
                break
        return quota

    async def _quota_with(
        self, person: Person, entry: WaitlistEntry, teams: list[str]
    ) -> QuotaStatus:
        payers = await self._quotas.payers(person, teams)
        with self._reservations.without_quota_of(entry.pod_key, person.account):
            return self._quotas.status(payers)


async def estimate_anew(drivers: Drivers, entry: WaitlistEntry) -> PodEstimate:
    """Raises Refused for a template or a choice that is no longer on offer to them."""
    try:
        estimate = await drivers[entry.kind].estimate(entry.workload, entry.options)
    except ValueError as error:
        raise Refused(409, str(error)) from None
    if estimate is None:
        raise Refused(409, "It is no longer on offer with the choices that you made.")
    return estimate


def _candidate(entry: WaitlistEntry) -> Candidate:
    return Candidate(entry.template, read_estimate(entry.estimate).spec, entry.kind)
