"""What a sample holds. A figure that cannot be read is None, never zero."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Gauge:
    """Use against a limit, in cores or bytes."""

    used: int | float | None = None
    limit: int | float | None = None

    @property
    def fraction(self) -> float | None:
        if self.used is None or self.limit is None:
            return None
        return self.used / self.limit if self.limit else float(self.used > 0)


@dataclass(frozen=True)
class Gpu:
    """A whole card, a MIG slice or a vGPU. `utilization` is in percent.

    A slice is `instance` of the card whose UUID is `card`. A `shared` card is time-sliced, so its
    figures include other people's work.
    """

    id: str
    name: str
    kind: Literal["card", "slice", "vgpu"]
    memory: Gauge = Gauge()
    utilization: float | None = None
    utilization_source: Literal["nvml", "gpm", "dcgm"] | None = None
    card: str | None = None
    instance: int | None = None
    shared: bool = False


@dataclass(frozen=True)
class Kernel:
    """A kernel with all that it started. `name` is its notebook's path; `cpu` is in cores."""

    id: str
    name: str
    cpu: float | None = None
    memory: int | None = None
    gpu_memory: int | None = None


@dataclass(frozen=True)
class Sample:
    """Everything that was measured at one time.

    `throttled` is the share of scheduling periods in which the CPU limit held the server back.
    `gpus` is None while it is not known whether there are any, and `gpu_problem` says why.
    """

    cpu: Gauge = Gauge()
    memory: Gauge = Gauge()
    throttled: float | None = None
    source: Literal["cgroup", "processes"] | None = None
    home: Gauge = Gauge()
    shm: Gauge = Gauge()
    gpus: tuple[Gpu, ...] | None = None
    gpu_problem: str | None = None
    kernels: tuple[Kernel, ...] = ()
