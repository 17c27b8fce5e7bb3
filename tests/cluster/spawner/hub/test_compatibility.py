"""A hub whose JupyterHub has changed says what, and neither hangs nor goes on in silence."""

import pytest

from hubslice_cli.local.errors import LocalClusterError
from tests.support.hubs import eventually, running_hub, with_hubslice

RENAMED_ATTRIBUTE = """
from jupyterhub.app import JupyterHub
make = JupyterHub.init_tornado_application
names = tuple(n.replace("tornado_application", "web_app") for n in make.__code__.co_names)
make.__code__ = make.__code__.replace(co_names=names)
"""
RENAMED_HANDLER = """
from jupyterhub.handlers.pages import SpawnHandler
SpawnHandler.__name__ = "StartHandler"
"""


def test_a_change_that_would_hang_the_start_ends_it_by_name(plane, tmp_path):
    named = "has changed JupyterHub.tornado_application, so HubSlice cannot run"
    config = RENAMED_ATTRIBUTE + with_hubslice()
    with pytest.raises(LocalClusterError, match=named), running_hub(plane, tmp_path, config):
        pytest.fail("the hub started")


def test_a_change_that_drops_the_throttle_is_an_alert(plane, tmp_path):
    with running_hub(plane, tmp_path, RENAMED_HANDLER + with_hubslice()) as hub:
        (alert,) = eventually(lambda: hub.client.get("/hubslice/alerts").json()["alerts"])
        assert "its route to SpawnHandler, so a burst of starts can stall" in alert["message"]
        assert alert["message"] in hub.log
