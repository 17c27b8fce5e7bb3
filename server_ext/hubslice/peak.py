"""The recent peaks that go with an upgrade request."""

from collections.abc import Sequence

from hubslice.display.gpus import remark
from hubslice.measure.figures import Gpu
from hubslice.measure.history import History


def recent_peak(history: History, gpus: Sequence[Gpu] | None) -> dict[str, float]:
    """Of the last hour, in cores and bytes. What was not measured is left out."""
    # A time-shared card's figure is not this person's. A bare number would lose a remark.
    own = (gpu for gpu in gpus or () if not gpu.shared and not remark([gpu]))
    by_device = (history.gpu_memory(gpu).highest("hour") for gpu in own)
    peaks = {
        "cpu": history.cpu.highest("hour"),
        "memory": history.memory.highest("hour"),
        "gpu_memory": max((peak for peak in by_device if peak is not None), default=None),
    }
    return {name: peak for name, peak in peaks.items() if peak is not None}
