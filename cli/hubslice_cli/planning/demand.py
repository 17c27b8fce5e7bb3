"""What people ran and wanted to run, from a hub's ledger and refusals."""

import statistics
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cache
from math import lcm
from typing import Any, NamedTuple

from hubslice_config.catalog import Catalog
from hubslice_config.fields import Size
from hubslice_config.gpu_requests import GpuRequest, gpu_request
from hubslice_config.periods import seconds

from .resources import Resources

HOUR = 3600
FOR_WANT_OF_ROOM = ("full", "never_fits")


class Use(NamedTuple):
    """A server that ran, or would have."""

    start: int
    end: int
    account: str
    template: str
    pool: str | None
    size: Resources
    cards: Fraction
    gpu: GpuRequest | None
    """What its template asks for, if it still is that size."""
    refused: str = ""
    """The cause, for one that did not run."""


def uses_in(
    catalog: Catalog,
    rows: Iterable[Mapping[str, Any]],
    refusals: Iterable[Mapping[str, Any]],
    since: int,
    now: int,
) -> list[Use]:
    """`rows` and `refusals` are as the hub's API gives them."""
    gpus = {name: gpu_request(t, catalog.pool_of(t)) for name, t in catalog.templates.items()}

    @cache
    def gpus_of(template: str, charged: float) -> tuple[Fraction, GpuRequest | None]:
        cards, gpu = Fraction(charged).limit_denominator(10_000), gpus.get(template)
        return (gpu.cards, gpu) if gpu and abs(gpu.cards - cards) < 0.001 else (cards, None)

    runs = []
    for row in rows:
        start = seconds(row["started_at"])
        end = seconds(row["ended_at"]) if row["ended_at"] else max(now, start) + 1
        size = Resources(round(row["cpu"] * 1000), row["memory"])
        if end > since:
            where = row["account"], row["template"], row["pool"]
            runs.append(
                Use(max(start, since), end, *where, size, *gpus_of(row["template"], row["gpus"]))
            )
    return runs + _wishes(catalog, runs, refusals, gpus, now)


def _wishes(
    catalog: Catalog,
    runs: list[Use],
    refusals: Iterable[Mapping[str, Any]],
    gpus: Mapping[str, GpuRequest | None],
    now: int,
) -> list[Use]:
    """A refusal stands for a run of the usual length, which ends once that person gets in.

    Trying again meanwhile is the same wish, whichever of the pool's templates it is for.
    """
    lengths, starts = defaultdict(list), defaultdict(list)
    for run in sorted(runs, key=lambda run: run.start):
        lengths[run.template].append(run.end - run.start)
        starts[run.account, run.pool].append(run.start)
    usual = {name: max(statistics.median_high(each), HOUR) for name, each in lengths.items()}
    wishes, until = [], Counter[tuple[str, str | None]]()
    for at, refusal in sorted(((seconds(r["at"]), r) for r in refusals), key=lambda pair: pair[0]):
        name, template = refusal["template"], catalog.templates.get(refusal["template"])
        if template is None or refusal["cause"] not in FOR_WANT_OF_ROOM:
            continue
        who = refusal["account"], template.pool
        if at >= until[who]:
            later = bisect_left(starts[who], at)
            ends = [at + usual.get(name, HOUR), max(now, at) + 1, *starts[who][later : later + 1]]
            end = until[who] = min(ends)
            size = Resources.of(_reserved(template.cpu), _reserved(template.memory))
            cards = gpu.cards if (gpu := gpus[name]) else Fraction(0)
            wishes.append(Use(at, end, who[0], name, who[1], size, cards, gpu, refusal["cause"]))
    return [wish for wish in wishes if wish.end > wish.start]


def _reserved(size: Size[Any] | None) -> Any:
    return (size and size.reserved) or 0


def levels(uses: Iterable[Use], amount: Callable[[Use], Fraction | int]) -> Counter[Fraction | int]:
    """For how many seconds the total stood at each level above zero."""
    steps = [(use, step) for use in uses if (step := amount(use))]
    unit = lcm(*{step.denominator for _, step in steps})  # whole numbers add far faster
    changes: dict[int, int] = defaultdict(int)
    for use, step in steps:
        whole = step.numerator * unit // step.denominator
        changes[use.start] += whole
        changes[use.end] -= whole
    spent: Counter[int] = Counter()
    level = before = 0
    for moment in sorted(changes):
        if level:
            spent[level] += moment - before
        level, before = level + changes[moment], moment
    return Counter({Fraction(n, unit) if unit > 1 else n: time for n, time in spent.items()})


def peak(uses: Iterable[Use], amount: Callable[[Use], Fraction | int]) -> Fraction | int:
    return max(levels(uses, amount), default=0)
