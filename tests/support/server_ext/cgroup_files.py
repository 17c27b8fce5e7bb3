"""cgroups as files in the formats of Linux."""

import os

from hubslice.measure.cgroup import find_cgroup

V2 = {
    "cgroup.procs": os.getpid(),
    "cpu.stat": "usage_usec 5000000\nnr_periods 10\nnr_throttled 1",
    "cpu.max": "150000 100000",
    "memory.current": 900,
    "memory.stat": "anon 500\ninactive_file 300",
    "memory.max": 2000,
    "memory.events": "oom 9\noom_kill 3",
}
V1_CPU = {
    "cgroup.procs": os.getpid(),
    "cpuacct.usage": 5 * 10**9,
    "cpu.stat": "nr_periods 10\nnr_throttled 1\nthrottled_time 7",
    "cpu.cfs_quota_us": 150000,
    "cpu.cfs_period_us": 100000,
}
V1_MEMORY = {
    "cgroup.procs": os.getpid(),
    "memory.usage_in_bytes": 900,
    "memory.stat": "inactive_file 1\ntotal_inactive_file 300",
    "memory.limit_in_bytes": 2000,
    "memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 3",
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / "new").write_text(f"{content}\n")
        (folder / "new").replace(folder / name)  # A running server must never read half a file.


def v2(root, path="/", files=V2):
    mounts = f"1 0 0:1 / / rw - overlay overlay rw\n2 1 0:2 / {root}/fs ro - cgroup2 cgroup rw"
    write(root, {"cgroup": f"0::{path}", "mountinfo": mounts})
    write(root / f"fs{path}", files)
    return find_cgroup(root)


def v1(root, cpu=V1_CPU, memory=V1_MEMORY):
    """As a container sees it: only its own part of each hierarchy is mounted."""
    mounts = (
        f"2 1 0:2 /pods/a {root}/cpu ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
        f"3 1 0:3 /pods/a {root}/memory ro - cgroup cgroup rw,memory\n"
        f"4 1 0:4 / {root}/unified ro - cgroup2 cgroup2 rw"
    )
    write(root, {"cgroup": "4:memory:/pods/a\n3:cpu,cpuacct:/pods/a\n0::/", "mountinfo": mounts})
    write(root / "cpu", cpu)
    write(root / "memory", memory)
    return find_cgroup(root)
