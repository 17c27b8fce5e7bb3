"""CPU time and memory of a process and all that it started."""

from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class _Seen:
    parent: int
    cpu_seconds: float


class ProcessTree:
    """Follows a tree of processes, and keeps following those whose parent has gone."""

    def __init__(self, root: psutil.Process) -> None:
        self._seen = {root: _Seen(root.ppid(), 0.0)}
        self._departed_seconds = 0.0

    def cpu_seconds(self) -> float:
        """CPU time spent so far, by processes that have ended too."""
        before, self._seen = self._seen, {}
        for process in _with_descendants(before):
            with suppress(psutil.NoSuchProcess), process.oneshot():
                times = process.cpu_times()
                spent = times.user + times.system + times.children_user + times.children_system
                self._seen[process] = _Seen(process.ppid(), spent)
        # An ended process's time passes to its parent. An orphan's would leave the tree.
        self._departed_seconds += sum(
            before[orphan].cpu_seconds for orphan in _roots(before) if orphan not in self._seen
        )
        return self._departed_seconds + sum(seen.cpu_seconds for seen in self._seen.values())

    def memory_used(self) -> int:
        """Proportional set size, in which a page shared by forked workers counts once.

        It covers the processes that `cpu_seconds` last found, which saves a second search.
        """
        total = 0
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                try:
                    total += process.memory_full_info().pss
                except (psutil.AccessDenied, AttributeError):
                    # Another account's process, as under sudo, or a system without PSS.
                    total += process.memory_info().rss
        return total

    def cpu_limit(self) -> None:
        """A process tree has no limit of its own."""

    def memory_limit(self) -> None:
        """A process tree has no limit of its own."""


def _roots(seen: dict[psutil.Process, _Seen]) -> list[psutil.Process]:
    pids = {process.pid for process in seen}
    return [process for process in seen if seen[process].parent not in pids]


def _with_descendants(seen: dict[psutil.Process, _Seen]) -> set[psutil.Process]:
    found = {process for process in seen if process.is_running()}
    for root in _roots(seen):
        with suppress(psutil.NoSuchProcess):
            found.update(root.children(recursive=True))
    return found
