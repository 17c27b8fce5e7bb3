"""Works a report out from the sheets. It takes a while, so it is for a thread."""

from collections.abc import Mapping, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hubslice_config import Catalog
from hubslice_config.periods import between

from ..policy.grants import HOUR
from .layouts import MEASURED, TERMS, USAGE
from .report import Cause, Line, Question, Report
from .sheet import Columns, Name
from .sums import Amounts, Cells, Numbers, Timeline

_MILLIONTH = Decimal("0.000001")
_DIGITS = 60
_TALLIED = [name for name in USAGE.numbers if name != "at"]

Label = tuple[str | None, str | None]
"""A line's name and account."""


class _Lines(NamedTuple):
    """One way to share the report out."""

    labels: Sequence[Label]
    cells: Cells
    peaks: Sequence[Numbers]
    tallies: Mapping[str, Numbers]
    of_interventions: Numbers


def compile_report(
    question: Question, catalog: Catalog, ledger: Columns, usage: Columns, interventions: Columns
) -> Report:
    days = question.edges()
    steps = [between(first, after, catalog.time_zone) for first, after in pairwise(days)]
    edges = np.array([step.start for step in steps] + [steps[-1].end])

    start, end = (ledger(edge).clip(edges[0], edges[-1]) for edge in ("started_at", "ended_at"))
    ledger = ledger._replace(values={**ledger.values, "started_at": start, "ended_at": end})
    ledger = _only(ledger, start < end, question.teams)
    usage, interventions = (
        _only(each, (edges[0] <= each("at")) & (each("at") < edges[-1]), question.teams)
        for each in (usage, _with_all_terms(interventions, catalog))
    )
    sizes = _Sizes(ledger)
    timeline = Timeline(
        edges, ledger("started_at"), ledger("ended_at"), ledger("size"), len(ledger.names["size"])
    )

    def figures(lines: _Lines) -> list[Line]:
        count = len(lines.labels)
        columns = [
            [name for name, _ in lines.labels],
            [account for _, account in lines.labels],
            *sizes.spent(lines.cells),
            *_utilisation(lines.tallies),
            lines.peaks[0].astype(int).tolist(),
            *(peak.tolist() for peak in lines.peaks[1:]),
            *_enforced(interventions, lines.of_interventions, count),
        ]
        return list(map(Line, *columns))

    by_step = _Lines(
        [(day.isoformat(), None) for day in days[:-1]],
        timeline.by_step(),
        timeline.peaks_by_step(sizes.held),
        _tally_by_step(usage, edges),
        _step_of(interventions("at"), edges),
    )
    whole = _Lines(
        [(None, None)],
        by_step.cells._replace(lines=1, line=np.zeros_like(by_step.cells.line)),
        [peaks.max(keepdims=True) for peaks in by_step.peaks],
        {name: sums.sum(keepdims=True) for name, sums in by_step.tallies.items()},
        np.zeros_like(by_step.of_interventions),
    )
    labels, (of_usage, of_interventions, line) = _grouped(question, [usage, interventions, ledger])
    by_group = _Lines(
        labels,
        timeline.by_line(line, len(labels)),
        timeline.peaks_by_line(line, len(labels), sizes.held),
        _tally(usage, of_usage, len(labels)),
        of_interventions,
    )
    rows = figures(by_group)
    rows = [
        row for row in rows if row.hours or row.measured_hours or row.refusals or row.forced_stops
    ]
    rows.sort(key=lambda row: (-row.gpu_hours, -row.cpu_hours, row.name or ""))
    return Report(
        question.since,
        question.before,
        question.by,
        figures(whole)[0],
        rows,
        question.step,
        figures(by_step),
        count_causes(interventions),
    )


def count_causes(interventions: Columns) -> list[Cause]:
    counts = np.bincount(interventions("why")).tolist()
    causes = [
        Cause(kind, cause, bool(enforced), count)
        for (kind, cause, enforced), count in zip(interventions.names["why"], counts, strict=False)
        if count
    ]
    return sorted(causes, key=lambda each: (-each.count, each.kind, each.cause, each.enforced))


