"""The answer of the usage route: the figures, and the meters made from them."""

from dataclasses import replace

from hubslice.display import quantities
from hubslice.display.gpus import gpu_groups, remark
from hubslice.display.lines import with_lines
from hubslice.display.meters import Group, Meter, gauge_meter, space_meter
from hubslice.display.notices import Notice
from hubslice.display.summary import summary
from hubslice.measure.figures import Kernel, Sample
from hubslice.measure.history import History

# Brief bursts meet the limit all the time, and nobody feels those.
FELT_THROTTLING = 0.25


def describe_usage(
    sample: Sample, history: History, notices: list[Notice], interval: float
) -> dict[str, object]:
    gpu_remark = remark(sample.gpus)
    return vars(sample) | {
        "groups": usage_groups(sample, history),
        "kernel_rows": [
            {"id": kernel.id, "meter": kernel_meter(kernel, gpu_remark)}
            for kernel in sample.kernels
        ],
        "summary": summary(sample),
        "notices": notices,
        "note": sample.gpu_problem,
        "poll_seconds": interval,
    }


def usage_groups(sample: Sample, history: History | None = None) -> list[Group]:
    cpu, memory = _cpu_meter(sample), space_meter("Memory", sample.memory)
    if history:
        cpu = with_lines(cpu, history.cpu, sample.cpu.limit, quantities.cores)
        memory = with_lines(memory, history.memory, sample.memory.limit, quantities.size)
    volumes = [space_meter("Home volume", sample.home), space_meter("/dev/shm", sample.shm)]
    return [
        Group("This server", "", [cpu, memory, *volumes]),
        *gpu_groups(sample.gpus or (), history),
    ]


def kernel_meter(kernel: Kernel, gpu_remark: str) -> Meter:
    details = []
    if kernel.cpu is not None:
        details.append(quantities.cores(kernel.cpu))
    if kernel.gpu_memory is not None:
        details.append(f"{quantities.size(kernel.gpu_memory)} on GPU{gpu_remark}")
    memory = None if kernel.memory is None else quantities.size(kernel.memory)
    return Meter(kernel.name, memory, " ".join(f"· {detail}" for detail in details))


def _cpu_meter(sample: Sample) -> Meter:
    meter = gauge_meter("CPU", sample.cpu, quantities.cores)
    if not sample.throttled:
        return meter
    return replace(
        meter,
        warning="Throttled" if sample.throttled >= FELT_THROTTLING else None,
        caption=f"At the limit {quantities.percent(100 * sample.throttled)} of the time",
    )
