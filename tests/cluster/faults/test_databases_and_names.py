"""A database that is locked, full or away; a second hub, on PostgreSQL; and odd names."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote

import pytest
import sqlalchemy as sa

from tests.support.faults.rig import running_rig
from tests.support.hubs import eventually
from tests.support.postgres import postgres_server

NO_DATABASE = "Spawn failed: The hub cannot keep its accounts at the moment. Try again in a minute."
NAMES = ["Ann.UPPER", "bo+tag@uni.example", "李雷", "{username}{0}", "x" * 255, "100% o'neil"]


@pytest.fixture(scope="module")
def shared_neighbour(faulty_cluster, tmp_path_factory):
    with postgres_server() as new_database:
        url = sa.make_url(new_database())
        address = url.render_as_string(hide_password=False)
        with running_rig(faulty_cluster, tmp_path_factory.mktemp("neighbour"), address) as rig:
            yield rig, url


@pytest.fixture
def neighbour(shared_neighbour):
    """Another hub in the same namespace."""
    with shared_neighbour[0].scene() as rig:
        yield rig


@contextmanager
def closed(url):
    options = {"isolation_level": "AUTOCOMMIT", "poolclass": sa.NullPool}
    with sa.create_engine(url.set(database="postgres"), **options).connect() as server:
        server.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        sessions = f"pg_stat_activity WHERE datname = '{url.database}'"
        server.exec_driver_sql(f"SELECT pg_terminate_backend(pid) FROM {sessions}")
        try:
            yield
        finally:
            server.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")


def goes_without_its_database(rig, fault):
    (leaver, _), (victim, pod) = rig.doomed("card"), rig.doomed("card")
    users = [rig.user() for _ in range(6)]  # more than the failures after which the hub would exit
    with rig.hub.logged_in(users[0]) as browser, fault, ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda user: rig.outcome(user, "small"), users)) == {NO_DATABASE}
        assert not any(map(rig.hub.pod, users))
        rig.order_stop(leaver)
        rig.delete(pod, gracePeriodSeconds=0)
        eventually(lambda: not (rig.server(leaver) or rig.server(victim)))
        assert [browser.get(page).status_code for page in ("/home", "/spawn")] == [200, 200]

    rig.run(users[0], "card")
    eventually(lambda: "was removed" in rig.told(victim))
    assert not rig.told(leaver)


@pytest.mark.any_hub
def test_a_locked_database(rig):
    goes_without_its_database(rig, rig.database_locked())


@pytest.mark.any_hub
def test_a_full_database(rig):
    goes_without_its_database(rig, rig.database_full())
    assert "database or disk is full" in rig.hub.log


@pytest.mark.any_hub
def test_a_database_that_is_away(neighbour, shared_neighbour):
    goes_without_its_database(neighbour, closed(shared_neighbour[1]))


@pytest.mark.any_hub
@pytest.mark.parametrize("seen", [True, False])
def test_a_second_hubs_pods_are_never_touched(rig, neighbour, seen):
    namesake = rig.user(neighbour.user())
    if not seen:
        rig.proxy.hang_watches()
    neighbour.run(namesake, "card")
    eventually(lambda: rig.hub.templates("admin")["card"]["free"] == (5 if seen else 6))

    assert "Another hub has a server under the same name" in rig.outcome(namesake, "card")
    rig.proxy.end_watches()
    rig.hub.client.delete(f"/users/{namesake}").raise_for_status()
    rig.invariants.people.remove(namesake)
    rig.check()
    neighbour.check()


def test_odd_names(neighbour):
    rig, hub, servers = neighbour, neighbour.hub, {}
    for name in map(rig.user, NAMES):
        taken = hub.start(name, "small", quote(name)).is_success
        servers[name] = name if taken else "x" * 30  # JupyterHub 6 takes only plain ones
        if not taken:
            hub.start(name, "small", servers[name]).raise_for_status()
    pods = [rig.keep(user, server) for user, server in servers.items()]
    for user, server in servers.items():
        hub.ask(user, "card", server=server).raise_for_status()
    rig.check()
    with hub.logged_in("admin") as browser:
        assert "李雷" in browser.get("/hubslice/servers").text
        for page in ("pools", "people", "teams", "requests", "grants", "audit", "reports"):
            assert browser.get(f"/hubslice/{page}").status_code == 200
    for user, server in servers.items():
        with hub.logged_in(user) as browser:
            for page in ("/home", "/hubslice/upgrade", "/hubslice/line"):
                assert browser.get(page, params={"server": server}).status_code == 200, (user, page)

    for (user, server), pod in zip(servers.items(), pods, strict=True):
        del rig.running[user, server]
        rig.delete(pod, gracePeriodSeconds=0)
    for user, server in servers.items():
        assert f"Your server {server} was removed" in eventually(partial(rig.told, user, server))
    rows = hub.client.get("/hubslice/ledger").json()["rows"]
    assert {(row["user_name"], row["server"]) for row in rows} >= set(servers.items())