class _Sizes:
    """What a second of each size counts for."""

    def __init__(self, ledger: Columns) -> None:
        sizes = ledger.names["size"]
        cpu, gpus = (Amounts.of([_ratio(size[field]) for size in sizes]) for field in (0, 1))
        self.held = (Amounts([1] * len(sizes), 1), cpu, gpus)
        charged_in = {sizes[size][3] for size in np.bincount(ledger("size")).nonzero()[0].tolist()}
        self._rates = {
            currency: Amounts.of(
                [_ratio(rate if own == currency else 0) for *_, rate, own in sizes]
            )
            for currency in sorted(charged_in - {None})
        }

    def spent(self, cells: Cells) -> list[list[Any]]:
        """Each figure is exact up to here, and is rounded once."""
        hours = [(cells.total(each) / (each.denominator * HOUR)).tolist() for each in self.held]
        costs: list[dict[str, Decimal]] = [{} for _ in range(cells.lines)]
        for currency, rates in self._rates.items():
            with localcontext(prec=_DIGITS):
                amounts = cells.total(rates) / Decimal(rates.denominator * HOUR)
                for cost, amount in zip(costs, amounts, strict=True):
                    cost[currency] = amount.quantize(_MILLIONTH)
        return [*hours, costs]


@lru_cache(maxsize=2**16)
def _ratio(text: str) -> tuple[int, int]:
    return Fraction(text).as_integer_ratio()


def _tally(usage: Columns, line: Numbers, count: int) -> dict[str, Numbers]:
    return {name: np.bincount(line, usage(name), minlength=count) for name in _TALLIED}


def _tally_by_step(usage: Columns, edges: Numbers) -> dict[str, Numbers]:
    """A day's tallies stand together, so each such stretch is first made one."""
    firsts = np.flatnonzero(np.diff(usage("at"), prepend=-1))
    days = {name: np.add.reduceat(usage(name), firsts, dtype=float) for name in _TALLIED}
    return _tally(Columns(days, {}), _step_of(usage("at")[firsts], edges), len(edges) - 1)


def _step_of(moments: Numbers, edges: Numbers) -> Numbers:
    return edges.searchsorted(moments, "right") - 1


def _utilisation(tallies: Mapping[str, Numbers]) -> list[list[Any]]:
    """The hours measured, the share of each resource used in them, and if GPUs were simulated."""
    columns = [(tallies["seconds"] / HOUR).tolist()]
    for resource in MEASURED:
        used, reserved = tallies[f"{resource}_used"], tallies[f"{resource}_reserved"]
        shares = (used / np.where(reserved, reserved, 1)).round(4).astype(object)
        shares[reserved == 0] = None
        columns.append(shares.tolist())
    return [*columns, (tallies["simulated"] > 0).tolist()]


def _enforced(interventions: Columns, line: Numbers, count: int) -> list[list[int]]:
    columns = []
    for wanted in ("refusal", "stop"):
        counts = [kind == wanted and enforced for kind, _, enforced in interventions.names["why"]]
        chosen = np.array(counts, bool).take(interventions("why"))
        columns.append(np.bincount(line[chosen], minlength=count).tolist())
    return columns


def _only(sheet: Columns, wanted: Numbers, teams: frozenset[str] | None) -> Columns:
    if teams is not None:
        theirs = [team in teams for team, *_ in sheet.names["terms"]]
        wanted = wanted & np.array(theirs, bool).take(sheet("terms"))
    first = int(wanted.argmax()) if len(wanted) else 0
    stretch = slice(first, first + int(np.count_nonzero(wanted)))
    rows = stretch if wanted[stretch].all() else wanted  # a slice is not copied
    return sheet._replace(values={name: values[rows] for name, values in sheet.values.items()})


def _with_all_terms(interventions: Columns, catalog: Catalog) -> Columns:
    """They record no cost center and no pool, so the present catalog supplies those."""
    centers = {name: team.cost_center for name, team in catalog.teams.items()}
    pools = {name: template.pool for name, template in catalog.templates.items()}
    terms = [
        (team, centers.get(team), template, pools.get(template))
        for team, template in interventions.names["terms"]
    ]
    return interventions._replace(names={**interventions.names, "terms": terms})


def _grouped(question: Question, sheets: Sequence[Columns]) -> tuple[list[Label], list[Numbers]]:
    """The labels, and each sheet's line for each row. A person gets the last name to appear."""
    column, field = ("who", 0) if question.by == "person" else ("terms", TERMS.index(question.by))
    names: Mapping[str | None, Name] = {
        name[field] or None: name for sheet in sheets for name in sheet.names[column]
    }
    numbers = {key: number for number, key in enumerate(names)}
    lines = [
        np.array([numbers[name[field] or None] for name in sheet.names[column]], int)[sheet(column)]
        for sheet in sheets
    ]
    by_person = question.by == "person"
    return [(name[1], key) if by_person else (key, None) for key, name in names.items()], lines
