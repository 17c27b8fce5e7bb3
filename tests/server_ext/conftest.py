import shutil

import pytest

from tests.browser import launch_chromium
from tests.server_ext.driver import build_fake_driver
from tests.server_ext.fake_hub import serve_fake_hub
from tests.server_ext.servers import hub_server


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("the stand-in for NVML needs a C compiler")
    return build_fake_driver(tmp_path_factory.mktemp("nvml"))


@pytest.fixture(scope="module")
def running_hub():
    with serve_fake_hub() as hub:
        yield hub


@pytest.fixture
def fake_hub(running_hub):
    running_hub.reset()
    return running_hub


@pytest.fixture(scope="module")
def anns_server(tmp_path_factory, running_hub, fake_driver):
    """A client of Ann's server, which has two MIG slices. The client holds Ann's token."""
    home = tmp_path_factory.mktemp("ann")
    environment = fake_driver | {"FAKE_GPUS": "m", "FAKE_GPU_PIDS": str(home / "gpu-pids")}
    with hub_server(home, running_hub, environment) as client:
        yield client


@pytest.fixture
def chromium():
    with launch_chromium() as browser:
        yield browser
