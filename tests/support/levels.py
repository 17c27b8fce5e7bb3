"""Marks each test by its folder, holds it to that level, and shares the tests among processes."""

import pytest
from playwright.sync_api import BrowserType

from hubslice_cli.local.control_plane import ControlPlane
from tests.support.paths import ROOT

MARKED_LEVELS = ("server", "cluster", "browser")
CLUSTER_FIXTURES = {"plane", "new_postgres_database"}
# For each level, the ways into the levels above it.
BROWSER = (BrowserType, "launch", "browser")
CLUSTER = (ControlPlane, "__enter__", "cluster")
BARRED = {"unit": [BROWSER, CLUSTER], "server": [BROWSER, CLUSTER], "cluster": [BROWSER]}
SLOWEST = ("cluster.faults", "browser.cli", "browser.server_ext")


def place_of(item):
    return item.path.relative_to(ROOT / "tests").with_suffix("").parts


def level_of(item):
    return place_of(item)[0]


def refuse(level):
    pytest.fail(f"This test needs the {level}, so it belongs in tests/{level}.", pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if level_of(item) in MARKED_LEVELS:
            item.add_marker(level_of(item))
        if "plane" in item.fixturenames:
            item.add_marker("cluster")
        # A module shares one hub, and so do all of the fault tests.
        group = "faults" if item.path.parent.name == "faults" else ".".join(place_of(item))
        item.add_marker(pytest.mark.xdist_group(group))
        if not (item.get_closest_marker("cluster") or "make_spawner" in item.fixturenames):
            item.add_marker("any_hub")
    # The longest first, so that no process is left to finish alone.
    items.sort(key=lambda item: not ".".join(place_of(item)).startswith(SLOWEST))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        for owner, method, level in BARRED.get(level_of(item), ()):
            patch.setattr(owner, method, lambda *_, level=level, **__: refuse(level))
        return (yield)


def pytest_runtest_setup(item):
    # These fixtures may be running already, for an earlier test.
    if CLUSTER in BARRED.get(level_of(item), ()) and CLUSTER_FIXTURES & set(item.fixturenames):
        refuse("cluster")
