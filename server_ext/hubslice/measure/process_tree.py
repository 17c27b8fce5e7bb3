"""CPU time and memory of a process and all that it started, branch by branch."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from hubslice.measure.shared_pages import SharedPages


@dataclass(frozen=True)
class Branch:
    """The root alone, or one of its children, such as a kernel, with all that this started."""

    pids: frozenset[int]
    cpu_seconds: float
    memory: int


class _Seen(NamedTuple):
    process: psutil.Process
    branch: int
    parent: int
    cpu_seconds: float
    resident: int
    anonymous: int


class ProcessTree:
    """Follows a tree of processes, and keeps following those whose parent has gone."""

    def __init__(self, root: psutil.Process, pages: SharedPages | None = None) -> None:
        self._root = root.pid
        self._pages = pages or SharedPages()
        self._seen = {root.pid: _look(root, root.pid)}
        self._listed = {root.pid}
        self._departed_seconds = 0.0
        self._thinned: set[int] = set()
        self.branches: dict[int, Branch] = {}

    def refresh(self) -> None:
        """Read every process again. `branches` is keyed by the id of each one's first process."""
        before, self._seen = self._seen, {}
        listed = set(psutil.pids())
        for pid in before.keys() & listed:
            self._note(before[pid].process, before[pid].branch)
        self._adopt(listed - self._listed)
        self._listed = listed
        ended = [before[pid] for pid in before.keys() - self._seen.keys()]
        # An ended process's time passes to its parent. An orphan's would leave the tree.
        self._departed_seconds += sum(it.cpu_seconds for it in ended if it.parent not in before)
        self._pages.update(seen.process for seen in self._seen.values())
        members = defaultdict(list)
        for seen in self._seen.values():
            members[seen.branch].append(seen)
        self._thinned |= {before.get(it.parent, it).branch for it in ended}
        self._thinned &= members.keys()
        self.branches = {pid: self._branch(pid, each) for pid, each in members.items()}

    def cpu_seconds(self) -> float:
        """CPU time spent so far, by processes that have ended too."""
        return self._departed_seconds + sum(each.cpu_seconds for each in self.branches.values())

    def memory_used(self) -> int:
        return sum(each.memory for each in self.branches.values())

    def _adopt(self, newcomers: set[int]) -> None:
        """Only new processes are asked for their parent, so a crowded machine costs little."""
        children = defaultdict(list)
        for pid in newcomers:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                children[process.ppid()].append(process)
        while parents := children.keys() & self._seen.keys():
            for parent in parents:
                for child in children.pop(parent):
                    first = parent == self._root
                    self._note(child, child.pid if first else self._seen[parent].branch)

    def _note(self, process: psutil.Process, branch: int) -> None:
        with suppress(psutil.Error):
            self._seen[process.pid] = _look(process, branch)

    def _branch(self, pid: int, members: list[_Seen]) -> Branch:
        shares = sum(self._pages.own_part(each.process, each.resident) for each in members)
        # When workers end, their shares fall to the parent before the next measurement shows it.
        at_least = max(each.anonymous for each in members) if pid in self._thinned else 0
        return Branch(
            frozenset(each.process.pid for each in members),
            sum(each.cpu_seconds for each in members),
            max(shares, at_least),
        )


def _look(process: psutil.Process, branch: int) -> _Seen:
    with process.oneshot():
        times, memory = process.cpu_times(), process.memory_info()
        spent = times.user + times.system + times.children_user + times.children_system
        anonymous = memory.rss - getattr(memory, "shared", 0)
        return _Seen(process, branch, process.ppid(), spent, memory.rss, anonymous)
