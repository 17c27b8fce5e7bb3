import asyncio
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hubslice_spawner.store import Store, tables
from hubslice_spawner.store.database import Database, url_beside
from hubslice_spawner.store.upgrades import AlreadyDecided, TooManyRequests, Upgrades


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
    first, second = [(await Store.open(database, None, time.time)).ledger for _ in range(2)]
    assert first.installation == second.installation


async def test_asking_twice_makes_one_request_and_open_ones_are_limited(database):
    upgrades = Upgrades(database, lambda: 1000)
    twice = await asyncio.gather(*(upgrades.ask("1", "ann", "t0", 2, "") for _ in range(2)))
    assert twice[0] == twice[1]

    for number in range(1, 5):
        await upgrades.ask("1", "ann", f"t{number}", 2, "")
    with pytest.raises(TooManyRequests):
        await upgrades.ask("1", "ann", "t5", 2, "")


async def test_two_verdicts_at_once_give_one_outcome(database):
    upgrades = Upgrades(database, lambda: 1000)
    request = await upgrades.ask("1", "ann", "train", 2, "")
    first, second = await asyncio.gather(
        upgrades.decide(request.id, False, "one", "not now"),
        upgrades.decide(request.id, True, "other", ""),
        return_exceptions=True,
    )

    assert (first.status, first.message) == ("denied", "not now")
    assert isinstance(second, AlreadyDecided)
    assert upgrades.grants_of("1") == {}


async def test_a_grant_and_its_first_use_are_kept(database):
    upgrades = Upgrades(database, lambda: 1000)
    request = await upgrades.ask("1", "ann", "train", 2, "")
    approved = await upgrades.decide(request.id, True, "admin", "", hours=0.5)
    await upgrades.use("1", approved.grant)

    reopened = Upgrades(database, lambda: 1000)
    await reopened.load()
    assert reopened.grants_of("1") == upgrades.grants_of("1")
    assert reopened.grants_of("1")[approved.grant.id].expires_at == 1000 + 1800
