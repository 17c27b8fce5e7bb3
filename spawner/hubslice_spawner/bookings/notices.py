"""Tells admins, and whoever made a booking, that it can no longer be kept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..notices.alerts import Alerts
from ..notices.notice import Notice
from ..notices.notifier import Notifier
from ..policy.people import Person
from ..store.bookings import Booking
from ..store.cached_table import CachedTable
from ..store.workloads import WorkloadKey
from .checks import DORMANT, BookingChecks
from .seats import Bookings


@dataclass
class BookingNotices:
    _clock: Callable[[], int]
    _table: CachedTable[Booking]
    _bookings: Bookings
    _checks: BookingChecks
    _alerts: Alerts
    _notifier: Notifier

    def __post_init__(self) -> None:
        self._since: dict[tuple[int, str], int] = {}  # by booking and words, since when

    def renew(self) -> None:
        found = [(n, it) for n in self._bookings.all for it in self._checks.troubles_of(n)]
        dormant = "; ".join(it.detail for _, it in found if it.heading is DORMANT)
        others = "; ".join(it.detail for _, it in found if it.heading is not DORMANT)
        advice = "Put that back in the catalog, or cancel the booking."
        self._alerts.set("dormant bookings", f"{dormant}. {advice}" if dormant else None)
        self._alerts.set(
            "bookings", f"Not every booking can be kept: {others}." if others else None
        )

        keys = [
            (n, f"Your booking of {it.detail}. Book again, or ask an admin.") for n, it in found
        ]
        self._since = {key: self._since.get(key) or self._clock() for key in keys}

    async def tell_bookers(self) -> None:
        """Through the receivers, once, however often the hub starts."""
        for number, booking in list(self._table.items.items()):
            told = frozenset(words for of, words in self._since if of == number)
            if told != booking.told:
                await self._table.amend(number, told=told)
                if booker := self._bookings.booker_of(booking):
                    for words in sorted(told - booking.told):
                        self._notifier.of_booking(booker.name, words)

    async def notices_of(self, person: Person, only: WorkloadKey | None) -> Iterable[Notice]:
        return [
            Notice(
                f"booking:{number}:{since}:{words}", since, "info", "warning", "booked", (words,)
            )
            for (number, words), since in self._since.items()
            if (booking := self._bookings.all.get(number))
            if (booker := self._bookings.booker_of(booking)) and booker.account == person.account
        ]
