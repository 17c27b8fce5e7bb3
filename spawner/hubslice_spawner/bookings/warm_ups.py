"""Where one class follows another, the second's seats can open as the first ends."""

from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from hubslice_config import Catalog

from ..store.bookings import Booking

Arrangement = tuple[Booking, dict[int, Booking]]
"""A new booking and the others, each with the time at which its seats would open."""


def arrangements(
    catalog: Catalog, new: Booking, others: Mapping[int, Booking], now: int
) -> Iterator[Arrangement]:
    """The best first: with every warm-up whole, then with those cut that may be in the way."""

    def pool_of(booking: Booking) -> str | None:
        template = catalog.templates.get(booking.template)
        return template.pool if template else None

    tests: list[Callable[[Booking], bool]] = [
        lambda _: False,
        lambda other: pool_of(other) == pool_of(new),
        lambda _: True,  # they may share nodes, a team's quota or the hub's
    ]
    tried = []
    for is_rival in tests:
        rivals = {number: each for number, each in others.items() if is_rival(each)}
        ends = [each.ends_at for each in rivals.values() if each.ends_at <= new.starts_at]
        later = {
            number: replace(each, opens_at=new.ends_at)
            for number, each in rivals.items()
            if now < each.opens_at < new.ends_at <= each.starts_at
        }
        found = replace(new, opens_at=max([new.opens_at, *ends])), {**others, **later}
        if found not in tried:
            tried.append(found)
            yield found
