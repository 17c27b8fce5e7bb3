"""The hub is killed in the middle of things."""

import json
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from hubslice_cli.local.nodes import add_node, node
from tests.support.faults.invariants import GPU, amount, stamp_of
from tests.support.faults.rig import CATALOG, NAMESPACE
from tests.support.hubs import eventually


def with_a_closed_pool():
    opens = datetime.now(UTC) + timedelta(hours=3)
    hours = {"open": f"{opens:%H}:10-{opens + timedelta(hours=3):%H}:10"}
    pool = {"labels": {"pool": "night"}, "hours": hours | {"batch": {"namespaces": "default"}}}
    return CATALOG | {"pools": CATALOG["pools"] | {"night": pool}}


@pytest.mark.parametrize("delivers", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_kill_amid_a_start_a_stop_a_resize_and_a_handover(rig, delivers):
    """Each has just sent its request, which the API server has or has not got."""
    hub, (leaver, _), starter = rig.hub, rig.doomed("card"), rig.user()
    add_node(hub.kube, node("night", labels={"pool": "night"}))
    steps = {
        f"POST .*/{NAMESPACE}/pods$": lambda: hub.start(starter, "slow"),
        "DELETE ": lambda: rig.order_stop(leaver),
        "PATCH .*/resize": lambda: hub.ask(rig.bystander, cpu=2).raise_for_status(),
        "PATCH .*/nodes/": lambda: rig.catalog.write_text(json.dumps(with_a_closed_pool())),
    }

    def marks():
        return hub.kube.get("/api/v1/nodes/night")["metadata"]["labels"].get("hubslice/batch")

    try:
        with ExitStack() as stack:
            traps = [stack.enter_context(rig.proxy.trap(it, delivers=delivers)) for it in steps]
            # The slowest to begin comes first, so that the others are not yet tried again.
            for step, trap in reversed(list(zip(steps.values(), traps, strict=True))):
                step()
                eventually(lambda trap=trap: trap.caught)
            with rig.killed():
                stack.close()

        if delivers:
            rig.keep(starter)
        eventually(lambda: not hub.pod(leaver), 30)
        eventually(lambda: amount(hub.pod(rig.bystander), "cpu") == 2)
        eventually(lambda: marks() == "lent", 30)
        rig.check()
        assert bool(rig.server(starter)) == delivers
    finally:
        rig.catalog.write_text(json.dumps(CATALOG))
        hub.kube.delete("/api/v1/nodes/night")


@pytest.mark.any_hub
def test_ten_booting_pods_are_adopted_and_those_that_the_hub_forgot_are_only_reported(rig):
    hub, (forgotten, pod), users = rig.hub, rig.doomed("card"), [rig.user() for _ in range(10)]
    # Bears our stamp, yet the ledger never had it: another hub may run on a copy of our database.
    stamp = json.dumps(stamp_of(pod) | {"run": "unheard-of"})
    container = {"name": "main", "image": "filler", "resources": {"limits": {GPU: 0}}}
    stranger = {"metadata": pod["metadata"], "spec": {"containers": [container], "nodeName": "cpu"}}
    notes = {"hubslice/stamp": stamp, "hub.jupyter.org/username": "stranger"}
    stranger["metadata"] = {
        "name": "odd",
        "labels": pod["metadata"]["labels"],
        "annotations": notes,
    }
    stranger = hub.kube.post(hub.in_namespace("pods"), stranger)
    former, renamed = rig.doomed("small")
    hub.client.patch(f"/users/{former}", json={"name": f"{former}-new"}).raise_for_status()
    rig.invariants.people.remove(former)
    for user in users:
        hub.start(user, "slow").raise_for_status()
    uids = {user: eventually(lambda u=user: hub.pod(u))["metadata"]["uid"] for user in users}
    with rig.killed(), closing(sqlite3.connect(hub.local.directory / "jupyterhub.sqlite")) as db:
        # As in a backup from before that server's start.
        own = "user_id = (SELECT id FROM users WHERE name = ?)"
        db.execute(f"UPDATE spawners SET server_id = NULL WHERE {own}", [forgotten])
        db.commit()

    assert {user: rig.keep(user)["metadata"]["uid"] for user in users} == uids
    with rig.proxy.trap("^DELETE", answer=500):
        rig.order_stop(users[0])
        eventually(lambda: not rig.server(users[0]))
    eventually(lambda: not hub.pod(users[0]))  # so there has been a sweep
    with hub.logged_in("admin") as browser:
        page = browser.get("/hubslice/pools").text
    for spared in (stranger, pod):
        assert f"{NAMESPACE}/{spared['metadata']['name']}" in page
        assert "deletionTimestamp" not in hub.kube.get(rig.path_of(spared))["metadata"]
    assert rig.server(f"{former}-new")["ready"]
    assert hub.pod(former)["metadata"] == renamed["metadata"]
    hub.stop(f"{former}-new")
    rig.delete(stranger, gracePeriodSeconds=0)
    hub.client.post(f"/hubslice/servers/{stamp_of(pod)['run']}/stop").raise_for_status()
