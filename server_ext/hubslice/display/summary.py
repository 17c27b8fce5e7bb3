"""The few figures that fit a status bar."""

from dataclasses import replace

from hubslice.display import quantities
from hubslice.display.gpus import remark
from hubslice.display.meters import Meter, gauge_meter, space_meter
from hubslice.measure.figures import Gauge, Sample


def summary(sample: Sample) -> list[Meter]:
    meters = [_cpu(sample.cpu), _memory("Mem", sample.memory)]
    if gpus := sample.gpus:
        # The fullest device is the one that will fail first.
        fullest = max(gpus, key=lambda gpu: gpu.memory.fraction or 0)
        label = "Shared GPU" if fullest.shared else "GPU" if len(gpus) == 1 else "Fullest GPU"
        meters.append(_memory(label + remark(gpus), fullest.memory))
    return meters


def _cpu(gauge: Gauge) -> Meter:
    # A fixed number of digits keeps the bar's other items from shifting at every sample.
    meter = gauge_meter("CPU", gauge, "{:.1f}".format)
    limit = f"/{quantities.number(gauge.limit)}" if gauge.limit else ""
    return replace(meter, value=meter.value and meter.value + limit, detail="")


def _memory(label: str, gauge: Gauge) -> Meter:
    meter = space_meter(label, gauge)
    if gauge.used is None or not gauge.limit:
        return replace(meter, detail="")
    return replace(meter, value=quantities.size_of(gauge.used, gauge.limit), detail="")
