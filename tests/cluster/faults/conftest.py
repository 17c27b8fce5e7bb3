import pytest

from tests.support.faults.rig import local_cluster, running_rig


@pytest.fixture(scope="package")
def faulty_cluster(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("cluster")) as plane:
        yield plane


@pytest.fixture(scope="package")
def shared_rig(faulty_cluster, tmp_path_factory):
    with running_rig(faulty_cluster, tmp_path_factory.mktemp("hub")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    """Checks the invariants once the test is over."""
    with shared_rig.scene():
        yield shared_rig
