"""Marks each test by its folder, and shares the tests out among processes."""

import pytest

from tests.support.paths import ROOT

TESTS = ROOT / "tests"
MARKED_LEVELS = ("server", "cluster", "browser")


def level_of(item):
    return item.path.relative_to(TESTS).parts[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if level_of(item) in MARKED_LEVELS:
            item.add_marker(level_of(item))
        if "plane" in item.fixturenames:
            item.add_marker("cluster")
        # A module shares one hub, and so do all of the fault tests.
        module = item.path.relative_to(TESTS).with_suffix("")
        group = "faults" if item.path.parent.name == "faults" else ".".join(module.parts)
        item.add_marker(pytest.mark.xdist_group(group))
        if not (item.get_closest_marker("cluster") or "make_spawner" in item.fixturenames):
            item.add_marker("any_hub")
    # The longest first, so that no process is left to finish alone.
    items.sort(key=lambda item: item.path.parent.name not in ("tests", "faults"))
