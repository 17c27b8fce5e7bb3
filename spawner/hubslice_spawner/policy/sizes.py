"""The size that a server should have: its own, and what the grants in force add to it."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from hubslice_config.charges import Charge

from .grants import Grant, Wish

ENLARGED = "enlarged"
"""The option with which a workload starts at the size that its grants come to."""


class Size(Struct, frozen=True):
    """Of the notebook's container, in millicores and bytes. 0 is not stated."""

    cpu: int = 0
    memory: int = 0
    cpu_limit: int = 0
    memory_limit: int = 0

    def as_wished(self, wish: Wish) -> "Size":
        """What is granted is guaranteed. A limit follows, unless it was set higher."""
        cpu, memory = max(self.cpu, int((wish.cpu or 0) * 1000)), max(self.memory, wish.memory or 0)
        cpu_limit, memory_limit = self.cpu_limit, self.memory_limit
        return Size(
            cpu,
            memory,
            cpu_limit and max(cpu_limit, cpu),
            memory_limit and max(memory_limit, memory),
        )

    def has(self, wish: Wish) -> bool:
        return self.as_wished(wish) == self

    def or_larger(self, other: "Size") -> "Size":
        return Size(*map(max, astuple(self), astuple(other)))

    def states_the_same_as(self, other: "Size") -> bool:
        """A running pod can lose no request or limit, so only such a change can be taken back."""
        return [*map(bool, astuple(self))] == [*map(bool, astuple(other))]

    def differing_from(self, other: "Size") -> dict[str, int]:
        return {name: own for name, own in asdict(self).items() if own != getattr(other, name)}

    def but(self, fields: Mapping[str, int]) -> "Size":
        return replace(self, **fields)

    def beyond(self, other: "Size") -> Charge:
        cpu, memory = max(self.cpu - other.cpu, 0), max(self.memory - other.memory, 0)
        return {"cpu": Fraction(cpu, 1000), "memory": Fraction(memory)}

    def as_resources(self) -> dict[str, dict[str, str]]:
        def stated(cpu: int, memory: int) -> dict[str, str]:
            amounts = {"cpu": cpu and f"{cpu}m", "memory": memory and str(memory)}
            return {name: amount for name, amount in amounts.items() if amount}

        limits = stated(self.cpu_limit, self.memory_limit)
        return {"requests": stated(self.cpu, self.memory), "limits": limits}


class Enlargement(NamedTuple):
    base: Size
    size: Size
    active: list[Grant]
    """The grants that it draws on."""

    @property
    def own(self) -> Size:
        """The part that has no end, and that counts against the person's own limits."""
        own = self.base
        for grant in self.active:
            own = own.as_wished(grant.wish) if grant.wish.within_quota else own
        return own

    @property
    def lift(self) -> Charge:
        """What it may put on top of the person's own limits."""
        return self.size.beyond(self.own)


def enlargement(base: Size, grants: Iterable[Grant]) -> Enlargement:
    """An unused grant that would add nothing waits its turn, so a renewal loses no hours."""

    def order(grant: Grant) -> tuple[bool, bool, int]:
        return not grant.wish.within_quota, grant.first_used_at is None, grant.id

    size, active = base, []
    for grant in sorted(grants, key=order):
        if grant.first_used_at is not None or not size.has(grant.wish):
            size = size.as_wished(grant.wish)
            active.append(grant)
    return Enlargement(base, size, active)


def timeline(base: Size, grants: Iterable[Grant], now: int) -> Iterator[tuple[int, Enlargement]]:
    """What the grants come to now, and each time that one ends. The last has no end."""
    left = list(grants)
    while True:
        _, size, active = enlargement(base, left)
        yield now, Enlargement(base, size, [grant.used_from(now) for grant in active])
        if all(grant.wish.within_quota for grant in active):
            return
        left = [grant.used_from(now) if grant in active else grant for grant in left]
        now = min(grant.expires_at for grant in left if grant.first_used_at is not None)
        left = [grant for grant in left if now < grant.expires_at]


def next_shrink(
    base: Size, actual: Size, grants: Iterable[Grant], now: int
) -> tuple[int, Size] | None:
    """When the grants will no longer cover the size that a server has, and what they cover then."""
    sizes = ((at, each.size) for at, each in timeline(base, grants, now))
    return next(((at, size) for at, size in sizes if size.or_larger(actual) != size), None)
