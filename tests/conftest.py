"""The plugins that every level shares."""

pytest_plugins = [
    "tests.support.fixtures.server_ext",
    "tests.support.fixtures.spawner",
    "tests.support.levels",
]
