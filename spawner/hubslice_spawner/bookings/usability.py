"""Whether the people for whom seats are booked could start a server in them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from hubslice_config import Catalog

from ..admission.grants import GrantsInForce
from ..admission.quotas import QuotaTracker
from ..admission.sizing import Candidate, Sizer
from ..cluster.estimate import read_estimate
from ..hub.people import People
from ..pacing import in_turns
from ..policy.availability import Availability
from ..policy.decision import Ask, Decision, decide
from ..policy.people import Person, teams_of
from ..policy.quota import Limit, QuotaStatus
from ..policy.turns import Seat, Turn
from ..policy.words import count, sentence
from ..store.bookings import Booking
from .seats import Bookings

_RECHECK_SECONDS = 300
"""Budgets and members' teams change without a sign."""
_Taken = defaultdict[tuple[str | None, str], Fraction]
"""By team and resource."""


class _Refusal(NamedTuple):
    decision: Decision
    for_now: bool
    """Only their own budget is in the way."""


@dataclass
class Usability:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _bookings: Bookings
    _sizer: Sizer
    _quotas: QuotaTracker
    _grants: GrantsInForce

    def __post_init__(self) -> None:
        self._judged: dict[int, tuple[object, bool]] = {}

    async def useless(self, bookings: Mapping[int, Booking]) -> list[int]:
        """Those with an obstacle. To ask a class is slow, so an answer is kept while it holds."""
        shared = (self._catalog(), self._grants.ids(), self._clock() // _RECHECK_SECONDS)
        judged = {}
        for number, booking in bookings.items():
            members = frozenset(self._bookings.members_of(booking.group))
            grounds, known = (shared, booking.estimate, members), self._judged.get(number)
            if known is None or known[0] != grounds:
                known = grounds, bool(await self.obstacle(booking))
            judged[number] = known
        self._judged = judged
        return [number for number, (_, is_useless) in judged.items() if is_useless]

    async def obstacle(self, booking: Booking) -> str:
        """Why some of its seats would stay empty though members want them, if they would."""
        booker, asks = self._bookings.booker_of(booking), self._asks(booking)
        able, spent, serves_class, refusal = 0, 0, False, None
        taken: _Taken = defaultdict(Fraction)
        async for person in in_turns(await self._members(booking.group)):
            is_booker = booker is not None and booker.account == person.account
            refused = await self._seat(booking, asks, person, taken)
            if refused is None:
                able += 1
                serves_class |= not is_booker
            elif not is_booker:  # who may only be teaching
                spent += refused.for_now
                refusal = refusal if refusal and not refusal.for_now else refused
            # One student who has spent their own budget must not cost the class its booking.
            if able + spent * serves_class >= booking.seats:
                return ""
        if not (able or refusal):  # whoever joins the group stands for the class
            refusal = await self._seat(booking, asks, Person("", "", (booking.group,)), taken)
        if refusal is None or (serves_class and refusal.for_now):
            return ""
        return self._in_words(booking, able + spent * serves_class, refusal.decision)

    async def _members(self, group: str) -> list[Person]:
        """Those in the fewest teams first, since the others have more ways to pay."""
        accounts = in_turns(sorted(self._bookings.members_of(group)))
        people = [self._people.with_account(account) async for account in accounts]
        members = (person for person in people if person and person.is_in(group))
        return sorted(members, key=lambda person: len(teams_of(self._catalog(), person)))

    def _in_words(self, booking: Booking, able: int, refusal: Decision) -> str:
        who = f"Only {able} in {booking.group}" if able else f"Nobody in {booking.group}"
        # A lead is not shown the limits of other teams, or of people outside their own.
        words = f"{refusal.status}." if booking.team else refusal.reason
        why = f"{who} could start {self._catalog().title_of(booking.template)}."
        why += f" {'The others' if able else 'They'} would read: \u201c{words}\u201d"
        if refusal.requestable and booking.team:
            why += f" Your booking lifts that only for members of team {booking.team}."
        fewer = f"Book {count(able, 'seat')}, or " if able else ""
        return f"{why} " + sentence(fewer + ("ask an admin" if booking.team else "lift that first"))

    def _asks(self, booking: Booking) -> list[Ask]:
        """One for each kind of node, since a start keeps off those that its owner cannot afford."""
        candidate = Candidate(booking.template, read_estimate(booking.estimate).spec)
        landings = dict(enumerate(self._sizer.landings(candidate)))
        return [
            self._sizer.size(candidate, frozenset(landings) - {index}).ask
            for index, landing in landings.items()
            if landing.is_expected
        ] or [self._sizer.size(candidate).ask]

    async def _seat(
        self, booking: Booking, asks: list[Ask], person: Person, taken: _Taken
    ) -> _Refusal | None:
        """Adds their seat to `taken`, if any of their teams can pay for it beside the others."""
        refusal = None
        for teams in [[team] for team in teams_of(self._catalog(), person)] or [[]]:
            quota = await self._quota_at_start(booking, person, teams, taken)
            seat = Seat(self._bookings.lifts(booking, person.account, teams), booking.ends_at)
            for ask in (each._replace(turn=Turn(seat=seat)) for each in asks):
                decision = decide(ask, quota, Availability(1))
                if not decision.refused:
                    for team, resource in product(teams, ask.charge):
                        taken[team, resource] += ask.charge[resource]
                    return None
                others = [limit for limit in quota.limits if not _is_own_budget(limit)]
                without = decide(ask, quota._replace(limits=others), Availability(1))
                refusal = refusal or _Refusal(decision, not without.refused)
        return refusal

    async def _quota_at_start(
        self, booking: Booking, person: Person, teams: list[str], taken: _Taken
    ) -> QuotaStatus:
        """With no other server running than the seats that are taken."""
        quota = self._quotas.status(await self._quotas.payers(person, teams))
        start = max(booking.starts_at, quota.now)
        limits = [
            limit if limit.budget else limit._replace(used=taken[limit.team, limit.resource])
            for limit in quota.limits
            # Of a budget for another period, nothing is known yet.
            if not limit.budget or limit.budget.window.start <= quota.now
            if not limit.budget or start < limit.budget.window.end
        ]
        grants = self._grants.of(person, teams, start).values()
        spare = {it.wish.template: it for it in grants if it.wish.kind == "template"}
        return quota._replace(limits=limits, spare_grants=spare)


def _is_own_budget(limit: Limit) -> bool:
    """One of 0 is a ban, which no new period ends."""
    return bool(limit.budget and limit.limit and not limit.team)
