"""The shapes that the views draw. `labextension/src/api.ts` mirrors them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from hubslice.display import quantities
from hubslice.measure.figures import Gauge
from hubslice.measure.pressure import NEARLY_FULL

Spelling = Callable[[float], str]
# A text whose times are `{"at": timestamp}`, for the browser to show in its own zone.
Parts = list[str | dict[str, str]]


@dataclass(frozen=True)
class Line:
    """A history line: heights from 0 to 1, oldest first."""

    heights: list[float | None]
    caption: str


@dataclass(frozen=True)
class Meter:
    """One figure. `fraction` fills the bar, and `lines` has a history for each span of time.

    Where `value` is a phrase of the hub's, `parts` is the same phrase for the browser.
    """

    label: str
    value: str | None
    detail: str = ""
    fraction: float | None = None
    warning: str | None = None
    caption: str | None = None
    lines: dict[str, Line] = field(default_factory=dict)
    parts: Parts | None = None


@dataclass(frozen=True)
class Group:
    """Meters under a heading."""

    title: str
    subtitle: str = ""
    meters: list[Meter] = field(default_factory=list)
    caption: str | None = None


def gauge_meter(label: str, gauge: Gauge, spell: Spelling) -> Meter:
    """A meter that reads as "1.2 GiB" "of 8 GiB"."""
    if gauge.used is None:
        return Meter(label, None)
    if gauge.limit is None or gauge.fraction is None:
        return Meter(label, spell(gauge.used), "no limit")
    fraction = round(min(1.0, gauge.fraction), 4)
    return Meter(label, spell(gauge.used), f"of {spell(gauge.limit)}", fraction)


def space_meter(label: str, gauge: Gauge) -> Meter:
    """Bytes warn as they run out. A busy processor is welcome, but full memory ends the kernel."""
    meter = gauge_meter(label, gauge, quantities.size)
    return replace(meter, warning="Nearly full" if (meter.fraction or 0) >= NEARLY_FULL else None)


def as_text(groups: Iterable[Group], note: str | None) -> str:
    """The same meters, for a terminal or a repr."""
    lines = []
    for group in groups:
        lines.append(": ".join(filter(None, [group.title, group.subtitle])))
        width = max((len(meter.label) for meter in group.meters), default=0)
        for meter in group.meters:
            reading = f"{meter.value or 'unavailable'} {meter.detail}".strip()
            remarks = "; ".join(filter(None, [meter.warning, meter.caption]))
            lines.append(f"  {meter.label:{width}}  {reading}{f' ({remarks})' if remarks else ''}")
        if group.caption:
            lines.append(f"  {group.caption}")
    return "\n".join([*lines, note] if note else lines)
