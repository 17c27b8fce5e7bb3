"""Bookings."""

from msgspec import Struct, field


class Booking(Struct, frozen=True, omit_defaults=True):
    template: str
    seats: int
    group: str
    starts_at: int
    ends_at: int
    opens_at: int
    """A little before the start."""
    lapses_at: int
    by: str
    estimate: str = field(name="outline")
    """A `PodEstimate` of one seat, as JSON."""
    team: str | None = None
    """Of the lead who made it."""
    claimants: tuple[str, ...] = ()
    """The accounts that have taken a seat. It stays theirs until the end."""
    dormant_since: int | None = None
    """While its template or team is gone from the catalog. It holds no seats then."""
    told: frozenset[str] = frozenset()
    """What has been sent to the person who made it, of the troubles that it has now."""
    by_account: str = ""
    displaces: frozenset[str] | None = None
    """The runs that have been told that it ends them. None, as from 0.2.0, until it is planned."""

    def is_open(self, now: int) -> bool:
        return self.opens_at <= now < self.ends_at

    def overlaps(self, other: "Booking") -> bool:
        return other.opens_at < self.ends_at and self.opens_at < other.ends_at
