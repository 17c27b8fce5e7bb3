"""The terms on which a pod was started. They are written on its pod, and never change."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import msgspec

from hubslice_config.charges import resized

from .idle import IdleTerms
from .sizes import Size

ANNOTATION = "hubslice/stamp"
NOTEBOOK = "notebook"
"""The kind of workload that a stamp stands for unless it names another."""


class Stamp(msgspec.Struct, frozen=True, omit_defaults=True):
    installation: str
    run: str
    account: str
    charge: dict[str, Fraction]
    template: str = ""
    pool: str | None = None
    team: str | None = None
    cost_center: str | None = None
    currency: str | None = None
    grant_id: int | None = None
    max_hours: float | None = None
    extend_to_hours: float | None = None
    unit_rates: dict[str, Fraction] = {}
    grace: int = 0
    """Seconds that its `before_stop` command may take."""
    idle: IdleTerms | None = None
    shown_end: int | None = None
    """The forced stop that its owner saw as they started it."""
    booked_until: int | None = None
    """The end of the booking without which it could not have started."""
    kind: str = NOTEBOOK
    """Of the workload that it runs."""
    booking: int | None = None
    """The number of that booking. 0.2.0 did not note it."""
    is_highest: bool = False
    """The charge depends on a node that is not known yet."""
    is_placed: bool = False
    """The charge is that of its node. This is noted on the run, since the pod is made before."""
    naming: int = 0
    """How many renamings its names have been through."""
    grant_ends_at: int | None = None
    """As it stood at the start. Only read if the database has lost that grant."""
    size: Size | None = None
    """Before any grant enlarged it. Only read if the database has lost that too."""

    @property
    def teams(self) -> list[str]:
        """The one that pays, if any."""
        return [self.team] if self.team else []

    @property
    def scopes(self) -> tuple[str, ...]:
        """Whose limits it counts against."""
        own = account_scope(self.account)
        return (own, team_scope(self.team)) if self.team else (own,)

    def resized(self, requests: Mapping[str, int]) -> "Stamp":
        """The pod is the truth: a resize, a webhook or a LimitRange may have changed its size."""
        return msgspec.structs.replace(self, charge=resized(self.charge, self.unit_rates, requests))

    def encode(self) -> str:
        return msgspec.json.encode(self, enc_hook=str).decode()

    @classmethod
    def decode(cls, text: str) -> "Stamp":
        """Raises ValueError for anything but a stamp."""
        return msgspec.json.decode(text, type=cls, dec_hook=read_fraction)


def account_scope(account: str) -> str:
    return f"account:{account}"


def team_scope(team: str) -> str:
    return f"team:{team}"


def read_fraction(kind: type, text: Any) -> Fraction:
    try:
        return Fraction(text)
    except ArithmeticError as error:
        raise ValueError(error) from None
