"""Finding this process's cgroup, v2 or v1, and reading its accounts."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

# v1 spells "no limit" as the largest whole number of pages, which is just short of 2**63.
V1_UNLIMITED = 2**62


@dataclass(frozen=True)
class CgroupV2:
    """The unified hierarchy."""

    directory: Path

    def members(self) -> set[int]:
        return _members(self.directory)

    def cpu_seconds(self) -> float:
        return _table(self.directory / "cpu.stat")["usage_usec"] / 1e6

    def cpu_limit(self) -> float | None:
        quota, period = (self.directory / "cpu.max").read_text().split()
        return None if quota == "max" else int(quota) / int(period)

    def memory_used(self) -> int:
        """The working set: what is held, less the file cache that the kernel would drop first."""
        droppable = _table(self.directory / "memory.stat")["inactive_file"]
        return max(0, _number(self.directory / "memory.current") - droppable)

    def memory_limit(self) -> int | None:
        limit = (self.directory / "memory.max").read_text().strip()
        return None if limit == "max" else int(limit)

    def periods(self) -> tuple[int, int]:
        return _periods(self.directory)

    def oom_kills(self) -> int:
        return _table(self.directory / "memory.events")["oom_kill"]


@dataclass(frozen=True)
class CgroupV1:
    """One hierarchy for each controller."""

    cpu: Path
    cpuacct: Path
    memory: Path

    def members(self) -> set[int]:
        return _members(self.cpuacct) | _members(self.memory)

    def cpu_seconds(self) -> float:
        return _number(self.cpuacct / "cpuacct.usage") / 1e9

    def cpu_limit(self) -> float | None:
        quota = _number(self.cpu / "cpu.cfs_quota_us")
        return None if quota < 0 else quota / _number(self.cpu / "cpu.cfs_period_us")

    def memory_used(self) -> int:
        """The working set, as for v2."""
        droppable = _table(self.memory / "memory.stat")["total_inactive_file"]
        return max(0, _number(self.memory / "memory.usage_in_bytes") - droppable)

    def memory_limit(self) -> int | None:
        limit = _number(self.memory / "memory.limit_in_bytes")
        return None if limit >= V1_UNLIMITED else limit

    def periods(self) -> tuple[int, int]:
        return _periods(self.cpu)

    def oom_kills(self) -> int:
        return _table(self.memory / "memory.oom_control")["oom_kill"]


Cgroup = CgroupV2 | CgroupV1


def find_cgroup(proc: Path = Path("/proc/self")) -> Cgroup | None:
    """The cgroup that accounts for this process, unless that is the whole machine's."""
    try:
        directories = _directories(proc)
    except OSError:
        return None
    if {"cpu", "cpuacct", "memory"} <= directories.keys():
        v1 = CgroupV1(directories["cpu"], directories["cpuacct"], directories["memory"])
        # Only the true root of a v1 hierarchy has this file.
        is_root = any((path / "release_agent").exists() for path in (v1.cpuacct, v1.memory))
        return None if is_root else v1
    # The true root of v2 lacks this one, as does a cgroup without the memory controller.
    if "" in directories and (directories[""] / "memory.current").exists():
        return CgroupV2(directories[""])
    return None


def machine_oom_kills() -> int:
    """The kills for lack of memory on the whole machine, whoever's they were."""
    return _table(Path("/proc/vmstat"))["oom_kill"]


def _directories(proc: Path) -> dict[str, Path]:
    """Where this process's cgroup is mounted, by v1 controller; v2 has the empty name."""
    paths: dict[str, PurePosixPath] = {}
    for line in (proc / "cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), PurePosixPath(path))

    directories = {}
    for line in (proc / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, *_, options = filesystem.split()
        if kind not in ("cgroup", "cgroup2"):
            continue
        # A container may have just its own part of the hierarchy mounted.
        mounted_part, mount_point = mount.split()[3:5]
        for name in [""] if kind == "cgroup2" else options.split(","):
            if name in paths and paths[name].is_relative_to(mounted_part):
                directories[name] = Path(mount_point) / paths[name].relative_to(mounted_part)
    return directories


def _members(directory: Path) -> set[int]:
    listings = directory.rglob("cgroup.procs")
    return {int(pid) for listing in listings for pid in listing.read_text().split()}


def _periods(directory: Path) -> tuple[int, int]:
    """How many scheduling periods have been throttled, and how many there have been."""
    counts = _table(directory / "cpu.stat")
    return counts["nr_throttled"], counts["nr_periods"]


def _number(file: Path) -> int:
    return int(file.read_text())


def _table(file: Path) -> dict[str, int]:
    return {key: int(value) for key, value in map(str.split, file.read_text().splitlines())}
