"""Whether a new booking's seats fit beside the others, and who would have to make way."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog

from ..cluster.resource_quotas import namespace_availability
from ..cluster.rules import ClusterRules
from ..policy.errors import Refused
from ..policy.words import count
from ..store.bookings import Booking
from ..store.ledger import Ledger
from .checks import BookingChecks, at_once_with
from .seat_plan import SeatPlan
from .seats import Bookings
from .terms import NOTICE_SECONDS, describe
from .warm_ups import arrangements

NEW = 2**31
"""The number of the booking that is being made."""


class Fit(NamedTuple):
    booking: Booking
    others: dict[int, Booking]
    plan: SeatPlan
    ended: list[str]
    """The runs whose owners must be told."""


@dataclass
class Fitting:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _bookings: Bookings
    _ledger: Ledger
    _ends: Mapping[str, int]
    _checks: BookingChecks
    _rules: ClusterRules

    def best(self, booking: Booking) -> Fit:
        """That which stops the fewest. Raises Refused with what is in the way of every one."""
        catalog, active = self._catalog(), self._bookings.active
        before = self._bookings.planned(catalog, active)
        fits, refusals = [], []
        for arrangement in arrangements(catalog, booking, active, self._clock()):
            try:
                fits.append(self._fit(*arrangement, before))
            except Refused as refusal:
                refusals.append(refusal)
        if not fits:
            raise refusals[-1]  # that of the shortest warm-ups
        return min(fits, key=lambda fit: len(fit.ended))

    def _fit(self, booking: Booking, others: dict[int, Booking], before: SeatPlan) -> Fit:
        kept = self._bookings.less_lapsed(others).values()
        if excess := self._checks.over_the_teams_limits(booking, kept):
            raise Refused(409, f"Team {excess}. Ask an admin.")
        self._refuse_if_over_the_hubs_share(booking, kept)
        # The others may have to make way for it, and then displace people in their turn.
        free = {
            number: each if before.lacking[number] else replace(each, displaces=None)
            for number, each in others.items()
        }
        after = self._bookings.planned(self._catalog(), free | {NEW: booking})
        if (more := sum(after.lacking.values()) - sum(before.lacking.values())) > 0:
            raise Refused(409, self._why_crowded(booking, others.values(), more))
        return Fit(
            booking, others, after, self._newly_ended(others | {NEW: booking}, before, after)
        )

    def _refuse_if_over_the_hubs_share(self, booking: Booking, kept: Iterable[Booking]) -> None:
        pod_of, quotas = self._bookings.pod_of, self._rules.resource_quotas.values()
        unused = [replace(quota, status=replace(quota.status, used={})) for quota in quotas]
        for others in at_once_with(booking, kept):
            taken = [pod for each in others for pod in [pod_of(each)] * each.seats]
            share = namespace_availability(pod_of(booking), unused, taken)
            if share and (share.free or 0) < booking.seats:
                fit = f"Only {share.free} of {count(booking.seats, 'seat')} would fit"
                raise Refused(409, f"{fit} in the hub's share of the cluster.")

    def _why_crowded(self, booking: Booking, others: Iterable[Booking], lacking: int) -> str:
        beside = "; ".join(describe(it, self._catalog()) for it in filter(booking.overlaps, others))
        where = f"beside the bookings of {beside}" if beside else "on its nodes"
        fit = max(booking.seats - lacking, 0)
        return f"Only {fit} of {count(booking.seats, 'seat')} would fit {where}."

    def _newly_ended(
        self, bookings: Mapping[int, Booking], before: SeatPlan, after: SeatPlan
    ) -> list[str]:
        """Refuses a booking that would cut a running server short without good notice."""

        def end_of(run: str, plan: SeatPlan) -> float:
            booked = bookings[plan.must_end[run]].opens_at if run in plan.must_end else float("inf")
            return min(booked, self._ends.get(run, booked))

        ended = [run for run in after.must_end if end_of(run, after) < end_of(run, before)]
        if sudden := [run for run in ended if end_of(run, after) < self._clock() + NOTICE_SECONDS]:
            raise Refused(
                409,
                f"It would stop {count(len(sudden), 'running server')}, which takes a day's "
                "notice. Book fewer seats or a later day, or have them stopped first.",
            )
        # Also those that only an extension would bring so far.
        return ended + [
            run.id
            for run in map(self._ledger.runs.get, after.must_end.keys() - before.must_end.keys())
            if run and run.id not in ended and self._ends.get(run.id) == run.time_up_at
            if run.may_run_past(bookings[after.must_end[run.id]].opens_at)
        ]
