"""Bar charts of a report over time. Each shows one figure, so none needs colours told apart."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from math import floor, log10
from operator import attrgetter
from typing import NamedTuple

from ...reports.report import Report, Row

Figure = float | Decimal | None


class Bar(NamedTuple):
    day: str
    text: str
    height: float | None
    """In percent of the axis. None where nothing was measured."""


class Chart(NamedTuple):
    title: str
    whole: str
    """The figure for the whole period."""
    top: str
    bars: list[Bar]
    highest: Bar


def amount(figure: Figure) -> str:
    """Little is not shown as nothing."""
    assert figure is not None
    if 0 < figure < 0.005:
        return "< 0.01"
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.2f}".rstrip("0").rstrip(".")


def money(figure: Figure) -> str:
    return f"{figure:,.2f}"


def share(figure: Figure) -> str:
    return "unknown" if figure is None else f"{figure:.0%}"


def charts_of(report: Report) -> Iterator[Chart]:
    chart = partial(_chart, report)
    yield chart("GPU-hours", attrgetter("gpu_hours"), amount)
    yield chart("CPU-hours", attrgetter("cpu_hours"), amount)
    for currency in report.total.cost:
        yield chart(f"Cost in {currency}", partial(_cost, currency), money)
    yield chart("Peak GPUs", attrgetter("peak_gpus"), amount)
    yield chart("Peak servers", attrgetter("peak_servers"), amount)
    yield chart("Refusals", attrgetter("refusals"), amount)
    gpu = "Simulated GPU" if report.total.gpu_simulated else "GPU"
    for field, name in {"gpu": gpu, "cpu": "CPU", "memory": "Memory"}.items():
        yield chart(f"{name} utilisation", attrgetter(f"{field}_utilisation"), share, 1)


def _cost(currency: str, line: Row) -> Figure:
    return line.cost[currency]


def _chart(
    report: Report,
    title: str,
    figure_of: Callable[[Row], Figure],
    show: Callable[[Figure], str],
    least_top: float = 0,
) -> Chart:
    figures = [figure_of(line) for line in report.series]
    top = _round_up(max(least_top, *(float(figure or 0) for figure in figures)))
    bars = [
        Bar(str(line.name), show(figure), None if figure is None else 100 * float(figure) / top)
        for line, figure in zip(report.series, figures, strict=True)
    ]
    highest = max(bars, key=lambda bar: -1 if bar.height is None else bar.height)
    return Chart(title, show(figure_of(report.total)), show(top), bars, highest)


def _round_up(figure: float) -> float:
    """To a round number, for the top of an axis."""
    if figure <= 0:
        return 1
    unit = 10.0 ** floor(log10(figure))
    return next(unit * times for times in (1, 2, 3, 4, 5, 6, 8, 10, 20) if unit * times >= figure)
