"""A server's size and a person's quota, in words and shares for display."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.gpu_requests import GpuRequest, gpus_in
from hubslice_config.quantities import format_bytes, format_cards, format_cores

from ..admission.sizing import Sized
from ..cluster.effective_pod import EffectivePod
from ..policy.quota import Limit, QuotaStatus
from ..policy.words import name_of, show
from .answers.common import Moment, TextParts
from .answers.quota import QuotaGroup, QuotaMeter, QuotaWarning

_CELLS = 7
_LOW_FROM = Fraction(9, 10)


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


def quota_groups(limits: Iterable[Limit], now: int, catalog: Catalog) -> tuple[QuotaGroup, ...]:
    """The person's own meters, and each team's."""
    return tuple(
        QuotaGroup(
            scope,
            f"Team {team}" if team else "Your quota",
            "Shared quota" if team else "Reserved by your servers",
            tuple(meter(limit, now, catalog) for limit in its_limits),
        )
        for (scope, team), its_limits in groupby(limits, lambda limit: (limit.scope, limit.team))
    )


def bounded_groups(quota: QuotaStatus, catalog: Catalog) -> tuple[QuotaGroup, ...]:
    """The hub's pages leave out what has no limit."""
    bounded = (limit for limit in quota.limits if limit.limit is not None)
    return quota_groups(bounded, quota.now, catalog)


def as_a_lead_sees(limits: Iterable[Limit], groups: Sequence[str]) -> list[Limit]:
    """`groups` are those of their teams. Another's name would tell where else a person belongs."""
    known = [("groups", group.casefold()) for group in groups]
    return [
        limit._replace(entry=("groups",))
        if limit.entry[:1] == ("groups",) and tuple(map(str.casefold, limit.entry)) not in known
        else limit
        for limit in limits
    ]


def meter(limit: Limit, now: int, catalog: Catalog) -> QuotaMeter:
    """The one wording of a limit, for the picker, the console and the notebook."""
    return _budget_meter(limit, now, catalog) if limit.budget else _held_meter(limit)


@lru_cache(maxsize=1024)
def _held_meter(limit: Limit) -> QuotaMeter:
    if limit.limit is None:
        return _meter(limit, f"{show(limit, limit.used)} in use, no limit", None)
    warning: QuotaWarning | None = "Over quota" if limit.used > limit.limit else None
    return _meter(limit, f"{_out_of(limit, limit.used)} in use", _percent(limit), warning)


def _budget_meter(limit: Limit, now: int, catalog: Catalog) -> QuotaMeter:
    assert limit.budget
    per, (start, end) = limit.budget.per, limit.budget.window
    if now < start:
        return _meter(limit, f"Begins {catalog.local_time(start):%-d %b}", 0)
    if per == "term" and now >= end:
        return _meter(limit, f"Ended {catalog.local_time(end - 1):%-d %b}", 100)
    if limit.limit is None:
        return _meter(limit, f"{show(limit, limit.used)} used, no limit", None)

    warning: QuotaWarning | None = None
    if limit.used >= _LOW_FROM * limit.limit:
        warning = "Used up" if limit.used >= limit.limit else "Running low"
    left = f"{_out_of(limit, max(limit.limit - limit.used, Fraction(0)))} left,"
    resets, parts = catalog.local_time(end), None
    if per == "term":
        text = f"{left} ends {catalog.local_time(end - 1):%-d %b}"
    elif per == "day":
        text, parts = f"{left} resets at midnight", (f"{left} resets ", Moment(resets.isoformat()))
    else:
        text = f"{left} resets {resets.strftime('%A' if per == 'week' else '%-d %b')}"
    return _meter(limit, text, _percent(limit), warning, parts)


def _out_of(limit: Limit, amount: Fraction) -> str:
    """Such as "2 of 8 cores", with the unit once where the two share it."""
    part, whole = show(limit, amount), show(limit, limit.limit or Fraction(0))
    number, _, unit = part.rpartition(" ")
    return f"{number if whole.rstrip('s').endswith(unit.rstrip('s')) else part} of {whole}"


def _percent(limit: Limit) -> int:
    return min(round(100 * limit.used / limit.limit), 100) if limit.limit else 100


def _meter(
    limit: Limit,
    text: str,
    percent: int | None,
    warning: QuotaWarning | None = None,
    parts: TextParts | None = None,
) -> QuotaMeter:
    plural = "s" if limit.resource.startswith(("servers", "slices")) else ""
    name = name_of(limit.resource) + plural
    name = name[:1].upper() + name[1:]
    return QuotaMeter(
        limit.resource, name, text, parts or (text,), percent, warning, _set_by(limit)
    )


def _set_by(limit: Limit) -> str | None:
    match limit.entry:
        case ("users", name):
            words = f"Set for {name}"
        case ("groups", name):
            words = f"Set for group {name}"
        case ("groups",):
            words = "Set for another group"
        case ("default",):
            words = "Set by default"
        case _:
            return None
    return f"{words}, and raised by a grant" if limit.is_raised else words
