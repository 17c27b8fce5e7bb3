"""The plugins that every level shares."""

import pytest

pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    "tests.support.fixtures.server_ext",
    "tests.support.fixtures.spawner",
    "tests.support.levels",
    "tests.support.no_skips",
    "tests.support.public_data",
]
