"""A server's size and a person's quota, in words and shares for display."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from hubslice_config.gpu_requests import GpuRequest, gpus_in
from hubslice_config.quantities import format_bytes, format_cores

from ..cluster.admission import Admitted
from ..gate import Sized
from ..policy.quota import SHOW, Limit

_CELLS = 7
_METER_NAMES = {"cpu": "CPU", "memory": "Memory", "gpus": "GPU"}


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


def size_label(size: Sized) -> SizeLabel:
    return _size_label(size.pod, size.gpu)


@lru_cache(maxsize=4096)
def _size_label(pod: Admitted, declared: GpuRequest | None) -> SizeLabel:
    def span(resource: str, show: Callable[[int], str]) -> str:
        guarantee, limit = pod.requests.get(resource, 0), pod.limits.get(resource, 0)
        if limit > guarantee:
            return f"{show(guarantee)} (up to {show(limit)})" if guarantee else show(limit)
        return show(guarantee) if guarantee else ""

    gpus = gpus_in(pod.requests, declared)
    cards = sum((gpu.cards for gpu in gpus), Fraction(0))
    cells = [round(100 * min(max(float(cards * _CELLS - cell), 0), 1)) for cell in range(_CELLS)]
    return SizeLabel(
        cpu=span("cpu", lambda millicores: format_cores(Fraction(millicores, 1000))),
        memory=span("memory", format_bytes),
        gpu=" + ".join(gpu.label for gpu in gpus),
        cards=SHOW["gpus"](cards),
        cells=tuple(cells) if gpus else (),
    )


def meter(limit: Limit) -> Meter:
    assert limit.limit is not None
    show = SHOW[limit.resource]
    percent = min(round(100 * limit.used / limit.limit), 100) if limit.limit else 100
    text = f"{show(limit.used)} of {show(limit.limit)} in use"
    return Meter(_METER_NAMES[limit.resource], text, percent)
