import os

import pytest

from hubslice.usage.cgroup import find_cgroup
from hubslice.usage.figures import Gauge, Host
from hubslice.usage.host import HostReader

V2 = {
    "cgroup.procs": os.getpid(),
    "cpu.stat": "usage_usec 5000000\nuser_usec 1",
    "cpu.max": "150000 100000",
    "memory.current": 900,
    "memory.stat": "anon 500\ninactive_file 300",
    "memory.max": 2000,
}
V1_CPU = {
    "cgroup.procs": os.getpid(),
    "cpuacct.usage": 5 * 10**9,
    "cpu.cfs_quota_us": 150000,
    "cpu.cfs_period_us": 100000,
}
V1_MEMORY = {
    "cgroup.procs": os.getpid(),
    "memory.usage_in_bytes": 900,
    "memory.stat": "inactive_file 1\ntotal_inactive_file 300",
    "memory.limit_in_bytes": 2000,
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(f"{content}\n")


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


def reader(cgroup, **environment):
    return HostReader(environment, find=lambda: cgroup, clock=iter(range(0, 100, 2)).__next__)


@pytest.mark.parametrize(
    "make",
    [v1, v2, lambda root: v2(root, "/kubepods/pod/container")],
    ids=["v1", "v2", "v2 without a namespace"],
)
def test_working_set_and_limits(tmp_path, make):
    cgroup = make(tmp_path)
    assert (cgroup.cpu_seconds(), cgroup.cpu_limit()) == (5, 1.5)
    assert (cgroup.memory_used(), cgroup.memory_limit()) == (600, 2000)


def test_no_limit(tmp_path):
    for cgroup in (
        v2(tmp_path / "2", files=V2 | {"cpu.max": "max 100000", "memory.max": "max"}),
        v1(
            tmp_path / "1",
            V1_CPU | {"cpu.cfs_quota_us": -1},
            V1_MEMORY | {"memory.limit_in_bytes": 2**63 - 4096},
        ),
    ):
        assert (cgroup.cpu_limit(), cgroup.memory_limit()) == (None, None)


def test_the_machines_root_is_nobodys_cgroup(tmp_path):
    assert v2(tmp_path / "2", files={"cpu.stat": "usage_usec 1"}) is None
    assert v1(tmp_path / "1", cpu=V1_CPU | {"release_agent": ""}) is None
    assert find_cgroup(tmp_path / "no-proc") is None


def test_an_own_cgroup_is_followed_through_a_resize(tmp_path):
    host = reader(v2(tmp_path), CPU_LIMIT="1.5", MEM_LIMIT="2000")
    assert host.read() == Host(Gauge(None, 1.5), Gauge(600, 2000), "cgroup")
    changes = {"cpu.stat": "usage_usec 6000000", "cpu.max": "400000 100000", "memory.max": 4000}
    write(tmp_path / "fs", changes)
    assert host.read() == Host(Gauge(0.5, 4), Gauge(600, 4000), "cgroup")


def test_an_unreadable_figure_is_unknown(tmp_path):
    host = reader(v2(tmp_path))
    (tmp_path / "fs/memory.stat").unlink()
    assert host.read().memory == Gauge(None, 2000)


def test_a_shared_cgroup_gives_neither_figures_nor_limits(tmp_path):
    """Its memory limit even matches the server's, as it can by chance."""
    shared = v2(tmp_path)
    write(tmp_path / "fs/neighbour", {"cgroup.procs": "0"})
    host = reader(shared, MEM_LIMIT="2000").read()
    assert (host.source, host.cpu.limit, host.memory.limit) == ("processes", None, 2000)
    assert host.memory.used > 2**20


@pytest.mark.parametrize("text", ["", "4G", "0", "-1", "nan", "inf"])
def test_a_senseless_limit_is_no_limit(text):
    assert reader(None, MEM_LIMIT=text).read().memory.limit is None
