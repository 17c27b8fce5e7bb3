"""Adds one day's runs, tallies and interventions to the sums, by each of some groupings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import lcm
from operator import attrgetter
from typing import NamedTuple

import msgspec

from hubslice_config.periods import Window

from ..pacing import in_turns
from ..store.bulk import Values
from ..store.sums import Key, Sums

MILLION = 10**6
"""The ledger gives cores and rates to six places."""
GPU_UNITS = lcm(*range(1, 49))
"""In one GPU. Any share that this does not divide into is right to more digits than a float has."""

COLUMNS = {
    "team": "team",
    "cost_center": "cost_center",
    "person": "account",
    "template": "template",
    "pool": "pool",
    "kind": "kind",
}
"""By grouping. Two more are always made: `day` for the series and the total, and `cause`."""

# The fields of each kind of row. Those of runs and tallies go on with a column for each grouping.
RUN = ("started_at", "ended_at", "user_name", "cpu", "gpus", "rate", "currency")
TALLY = (
    *("at", "user_name", "simulated", "seconds"),
    *(f"{name}_{part}" for name in ("cpu", "memory", "gpu") for part in ("used", "reserved")),
)
_RECORDED = {
    "team": "team",
    "person": "account",
    "template": "template",
    "kind": "workload_kind",
}
INTERVENTION = ("at", "user_name", "kind", "cause", "enforced", *_RECORDED.values())


Totals = defaultdict[Key, Sums]


class Day(NamedTuple):
    name: str
    window: Window
    runs: list[Values]
    tallies: list[Values]
    interventions: list[Values]


class _Stretch(msgspec.Struct, gc=False):
    """The part of a run that lies in one day."""

    row: Values
    start: int
    end: int
    cpu: int
    gpus: int
    rate: int


class _Held(msgspec.Struct, gc=False):
    servers: int = 0
    cpu: int = 0
    gpus: int = 0


async def add_day(found: Totals, day: Day, groupings: Sequence[str], currency: str) -> None:
    """What has no price stands under `currency`, so that most names need only one entry."""
    stretches = []
    async for row in in_turns(day.runs):
        start, end = max(row[0], day.window.start), min(row[1], day.window.end)
        if start < end:
            stretches.append(_Stretch(row, start, end, *_size(*row[3:6])))
    stretches.sort(key=attrgetter("start"))

    for column, by in (*enumerate(groupings), (None, "day")):
        names = _names(day, (each.row for each in stretches), len(RUN), column)
        await _add_runs(found, by, names, stretches)
        names = _names(day, day.tallies, len(TALLY), column)
        async for name, tally in in_turns(zip(names, day.tallies, strict=True)):
            _add_tally(found[by, name, currency], tally, by == "person")

    async for at, user_name, kind, cause, enforced, *recorded in in_turns(day.interventions):
        found["cause", f"{kind} {int(enforced)} {cause}", currency].refusals += 1
        for by, name in (("day", day.name), *zip(_RECORDED, recorded, strict=True)):
            if enforced and (by == "day" or by in groupings):
                sums = found[by, name or "", currency]
                sums.refusals += kind == "refusal"
                sums.stops += kind == "stop"
                if by == "person":
                    sums.user_name = max(sums.user_name, _dated(at, user_name))


async def split_by_team(day: Day) -> dict[str, Day]:
    """Of a day that was read with `team` as its first grouping."""
    days: dict[str, Day] = defaultdict(lambda: Day(day.name, day.window, [], [], []))
    async for row in in_turns(day.runs):
        days[row[len(RUN)]].runs.append(row)
    async for row in in_turns(day.tallies):
        days[row[len(TALLY)]].tallies.append(row)
    async for row in in_turns(day.interventions):
        days[row[INTERVENTION.index("team")]].interventions.append(row)
    return {team: own for team, own in days.items() if team}


def _names(day: Day, rows: Iterable[Values], fields: int, column: int | None) -> list[str]:
    return [day.name if column is None else row[fields + column] or "" for row in rows]


async def _add_runs(found: Totals, by: str, names: list[str], stretches: list[_Stretch]) -> None:
    """The stretches are in the order of their starts. Only at a start can there be a new peak."""
    named = list(zip(names, stretches, strict=True))
    ends = sorted(named, key=lambda each: each[1].end, reverse=True)
    held: dict[str, _Held] = defaultdict(_Held)
    async for name, run in in_turns(named):
        while ends[-1][1].end <= run.start:  # a server that follows another makes no peak
            ended_name, ended = ends.pop()
            now = held[ended_name]
            now.servers -= 1
            now.cpu -= ended.cpu
            now.gpus -= ended.gpus
        now = held[name]
        now.servers += 1
        now.cpu += run.cpu
        now.gpus += run.gpus

        sums, seconds = found[by, name, run.row[6] or ""], run.end - run.start
        sums.seconds += seconds
        sums.cpu += run.cpu * seconds
        sums.gpus += run.gpus * seconds
        sums.cost += run.rate * seconds
        if now.servers > sums.peak_servers:
            sums.peak_servers = now.servers
        if (cpu := now.cpu / MILLION) > sums.peak_cpu:
            sums.peak_cpu = cpu
        if (gpus := now.gpus / GPU_UNITS) > sums.peak_gpus:
            sums.peak_gpus = gpus
        if by == "person":
            sums.user_name = max(sums.user_name, _dated(run.row[0], run.row[2]))


def _add_tally(sums: Sums, tally: Values, is_person: bool) -> None:
    sums.simulated |= tally[2]
    sums.measured += tally[3]
    sums.cpu_used += tally[4]
    sums.cpu_reserved += tally[5]
    sums.memory_used += tally[6]
    sums.memory_reserved += tally[7]
    sums.gpu_used += tally[8]
    sums.gpu_reserved += tally[9]
    if is_person:  # a tally does not say when its runs started, so any other name wins
        sums.user_name = sums.user_name or _dated(0, tally[1])


def _dated(moment: int, user_name: str) -> str:
    return f"{moment:011}{user_name}"


def user_name_of(sums: Sums) -> str:
    return sums.user_name[11:]


@lru_cache(maxsize=2**14)
def _size(cpu: str, gpus: str, rate: str) -> tuple[int, ...]:
    units = ((cpu, MILLION), (gpus, GPU_UNITS), (rate, MILLION))
    return tuple(round(Fraction(text) * unit) for text, unit in units)
