import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hubslice_spawner.store import Store, tables
from hubslice_spawner.store.database import Database, url_beside


@pytest.fixture
async def database(database_url):
    database = Database(database_url, {})
    await database.migrate()
    yield database
    await database.close()


@pytest.mark.parametrize(
    ("hub", "ours"),
    [
        ("sqlite:///jupyterhub.sqlite", "sqlite:///hubslice.sqlite"),
        ("sqlite:////srv/hub/state.db", "sqlite:////srv/hub/hubslice.sqlite"),
        ("postgresql://hub@db/hub", "postgresql://hub@db/hub"),
    ],
)
def test_the_store_lies_beside_the_hubs(hub, ours):
    assert str(url_beside(hub)) == ours


async def test_migrations_give_the_declared_schema(database):
    def differences(connection):
        options = {"version_table": "hubslice_version"}
        return compare_metadata(
            MigrationContext.configure(connection, opts=options), tables.metadata
        )

    assert await database.transact(differences) == []


async def test_the_installation_keeps_its_id(database):
    first, second = [(await Store.open(database, time.time)).ledger for _ in range(2)]
    assert first.installation == second.installation
