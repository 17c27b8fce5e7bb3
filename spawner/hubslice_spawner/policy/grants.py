"""What can be asked for and granted. Times are seconds since the epoch."""

from fractions import Fraction
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hubslice_config.charges import Charge

HOUR = 3600
UNUSED_GRANT_LAPSES = 14 * 24 * HOUR


class Wish(Struct, frozen=True, omit_defaults=True):
    """A template; more cores or memory for a server of a template; or more of a budget."""

    hours: float
    template: str = ""
    cpu: Fraction | None = None
    memory: int | None = None
    budget: str = ""
    scope: str = ""
    """Whose budget: `user` or `team:NAME`."""
    amount: Fraction | None = None

    @property
    def kind(self) -> Literal["template", "size", "budget"]:
        return "budget" if self.budget else "size" if self.cpu or self.memory else "template"


class Grant(Struct, frozen=True):
    """It comes on top of a person's own limits. Their team's, and budgets, still hold."""

    id: int
    holder: str
    """`account:ID`, `group:NAME` or `team:NAME`."""
    wish: Wish
    lapses_at: int
    """The end of one that nobody has used. A budget's is the end of its period."""
    team: str | None = None
    """The team that must pay, where its lead gave the grant."""
    first_used_at: int | None = None
    """By the person in question: each member of a group has hours of their own."""

    def used_from(self, now: int) -> "Grant":
        return replace(self, first_used_at=now) if self.first_used_at is None else self

    @property
    def expires_at(self) -> int:
        if self.first_used_at is None:
            return self.lapses_at
        return self.first_used_at + round(self.wish.hours * HOUR)


class Size(Struct, frozen=True):
    """Of the notebook's container, in millicores and bytes. 0 is not stated."""

    cpu: int = 0
    memory: int = 0
    cpu_limit: int = 0
    memory_limit: int = 0

    def as_wished(self, wish: Wish) -> "Size":
        """What is granted is guaranteed. A limit follows, unless it was set higher."""

        def pair(wanted: int | None, guarantee: int, limit: int) -> tuple[int, int]:
            if wanted is None:
                return guarantee, limit
            return wanted, limit and (wanted if limit == guarantee else max(limit, wanted))

        cpu, cpu_limit = pair(int(wish.cpu * 1000) if wish.cpu else None, self.cpu, self.cpu_limit)
        memory, memory_limit = pair(wish.memory, self.memory, self.memory_limit)
        return Size(cpu, memory, cpu_limit, memory_limit)

    def as_resources(self) -> dict[str, dict[str, str]]:
        def stated(cpu: int, memory: int) -> dict[str, str]:
            amounts = {"cpu": cpu and f"{cpu}m", "memory": memory and str(memory)}
            return {name: amount for name, amount in amounts.items() if amount}

        limits = stated(self.cpu_limit, self.memory_limit)
        return {"requests": stated(self.cpu, self.memory), "limits": limits}

    def beyond(self, other: "Size") -> Charge:
        cpu, memory = max(self.cpu - other.cpu, 0), max(self.memory - other.memory, 0)
        return {"cpu": Fraction(cpu, 1000), "memory": Fraction(memory)}


class Enlargement(Struct, frozen=True):
    """A server is larger than `base` for as long as this grant lasts."""

    grant_id: int
    base: Size
    size: Size


class Resize(Struct, frozen=True):
    """The last attempt to change a server's size in place."""

    request_id: int
    before: Size
    wanted: Size
    began_at: int
    grant_id: int | None = None
    shrinks: bool = False
    state: Literal["applying", "applied", "needs_restart"] = "applying"
    cause: str = ""
