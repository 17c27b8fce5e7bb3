import pytest

from hubslice.measure import host
from hubslice.measure.cgroup import find_cgroup
from hubslice.measure.figures import Gauge, Sample
from tests.support.server_ext.cgroup_files import V1_CPU, V1_MEMORY, V2, v1, v2, write


@pytest.fixture
def reader(monkeypatch):
    def reader(cgroup, **environment):
        monkeypatch.setattr(host, "find_cgroup", lambda: cgroup)
        return host.HostReader(environment, clock=iter(range(0, 100, 2)).__next__)

    return reader


@pytest.mark.parametrize(
    "make",
    [v1, v2, lambda root: v2(root, "/kubepods/pod/container")],
    ids=["v1", "v2", "v2 without a namespace"],
)
def test_working_set_and_limits(tmp_path, make):
    cgroup = make(tmp_path)
    assert (cgroup.cpu_seconds(), cgroup.cpu_limit()) == (5, 1.5)
    assert (cgroup.memory_used(), cgroup.memory_limit()) == (600, 2000)
    assert (cgroup.periods(), cgroup.oom_kills()) == ((1, 10), 3)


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


def test_an_own_cgroup_is_followed_through_a_resize(tmp_path, reader):
    host = reader(v2(tmp_path), CPU_LIMIT="1.5", MEM_LIMIT="2000")
    assert host.read().sample == Sample(Gauge(None, 1.5), Gauge(600, 2000), None, "cgroup")
    stat = "usage_usec 6000000\nnr_periods 30\nnr_throttled 9"
    changes = {"cpu.stat": stat, "cpu.max": "400000 100000", "memory.max": 4000}
    write(tmp_path / "fs", changes)
    assert host.read().sample == Sample(Gauge(0.5, 4), Gauge(600, 4000), 0.4, "cgroup")
    assert host.read().sample.throttled == 0, "an idle cgroup has no periods at all"


def test_an_unreadable_figure_is_unknown(tmp_path, reader):
    host = reader(v2(tmp_path))
    (tmp_path / "fs/memory.stat").unlink()
    assert host.read().sample.memory == Gauge(None, 2000)


def test_a_shared_cgroup_gives_neither_figures_nor_limits(tmp_path, reader):
    """Its memory limit even matches the server's, as it can by chance."""
    shared = v2(tmp_path)
    write(tmp_path / "fs/neighbour", {"cgroup.procs": "0"})
    host = reader(shared, MEM_LIMIT="2000").read().sample
    assert (host.source, host.cpu.limit, host.memory.limit) == ("processes", None, 2000)
    assert host.memory.used > 2**20


@pytest.mark.parametrize("text", ["", "4G", "0", "-1", "nan", "inf"])
def test_a_senseless_limit_is_no_limit(reader, text):
    assert reader(None, MEM_LIMIT=text).read().sample.memory.limit is None
