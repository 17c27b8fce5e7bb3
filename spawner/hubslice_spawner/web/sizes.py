"""A server's size and a person's quota, in words and shares for display."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.gpu_requests import GpuRequest, gpus_in
from hubslice_config.quantities import format_bytes, format_cards, format_cores

from ..admission.gate import Sized
from ..cluster.effective_pod import EffectivePod
from ..policy.quota import Limit, QuotaStatus
from ..policy.words import name_of, show

_CELLS = 7


class SizeLabel(NamedTuple):
    cpu: str
    memory: str
    gpu: str
    cards: str
    cells: tuple[int, ...]
    """How full each of a card's seven cells is, in percent."""

    @property
    def summary(self) -> str:
        return ", ".join(filter(None, (self.cpu, self.memory, self.gpu)))


class Meter(NamedTuple):
    name: str
    text: str
    percent: int


MetersByPayer = tuple[tuple[str | None, tuple[Meter, ...]], ...]


def size_label(size: Sized) -> SizeLabel:
    return _size_label(size.pod, size.priced.gpu)


@lru_cache(maxsize=4096)
def _size_label(pod: EffectivePod, declared: GpuRequest | None) -> SizeLabel:
    def span(resource: str, words: Callable[[int], str]) -> str:
        guarantee, limit = pod.requests.get(resource, 0), pod.limits.get(resource, 0)
        if limit > guarantee:
            return f"{words(guarantee)} (up to {words(limit)})" if guarantee else words(limit)
        return words(guarantee) if guarantee else ""

    gpus = gpus_in(pod.requests, declared)
    cards = sum((gpu.cards for gpu in gpus), Fraction(0))
    cells = [round(100 * min(max(float(cards * _CELLS - cell), 0), 1)) for cell in range(_CELLS)]
    return SizeLabel(
        cpu=span("cpu", lambda millicores: format_cores(Fraction(millicores, 1000))),
        memory=span("memory", format_bytes),
        gpu=" + ".join(gpu.label for gpu in gpus),
        cards=format_cards(cards),
        cells=tuple(cells) if gpus else (),
    )


def meters(standing: QuotaStatus, catalog: Catalog) -> MetersByPayer:
    """Each team's under its name, and the person's own under None."""
    bounded = (limit for limit in standing.limits if limit.limit is not None)
    return tuple(
        (team, tuple(meter(limit, standing.now, catalog) for limit in limits))
        for team, limits in groupby(bounded, lambda limit: limit.team or None)
    )


def meter(limit: Limit, now: int, catalog: Catalog) -> Meter:
    return _budget_meter(limit, now, catalog) if limit.budget else _meter(limit)


@lru_cache(maxsize=1024)
def _meter(limit: Limit) -> Meter:
    return _filled(limit, f"{_out_of(limit, limit.used)} in use")


def _budget_meter(limit: Limit, now: int, catalog: Catalog) -> Meter:
    assert limit.budget
    start, end = limit.budget.window
    if now < start:
        return _filled(limit, f"Begins {catalog.local_time(start):%-d %b}")
    if limit.budget.per == "term":
        when = f"{'ended' if now >= end else 'ends'} {catalog.local_time(end - 1):%-d %b}"
    else:
        form = {"day": "at midnight", "week": "%A", "month": "%-d %b"}[limit.budget.per]
        when = f"resets {catalog.local_time(end).strftime(form)}"
    left = max((limit.limit or 0) - limit.used, Fraction(0))
    return _filled(limit, f"{_out_of(limit, left)} left, {when}")


def _out_of(limit: Limit, amount: Fraction) -> str:
    """Such as "2 of 8 cores", with the unit once where the two share it."""
    part, whole = show(limit, amount), show(limit, limit.limit or Fraction(0))
    number, _, unit = part.rpartition(" ")
    return f"{number if whole.rstrip('s').endswith(unit.rstrip('s')) else part} of {whole}"


def _filled(limit: Limit, text: str) -> Meter:
    name = name_of(limit.resource) + (
        "s" if limit.resource.startswith(("servers", "slices")) else ""
    )
    name = name[:1].upper() + name[1:]
    return Meter(
        name, text, min(round(100 * limit.used / limit.limit), 100) if limit.limit else 100
    )
