"""Each GPU's meters."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hubslice.display import quantities
from hubslice.display.lines import with_lines
from hubslice.display.meters import Group, Meter, gauge_meter, space_meter
from hubslice.measure.figures import Gauge, Gpu
from hubslice.measure.history import History

TITLES = {"card": "GPU", "slice": "GPU slice", "vgpu": "Virtual GPU"}


def remark(gpus: Sequence[Gpu] | None) -> str:
    """A remark that ends a device's name, such as " (simulated)", goes wherever its figures go."""
    found = (re.search(r" \([^()]*\)$", gpu.name) for gpu in gpus or ())
    return next((each[0] for each in found if each), "")


def gpu_groups(gpus: Sequence[Gpu], history: History | None) -> list[Group]:
    return [
        Group(
            TITLES[gpu.kind] + (f" {index}" if len(gpus) > 1 else ""),
            gpu.name,
            _meters(gpu, history),
            _scope(gpu),
        )
        for index, gpu in enumerate(gpus)
    ]


def _scope(gpu: Gpu) -> str | None:
    whole = "the whole card" if gpu.kind == "card" else "the whole slice"
    if gpu.shared:
        return f"Time-shared: figures are for {whole}, other people's work included."
    # Without a hub nothing tells whether a card is time-sliced, and this is true either way.
    return f"Figures are for {whole}." if gpu.kind == "card" else None


def _meters(gpu: Gpu, history: History | None) -> list[Meter]:
    memory = space_meter("GPU memory", gpu.memory)
    compute = gauge_meter("GPU compute", Gauge(gpu.utilization, 100), quantities.percent)
    if gpu.utilization is not None:
        delayed = "From DCGM, a minute or so behind" if gpu.utilization_source == "dcgm" else None
        compute = replace(compute, detail="busy", caption=delayed)
    elif gpu.kind == "slice":
        compute = replace(compute, caption="Not reported for this slice")
    if not history:
        return [memory, compute]
    return [
        with_lines(memory, history.gpu_memory(gpu), gpu.memory.limit, quantities.size),
        with_lines(compute, history.gpu_compute(gpu), 100, quantities.percent),
    ]
