"""The shapes that the views draw. `labextension/src/api.ts` mirrors them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hubslice.usage.figures import Gauge


@dataclass(frozen=True)
class Meter:
    """One figure. `fraction` fills the bar, and `history` is heights from 0 to 1, oldest first."""

    label: str
    value: str | None
    detail: str
    fraction: float | None = None
    warning: str | None = None
    history: list[float | None] | None = None
    caption: str | None = None


@dataclass(frozen=True)
class Group:
    """Meters under a heading."""

    title: str
    subtitle: str = ""
    meters: list[Meter] = field(default_factory=list)


def gauge_meter(label: str, gauge: Gauge, spell: Callable[[float], str]) -> Meter:
    """A meter that reads as "1.2 GiB" "of 8 GiB"."""
    if gauge.used is None:
        return Meter(label, None, "")
    if gauge.limit is None:
        return Meter(label, spell(gauge.used), "no limit")
    fraction = min(1.0, gauge.used / gauge.limit) if gauge.limit else float(gauge.used > 0)
    return Meter(label, spell(gauge.used), f"of {spell(gauge.limit)}", round(fraction, 4))
