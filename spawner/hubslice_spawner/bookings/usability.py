"""Whether the people for whom seats are booked could start a server in them."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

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
from ..policy.turns import Seat, Turn
from ..store.bookings import Booking
from .seats import Bookings


@dataclass
class Usability:
    _catalog: Callable[[], Catalog]
    _people: People
    _bookings: Bookings
    _sizer: Sizer
    _quotas: QuotaTracker
    _grants: GrantsInForce

    async def obstacle(self, booking: Booking, seats: int) -> str:
        """Why some of that many seats would stay empty though members want them, if they would."""
        accounts = sorted(self._bookings.members_of(booking.group))
        booker, asks = self._bookings.booker_of(booking), self._asks(booking)
        able, refusal = 0, None
        async for account in in_turns(accounts):
            person = self._people.with_account(account)
            if not (person and person.is_in(booking.group)):
                continue
            if (refused := await self._refusal(booking, asks, person)) is None:
                if (able := able + 1) >= seats:
                    return ""
            elif not (booker and booker.account == person.account):  # who may only be teaching
                refusal = refusal or refused
        if not (able or refusal):  # whoever joins the group stands for the class
            refusal = await self._refusal(booking, asks, Person("", "", (booking.group,)))
        if refusal is None:
            return ""
        who = f"Only {able} in {booking.group}" if able else f"Nobody in {booking.group}"
        why = f"{who} could start {self._catalog().title_of(booking.template)}."
        why += f" {'The others' if able else 'They'} would read: \u201c{refusal.reason}\u201d"
        if refusal.requestable and booking.team:
            why += (
                f" Your booking lifts that only for members of team {booking.team}. Ask an admin."
            )
        return why

    def _asks(self, booking: Booking) -> list[Ask]:
        """One for each kind of node, since a start keeps off those that its owner cannot afford."""
        candidate = Candidate(booking.template, read_estimate(booking.estimate).spec)
        landings = dict(enumerate(self._sizer.landings(candidate)))
        return [
            self._sizer.size(candidate, frozenset(landings) - {index}).ask
            for index, landing in landings.items()
            if landing.is_expected
        ] or [self._sizer.size(candidate).ask]

    async def _refusal(self, booking: Booking, asks: list[Ask], person: Person) -> Decision | None:
        """With no other server running, and whichever of their teams pays."""
        refusal = None
        for teams in [[team] for team in teams_of(self._catalog(), person)] or [[]]:
            quota = self._quotas.status(await self._quotas.payers(person, teams))
            start = max(booking.starts_at, quota.now)
            limits = [
                limit if limit.budget else limit._replace(used=Fraction(0))
                for limit in quota.limits
                # Of a budget for another period, nothing is known yet.
                if not limit.budget or limit.budget.window.start <= quota.now
                if not limit.budget or start < limit.budget.window.end
            ]
            grants = self._grants.of(person, teams, start).values()
            spare = {it.wish.template: it for it in grants if it.wish.kind == "template"}
            quota = quota._replace(limits=limits, spare_grants=spare)
            seat = Seat(self._bookings.lifts(booking, person.account, teams), booking.ends_at)
            for ask in asks:
                decision = decide(ask._replace(turn=Turn(seat=seat)), quota, Availability(1))
                if not decision.refused:
                    return None
                refusal = refusal or decision
        return refusal
