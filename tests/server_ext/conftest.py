import shutil
import subprocess
from pathlib import Path

import pytest

from tests.server_ext.fake_hub import serve_fake_hub
from tests.server_ext.servers import hub_server


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory):
    """The environment in which the real pynvml loads our stand-in library."""
    compiler = shutil.which("gcc") or shutil.which("cc")
    if not compiler:
        pytest.skip("the stand-in for NVML needs a C compiler")
    folder = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).with_name("fake_nvml.c")
    library = folder / "libnvidia-ml.so.1"
    subprocess.run([compiler, "-shared", "-fPIC", "-w", "-o", library, source], check=True)
    return {"LD_LIBRARY_PATH": str(folder)}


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
    environment = fake_driver | {"FAKE_GPUS": "m"}
    with hub_server(tmp_path_factory.mktemp("ann"), running_hub, environment) as client:
        yield client
