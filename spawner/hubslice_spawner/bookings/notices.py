"""Tells admins, and whoever made a booking, that it can no longer be kept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..notices.alerts import Alerts
from ..notices.notice import Notice
from ..notices.notifier import Notifier
from ..policy.people import Person
from ..store.workloads import WorkloadKey
from .checks import DORMANT, BookingChecks
from .seats import Bookings


@dataclass
class BookingNotices:
    _clock: Callable[[], int]
    _bookings: Bookings
    _checks: BookingChecks
    _alerts: Alerts
    _notifier: Notifier

    def __post_init__(self) -> None:
        self._told: dict[tuple[int, str], int] = {}  # by booking and words, since when

    def renew(self) -> None:
        found = [(n, it) for n in self._bookings.all for it in self._checks.troubles_of(n)]
        dormant = "; ".join(it.detail for _, it in found if it.heading is DORMANT)
        others = "; ".join(it.detail for _, it in found if it.heading is not DORMANT)
        advice = "Put the template back, or cancel the booking."
        self._alerts.set("dormant bookings", f"{dormant}. {advice}" if dormant else None)
        self._alerts.set(
            "bookings", f"Not every booking can be kept: {others}." if others else None
        )

        told = {}
        for number, trouble in found:
            key = number, f"Your booking of {trouble.detail}. Book again, or ask an admin."
            told[key] = self._told.get(key) or self._clock()
            booker = key not in self._told and self._bookings.booker_of(self._bookings.all[number])
            if booker:
                self._notifier.of_booking(booker.name, key[1])
        self._told = told

    async def notices_of(self, person: Person, only: WorkloadKey | None) -> Iterable[Notice]:
        return [
            Notice(
                f"booking:{number}:{since}:{words}", since, "info", "warning", "booked", (words,)
            )
            for (number, words), since in self._told.items()
            if (booking := self._bookings.all.get(number))
            if (booker := self._bookings.booker_of(booking)) and booker.account == person.account
        ]
