"""Each feature through each interface, on a hub of a usual size and on one of ten times that."""

from benchmarks.figures import Figure

from . import commands, notebook, pages, rest
from .site import Size, site_of


def _timings(size):
    with site_of(size) as hub:
        return [each for part in (pages, rest, commands, notebook) for each in part.timings(hub)]


def run():
    for usual, large in zip(_timings(Size()), _timings(Size().times(10)), strict=True):
        goal = usual.goal_ms
        yield Figure(
            usual.name,
            f"{usual.ms:.0f}, {large.ms:.0f} ms",
            "",
            f"under {goal} ms" if goal else "",
            max(usual.ms, large.ms) < goal if goal else None,
        )
