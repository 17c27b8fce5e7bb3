"""What servers report of their own use. It never affects a charge."""

from collections.abc import Callable
from typing import NamedTuple

from ..policy.stops import Stop
from ..store.ledger import Run


class Reading(NamedTuple):
    """Means over the `seconds` up to `at`. A figure that was not measured is None."""

    at: int
    seconds: int
    cpu: float | None
    """In cores."""
    memory: int | None
    gpu: float | None
    """How busy its GPUs were, from 0 to 1."""
    gpu_memory: int | None


class UsageBook:
    def __init__(self) -> None:
        self.listeners: list[Callable[[Run, Reading], None]] = []
        """Each hears of every reading once. Those of one run never overlap."""

    def recent(self, run_id: str, now: int) -> Reading | None:
        """The mean of about the last quarter of an hour. None without a fresh report."""
        return None

    def stop_of(self, run: Run, now: int, someone_waits: bool) -> Stop | None:
        return None
