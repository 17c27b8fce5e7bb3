"""Turns the sums of a period into its report."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from decimal import Context, Decimal

from hubslice_config import Catalog

from ..pacing import in_turns
from ..policy.grants import HOUR
from ..store.sums import Key, Sums
from .report import Cause, Question, Report, Row
from .sums import GPU_UNITS, MILLION, user_name_of

REFUSED_UNDER = {"cost_center": "team", "pool": "template"}
"""Interventions record no cost center and no pool, so the present catalog supplies those."""

_EXACT = Context(prec=60)
_MILLIONTH = Decimal("0.000001")

Priced = tuple[tuple[str, Sums], ...]
"""Each with its currency. Thousands of lists would set off the garbage collector."""


async def compile_report(question: Question, catalog: Catalog, found: Mapping[Key, Sums]) -> Report:
    steps = [day.isoformat() for day in question.edges()[:-1]]
    by_step: dict[str, Priced] = dict.fromkeys(steps, ())
    by_name: dict[str, Priced] = defaultdict(tuple)
    causes: Counter[tuple[str, str, bool]] = Counter()
    spelling = {catalog.currency.casefold(): catalog.currency} if catalog.currency else {}
    async for (by, name, currency), sums in in_turns(found.items()):
        currency = spelling.get(currency.casefold(), currency)
        if by == question.by:
            by_name[name] += ((currency, sums),)
        elif by == "day":
            by_step[steps[bisect(steps, name) - 1]] += ((currency, sums),)
        elif by == "cause":
            kind, enforced, cause = name.split(" ", 2)
            causes[kind, cause, enforced == "1"] += sums.refusals
        elif sums.refusals or sums.stops:
            counts = Sums(refusals=sums.refusals, stops=sums.stops)
            by_name[_present_name(catalog, by, name) or ""] += (("", counts),)

    days = tuple(each for step in by_step.values() for each in step)
    currencies = sorted({currency for currency, sums in days if currency and sums.seconds})
    rows = [
        _row(name or None, own, currencies, question.by == "person")
        async for name, own in in_turns(by_name.items())
    ]
    rows.sort(key=lambda row: (-row.gpu_hours, -row.cpu_hours, row.name or ""))
    return Report(
        question.since,
        question.before,
        question.by,
        _row(None, days, currencies),
        rows,
        question.step,
        [_row(step, own, currencies) async for step, own in in_turns(by_step.items())],
        as_causes(causes),
    )


def as_causes(counts: Mapping[tuple[str, str, bool], int]) -> list[Cause]:
    return [Cause(*why, counts[why]) for why in sorted(counts, key=lambda why: (-counts[why], why))]


def _present_name(catalog: Catalog, by: str, name: str) -> str | None:
    if by == "team":
        return catalog.teams[name].cost_center if name in catalog.teams else None
    return catalog.templates[name].pool if name in catalog.templates else None


def _row(name: str | None, parts: Priced, currencies: Iterable[str], person: bool = False) -> Row:
    """Each figure is exact up to here, and is rounded once."""
    sums, costs = None, dict.fromkeys(currencies, 0)
    for currency, part in parts:
        sums = sums + part if sums else part
        if currency in costs:
            costs[currency] += part.cost
    sums = sums or Sums()
    return Row(
        name=user_name_of(sums) if person else name,
        account=name if person else None,
        hours=sums.seconds / HOUR,
        cpu_hours=sums.cpu / (MILLION * HOUR),
        gpu_hours=sums.gpus / (GPU_UNITS * HOUR),
        cost={
            currency: _EXACT.quantize(_EXACT.divide(cost, MILLION * HOUR), _MILLIONTH)
            for currency, cost in costs.items()
        },
        measured_hours=sums.measured / HOUR,
        cpu_utilisation=_share(sums.cpu_used, sums.cpu_reserved),
        memory_utilisation=_share(sums.memory_used, sums.memory_reserved),
        gpu_utilisation=_share(sums.gpu_used, sums.gpu_reserved),
        gpu_simulated=bool(sums.simulated),
        peak_servers=sums.peak_servers,
        peak_cpu=_rounded(sums.peak_cpu),
        peak_gpus=_rounded(sums.peak_gpus),
        refusals=sums.refusals,
        forced_stops=sums.stops,
    )


def _share(used: float, reserved: float) -> float | None:
    return _rounded(used / reserved) if reserved else None


def _rounded(figure: float) -> float:
    return round(figure * 10_000) / 10_000
