from types import SimpleNamespace

import pytest
from jupyterhub.objects import Hub
from traitlets.config import Config

from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node
from hubslice_spawner import configure
from tests.postgres import postgres_server


@pytest.fixture(scope="package")
def plane(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    with ControlPlane(directory) as plane, NodeAgent(plane, directory):
        yield plane


@pytest.fixture
def homes(plane):
    return plane.directory.with_name("homes")


@pytest.fixture(scope="module")
def add_nodes(plane):
    """Adds nodes that last until the end of the module."""
    yield lambda *nodes: [add_node(plane.api, node) for node in nodes]
    plane.api.delete("/api/v1/namespaces/default/pods", gracePeriodSeconds=0)
    plane.api.delete("/api/v1/nodes")


@pytest.fixture
def make_spawner(monkeypatch):
    """Spawners that build manifests, with no cluster to send them to."""
    monkeypatch.setattr("kubespawner.spawner.load_config", lambda **_: None)

    def make(catalog=None, groups=(), stock_class=None, **settings):
        config = Config({"KubeSpawner": settings})
        if not stock_class:
            configure(config, catalog)
        groups = [SimpleNamespace(name=group) for group in groups]
        user = SimpleNamespace(name="ann", id=1, url="/user/ann/", groups=groups)
        return (stock_class or config.JupyterHub.spawner_class)(
            config=config, user=user, hub=Hub(port=8081)
        )

    return make


@pytest.fixture(scope="package")
def new_postgres_database():
    with postgres_server() as new_database:
        yield new_database


@pytest.fixture(
    params=["sqlite", pytest.param("postgres", marks=[pytest.mark.cluster, pytest.mark.any_hub])]
)
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.sqlite"
    return request.getfixturevalue("new_postgres_database")()
