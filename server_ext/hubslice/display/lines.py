"""History lines, scaled for drawing."""

from dataclasses import replace

from hubslice.display.meters import Line, Meter, Spelling
from hubslice.measure.history import SLOTS, Track

CAPTIONS = {"recent": "Recent peak {}", "hour": "Peak {} in the last hour"}


def with_lines(meter: Meter, track: Track, limit: float | None, spell: Spelling) -> Meter:
    lines = {}
    for span, slots in track.slots.items():
        peak = track.highest(span)
        if peak is None:
            continue
        top = _top_of_line(peak, limit)
        heights = [None if value is None else int(100 * value / top) / 100 for value in slots]
        # A young server's recent line fills the width, but its hour is drawn to scale.
        unlived: list[float | None] = [None] * (SLOTS - len(heights) if span == "hour" else 0)
        lines[span] = Line(unlived + heights, CAPTIONS[span].format(spell(peak)))
    return replace(meter, lines=lines)


def _top_of_line(peak: float, limit: float | None) -> float:
    """Zoom in enough to show change, but not so far that idling looks like work or like full."""
    if not limit:
        return 2 * peak or 1
    return max(peak, min(limit, 2 * peak), limit / 10)
