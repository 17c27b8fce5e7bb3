"""What a sample holds. A figure that cannot be read is None, never zero."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Gauge:
    """Use against a limit, in cores or bytes."""

    used: float | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Host:
    """CPU and memory, and where they were read."""

    cpu: Gauge = Gauge()
    memory: Gauge = Gauge()
    source: Literal["cgroup", "processes"] | None = None


@dataclass(frozen=True)
class Gpu:
    """A whole card or a MIG slice. `utilization` is in percent."""

    id: str
    name: str
    kind: Literal["card", "slice"]
    memory: Gauge = Gauge()
    utilization: int | None = None


@dataclass(frozen=True)
class Sample:
    """Everything that was measured at one time. `gpu_problem` says why GPU figures are missing."""

    host: Host = Host()
    gpus: tuple[Gpu, ...] = ()
    gpu_problem: str | None = None
