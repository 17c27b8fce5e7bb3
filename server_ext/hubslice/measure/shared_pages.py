"""Counting shared memory once, without walking every page table at every sample.

A process's resident size is cheap to read but counts shared pages in full. Its proportional size
is true, but costs about 10 ms for each GiB. So the gap between the two is measured now and then,
and is subtracted from the live resident size in between.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

# The share of one core that measuring the gaps may take.
BUDGET = 0.0005


class SharedPages:
    """For each process, the resident bytes that are counted under other processes."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._gaps: dict[psutil.Process, int] = {}
        self._due = 0.0

    def update(self, processes: Iterable[psutil.Process]) -> None:
        if self._clock() < self._due:
            self._gaps = {
                each: self._gaps[each] if each in self._gaps else _inherited(each)
                for each in processes
            }
            return
        began = time.thread_time()
        self._gaps = {each: _measured(each) for each in processes}
        self._due = self._clock() + (time.thread_time() - began) / BUDGET

    def own_part(self, process: psutil.Process, resident: int) -> int:
        return max(0, resident - self._gaps[process])


def _measured(process: psutil.Process) -> int:
    # There is no proportional size for another account's process, nor outside Linux.
    with suppress(psutil.Error, AttributeError):
        memory = process.memory_full_info()
        return int(memory.rss - memory.pss)
    return 0


def _inherited(process: psutil.Process) -> int:
    """A forked worker starts with its parent's pages, which are counted already."""
    with suppress(psutil.Error):
        parent = process.parent()
        if parent and parent.cmdline() == process.cmdline():
            return min(parent.memory_info().rss, process.memory_info().rss)
    return 0
