"""Cores and memory: what a node has to give, and what a pod takes of it."""

from fractions import Fraction
from typing import NamedTuple

from hubslice_config.quantities import GIB, MIB, format_bytes, format_cores

from .drafts import typed_cores, typed_memory


class Resources(NamedTuple):
    millicores: int
    memory: int

    @classmethod
    def of(cls, cores: Fraction | int, memory: int) -> "Resources":
        return cls(int(cores * 1000), memory)

    def less(self, other: "Resources", times: int = 1) -> "Resources":
        return Resources(
            self.millicores - times * other.millicores, self.memory - times * other.memory
        )

    def holds(self, pod: "Resources") -> int:
        return max(0, min(have // need for have, need in zip(self, pod, strict=True) if need))

    def part(self, share: Fraction) -> "Resources":
        """Rounded down to figures that people would type. Zero, where too little is left."""
        return Resources(
            _round_down(int(self.millicores * share), 1000, 250, 10),
            _round_down(int(self.memory * share), GIB, 256 * MIB, 16 * MIB),
        )

    def typed(self) -> dict[str, object]:
        """As a template states it."""
        return {"cpu": typed_cores(self.millicores), "memory": typed_memory(self.memory)}

    def __str__(self) -> str:
        return f"{format_cores(Fraction(self.millicores, 1000))} and {format_bytes(self.memory)}"


def system_overhead(node: Resources) -> Resources:
    """For the system, the kubelet and DaemonSets, out of a machine's nominal size."""
    return Resources(1000, 3 * GIB + node.memory * 6 // 100)


def _round_down(amount: int, *steps: int) -> int:
    return next((amount // step * step for step in steps if amount >= 2 * step), 0)
