"""Places in line, and bookings. Each row is one struct, as JSON."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from .tables import metadata


def _shelf(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("state", sa.UnicodeText, nullable=False),
        sqlite_autoincrement=True,  # or a stale page could cancel the next booking
    )


LINE, BOOKINGS = _shelf("hubslice_line"), _shelf("hubslice_bookings")


class WaitlistEntry(Struct, frozen=True, omit_defaults=True):
    """A person has one place in line at most."""

    account: str
    server: str
    pod_key: str
    options: dict[str, Any]
    """As for a start: `profile`, and any choices."""
    outline: str
    """An `PodEstimate`, as JSON, so that places are kept from a hub's first moment."""
    joined_at: int
    earlier_runs: tuple[str, ...] = ()
    auto_start: bool = False
    held_until: int | None = None

    @property
    def template(self) -> str:
        return str(self.options["profile"])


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
    outline: str
    team: str | None = None
    """Of the lead who made it."""
    claimants: tuple[str, ...] = ()
    """The accounts that have taken a seat. It stays theirs until the end."""

    def is_open(self, now: int) -> bool:
        return self.opens_at <= now < self.ends_at
