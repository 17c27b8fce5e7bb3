"""Sums one day's runs, tallies and interventions, by each of some groupings."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from math import lcm
from operator import itemgetter, mul
from typing import NamedTuple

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


class Day(NamedTuple):
    name: str
    window: Window
    runs: list[Values]
    tallies: list[Values]
    interventions: list[Values]


async def sum_day(day: Day, groupings: Sequence[str], currency: str) -> dict[Key, Sums]:
    """What has no price stands under `currency`, so that most names need only one entry."""
    found: dict[Key, Sums] = defaultdict(Sums)
    changes = []
    async for run in in_turns(day.runs):
        start, end = max(run[0], day.window.start), min(run[1], day.window.end)
        if start < end:
            cpu, gpus, rate = _size(*run[3:6])
            changes.append((start, 1, cpu, gpus, rate, run))
            changes.append((end, -1, -cpu, -gpus, -rate, run))
    # At the same moment, ends come first: a server that follows another makes no peak.
    changes.sort(key=lambda change: 2 * change[0] + (change[1] > 0))

    for column, by in (*enumerate(groupings), (0, "day")):
        of_name: dict[str, list[Values]] = defaultdict(list)
        if by != "day":
            for change in changes:
                of_name[change[5][len(RUN) + column] or ""].append(change)
        elif changes:
            of_name[day.name] = changes
        async for name, own in in_turns(of_name.items()):
            _add_runs(found, by, name, own)
        async for tally in in_turns(day.tallies):
            name = day.name if by == "day" else tally[len(TALLY) + column] or ""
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
    return found


def _add_runs(found: dict[Key, Sums], by: str, name: str, changes: list[Values]) -> None:
    """`changes` are the starts and ends of one name's runs, in order."""
    _, servers, cpu, gpus, _, runs = zip(*changes, strict=True)
    currencies = set(map(itemgetter(6), runs))
    for currency in currencies:
        own = changes if len(currencies) == 1 else [c for c in changes if c[5][6] == currency]
        moments, *amounts, _ = zip(*own, strict=True)
        sums = found[by, name, currency or ""]
        sums.seconds, sums.cpu, sums.gpus, sums.cost = [
            -sum(map(mul, moments, each)) for each in amounts
        ]
    sums.peak_servers = max(accumulate(servers))
    sums.peak_cpu = max(accumulate(cpu)) / MILLION
    sums.peak_gpus = max(accumulate(gpus)) / GPU_UNITS
    if by == "person":
        sums.user_name = _dated(*max(map(itemgetter(0, 2), runs)))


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
