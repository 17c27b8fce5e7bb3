import os
import secrets
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from hubslice_cli.demo.pools import fixed_nodes
from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node
from tests.support.local_cluster import Namespace


@pytest.fixture(scope="package")
def local_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        for node in fixed_nodes():
            add_node(plane.api, node)
        yield plane


@pytest.fixture(scope="package")
def local_agent(local_plane, tmp_path_factory):
    with ExitStack() as stack:
        with patch.dict(os.environ, CLOUD_SECRET="must not reach a pod"):
            agent = stack.enter_context(NodeAgent(local_plane, tmp_path_factory.mktemp("agent")))
        yield agent


@pytest.fixture
def space(local_plane, local_agent):
    """A new namespace, whose pods the agent runs."""
    name = f"test-{secrets.token_hex(4)}"
    local_plane.create_namespace(name)
    space = Namespace(local_plane.api, name)
    yield space
    local_plane.api.delete(space.pods, gracePeriodSeconds=0)
