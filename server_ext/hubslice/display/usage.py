"""The answer of the usage route: the figures, and the meters made from them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hubslice.display import quantities
from hubslice.display.meters import Group, Meter, gauge_meter
from hubslice.usage.figures import Gauge, Gpu, Sample

NEARLY_FULL = 0.9


def describe_usage(samples: Sequence[Sample], interval: float) -> dict[str, object]:
    samples = samples or [Sample()]
    latest = samples[-1]
    cpu = _meter("CPU", [sample.host.cpu for sample in samples], quantities.cores)
    memory = _memory_meter("Memory", [sample.host.memory for sample in samples])
    return {
        "cpu": latest.host.cpu,
        "memory": latest.host.memory,
        "gpus": latest.gpus,
        "source": latest.host.source,
        "groups": [
            Group("This server", "In use now", [cpu, memory]),
            *(_gpu_group(index, samples) for index in range(len(latest.gpus))),
        ],
        "note": latest.gpu_problem,
        "poll_seconds": interval,
    }


def _gpu_group(index: int, samples: Sequence[Sample]) -> Group:
    gpus = samples[-1].gpus
    gpu = gpus[index]
    unseen = Gpu(gpu.id, gpu.name, gpu.kind)
    past = [next((g for g in sample.gpus if g.id == gpu.id), unseen) for sample in samples]

    compute = _meter("GPU compute", [Gauge(g.utilization, 100) for g in past], quantities.percent)
    if gpu.utilization is not None:
        compute = replace(compute, detail="busy")
    elif gpu.kind == "slice":
        compute = Meter(compute.label, None, "", caption="Not reported for MIG slices")

    title = "GPU slice" if gpu.kind == "slice" else "GPU"
    if len(gpus) > 1:
        title += f" {index}"
    return Group(title, gpu.name, [_memory_meter("GPU memory", [g.memory for g in past]), compute])


def _memory_meter(label: str, past: Sequence[Gauge]) -> Meter:
    """Only memory warns: a busy processor is welcome, but full memory ends the kernel."""
    meter = _meter(label, past, quantities.size)
    nearly_full = meter.fraction is not None and meter.fraction >= NEARLY_FULL
    return replace(meter, warning="Nearly full" if nearly_full else None)


def _meter(label: str, past: Sequence[Gauge], spell: Callable[[float], str]) -> Meter:
    meter = gauge_meter(label, past[-1], spell)
    peak = max((gauge.used for gauge in past if gauge.used is not None), default=None)
    if peak is None:
        return meter
    top = _top_of_line(peak, past[-1].limit)
    history = [None if gauge.used is None else round(gauge.used / top, 3) for gauge in past]
    return replace(meter, history=history, caption=f"Recent peak {spell(peak)}")


def _top_of_line(peak: float, limit: float | None) -> float:
    """Zoom in enough to show change, but not so far that idling looks like work or like full."""
    if not limit:
        return 2 * peak or 1
    return max(peak, min(limit, 2 * peak), limit / 10)
