"""How the tests are shared out among processes, and which of them a second hub version reruns."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # A module shares one hub, and so do all of the fault tests.
        group = "faults" if item.path.parent.name == "faults" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
        if not (item.get_closest_marker("cluster") or "make_spawner" in item.fixturenames):
            item.add_marker(pytest.mark.any_hub)
    # The longest first, so that no process is left to finish alone.
    items.sort(key=lambda item: item.path.parent.name not in ("tests", "faults"))
