"""A change in the internals that we rely on is named, whichever it is."""

import pytest
from jupyterhub import apihandlers
from jupyterhub.app import JupyterHub
from jupyterhub.handlers import BaseHandler
from jupyterhub.spawner import Spawner
from jupyterhub.user import User
from kubespawner import KubeSpawner

from hubslice_spawner.hub.compatibility import changes_in_jupyterhub, changes_in_kubespawner
from hubslice_spawner.kinds.notebook.spawner import RELIED_ON, NotebookSpawner


def changes():
    found = (*changes_in_jupyterhub(), *changes_in_kubespawner(NotebookSpawner, RELIED_ON))
    return {change.what: not change.consequence for change in found}


def test_the_installed_versions_have_changed_nothing():
    assert changes() == {}


def test_every_private_method_that_we_override_is_checked():
    ours = NotebookSpawner.__mro__[: NotebookSpawner.__mro__.index(KubeSpawner)]
    overridden = {
        name
        for each in ours
        for name, member in vars(each).items()
        if callable(member) and name in vars(KubeSpawner)
        if name.startswith("_") and not name.startswith("__")
    }
    assert "_start" in overridden
    assert overridden <= set(RELIED_ON)


@pytest.mark.parametrize(
    ("owner", "removed", "named", "fatal"),
    [
        (JupyterHub, "init_tornado_application", "JupyterHub.tornado_application", True),
        (JupyterHub, "initialize", "JupyterHub._start_future", True),
        (Spawner, "poll_and_notify", "Spawner.poll_and_notify", True),
        (KubeSpawner, "_make_create_pod_request", "KubeSpawner._make_create_pod_request", True),
        (BaseHandler, "_record_activity", "BaseHandler._record_activity", False),
        (User, "spawn", "the note on a server's token", False),
    ],
)
def test_what_is_gone_is_named(monkeypatch, owner, removed, named, fatal):
    monkeypatch.delattr(owner, removed)
    assert changes() == {named: fatal}


def test_other_parameters_count_as_a_change(monkeypatch):
    monkeypatch.setattr(KubeSpawner, "_load_profile", lambda self, slug, profile_list, more: None)
    monkeypatch.setattr(BaseHandler, "stop_single_user", lambda self, user, name: None)
    assert changes() == {"KubeSpawner._load_profile": True, "BaseHandler.stop_single_user": False}


def test_a_route_that_the_throttle_no_longer_finds_is_named(monkeypatch):
    routes = [r for r in apihandlers.default_handlers if r[1].__name__ != "UserServerAPIHandler"]
    monkeypatch.setattr(apihandlers, "default_handlers", routes)
    (change,) = changes_in_jupyterhub()
    assert "its route to UserServerAPIHandler, so a burst of starts can stall" in str(change)
