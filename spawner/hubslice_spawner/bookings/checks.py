"""What the catalog and the cluster have against each booking."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from msgspec.structs import replace

from hubslice_config import Catalog

from ..admission.sizing import Candidate, Sizer
from ..cluster.estimate import read_estimate
from ..cluster.view import ClusterView
from ..hub.people import People
from ..pacing import in_turns
from ..policy.quota import Limit
from ..policy.troubles import Heading, Trouble
from ..policy.words import count, name_of, show
from ..store.bookings import Booking
from ..workloads.drivers import Driver
from .seats import Bookings
from .terms import NOTICE_SECONDS, describe, opening_of
from .usability import Usability

_SLIP_SECONDS = 600
"""An edit that is rolled back within this time has changed nothing."""
DORMANT = Heading("booking", "bookings", "hold no seats", has_own_alert=True)
_LACKING = Heading("booking", "bookings", "lack seats", has_own_alert=True)
_CLOSED = Heading("booking", "bookings", "fall outside opening hours", has_own_alert=True)
_OVER_QUOTA = Heading("booking", "bookings", "be over a team's quota", has_own_alert=True)
_NO_GROUP = Heading("booking", "bookings", "be for no group", has_own_alert=True)
_UNUSABLE = Heading("booking", "bookings", "be of no use", has_own_alert=True)


async def under_catalog(
    catalog: Catalog, driver: Driver, bookings: Mapping[int, Booking], now: int
) -> dict[int, Booking]:
    """Each with its template's present size. One whose template or team is gone lies dormant."""
    found = {}
    async for number, booking in in_turns(bookings.items()):
        try:
            estimate = driver.estimate_for_groups([booking.group], booking.template)
            is_dormant = booking.team not in (None, *catalog.teams)
        except ValueError:
            is_dormant = True
        if is_dormant:
            found[number] = replace(booking, dormant_since=booking.dormant_since or now)
        else:
            encoded = estimate.encode() if estimate else booking.estimate
            found[number] = replace(booking, dormant_since=None, estimate=encoded)
            # Those whom it displaced have seen their end lifted, and it is too late to tell them.
            was_away = now > (booking.dormant_since or now) + _SLIP_SECONDS
            if was_away and booking.opens_at < now + NOTICE_SECONDS:
                found[number] = replace(found[number], displaces=frozenset())
    return found


def at_once_with(booking: Booking, others: Iterable[Booking]) -> Iterator[list[Booking]]:
    """The others that are open as it opens, and as each of them does."""
    beside = [each for each in others if each.overlaps(booking)]
    for moment in {max(each.opens_at, booking.opens_at) for each in (booking, *beside)}:
        yield [each for each in beside if each.is_open(moment)]


@dataclass
class BookingChecks:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _bookings: Bookings
    _usability: Usability
    _sizer: Sizer
    _view: ClusterView

    def __post_init__(self) -> None:
        self._of_groups: dict[int, tuple[Heading, str]] = {}

    async def look_at_groups(self) -> None:
        """This takes queries, so `troubles_of` gives what was found last."""
        found: dict[int, tuple[Heading, str]] = {}
        now, exists = self._clock(), cache(self._people.has_group)
        coming = sorted(self._bookings.active.items(), key=lambda each: each[1].starts_at)
        first_of_series: dict[object, int] = {}
        for number, booking in coming:
            if now >= booking.lapses_at:
                continue  # it keeps nothing for those who have not come
            if exists(booking.group) or (booking.awaits_group and now < booking.opens_at):
                series = (booking.group, booking.template, booking.team, booking.seats)
                first_of_series.setdefault(series, number)
            else:
                has = "has yet to see" if booking.awaits_group else "no longer has"
                found[number] = _NO_GROUP, f"is for a group that the hub {has}"
        asked = {
            number: booking for number, booking in coming if number in first_of_series.values()
        }
        for number in await self._usability.useless(asked):
            why = "lack an approval, quota or budget for it"
            found[number] = _UNUSABLE, f"keeps seats for people who {why}"
        self._of_groups = found

    async def troubles(self) -> list[Trouble]:
        await self.look_at_groups()
        return [it for number in self._bookings.all for it in self.troubles_of(number)]

    def troubles_of(self, number: int) -> Iterator[Trouble]:
        catalog, booking = self._catalog(), self._bookings.all[number]
        which = describe(booking, catalog)
        if booking.dormant_since is not None:
            has_team = booking.team in (None, *catalog.teams)
            why = "the group has no such template now" if has_team else "its team is gone"
            yield Trouble(DORMANT, number, f"{which} holds no seats, since {why}")
            return
        if self._view.knows_capacity and (seats := self._bookings.lacking(number)):
            yield Trouble(_LACKING, number, f"{which} lacks {count(seats, 'seat')}", seats)
        if opening_of(catalog, booking.template, booking.starts_at, booking.ends_at) is None:
            yield Trouble(_CLOSED, number, f"{which} is not open for all of its time")
        if number in self._of_groups:
            heading, problem = self._of_groups[number]
            yield Trouble(heading, number, f"{which} {problem}")
        if booking.team:
            own = {n: it for n, it in self._bookings.active.items() if it.team == booking.team}
            kept = self._bookings.less_lapsed(own)
            if excess := self.over_the_teams_limits(kept.pop(number), kept.values()):
                yield Trouble(_OVER_QUOTA, number, f"{which} is over quota: {excess}")

    def over_the_teams_limits(self, booking: Booking, others: Iterable[Booking]) -> str:
        """With those of the others that are its team's. Empty if it is not."""

        def takes(each: Booking, resource: str) -> Fraction:
            sized = self._sizer.size(Candidate(each.template, read_estimate(each.estimate).spec))
            return each.seats * Fraction(sized.ask.charge.get(resource, 0))

        name = booking.team or ""
        team = self._catalog().teams.get(name)
        own = [each for each in others if each.team == name]
        for resource, (amount, per, _) in team.limits.items() if team else ():
            if amount is None or per:
                continue
            needed = max(
                sum(takes(each, resource) for each in (booking, *beside))
                for beside in at_once_with(booking, own)
            )
            if needed > amount:
                limit = Limit(name, resource, amount, amount)
                return (
                    f"{name}'s bookings would take {show(limit, Fraction(needed))} at once, "
                    f"and its {name_of(resource)} quota is {show(limit, amount)}"
                )
        return ""
