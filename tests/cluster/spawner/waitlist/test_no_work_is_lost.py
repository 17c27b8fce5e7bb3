"""The line and restarts keep servers and places through faults, on the real hub and scheduler."""

import re

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

ONE = {"pool": "one", "cpu": 1}
CATALOG = {
    "pools": {name: {"labels": {"pool": name}} for name in ("one", "two")},
    "templates": {
        "old": ONE,
        "new": {"pool": "two", "cpu": 1},
        "mute": ONE
        | {"kubespawner_override": {"cmd": ["sh", "-c", "sleep 60"], "http_timeout": 3}},
    },
    "teams": {"red": {}, "blue": {}},
}
CONFIG = """
import asyncio, os

async def wait_while_paused(spawner):
    while os.path.exists({pause!r}):
        await asyncio.sleep(0.05)

c.Spawner.pre_spawn_hook = wait_while_paused
c.JupyterHub.tornado_settings = dict(slow_spawn_timeout=0)
"""


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    add_nodes(*(node(pool, labels={"pool": pool}, cpu=1) for pool in CATALOG["pools"]))
    pause = tmp_path_factory.mktemp("flags") / "pause"
    config = CONFIG.format(pause=str(pause)) + with_hubslice(CATALOG)
    with running_hub(plane, tmp_path_factory.mktemp("hub"), config) as hub:
        hub.pause = pause
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    shared_hub.pause.unlink(missing_ok=True)
    for waiter in shared_hub.client.get("/hubslice/waitlist").json()["waitlist"]:
        shared_hub.client.post(f"/hubslice/users/{waiter['user']}/waitlist/leave")
    shared_hub.stop_all()


def join(hub, user, template):
    body = {"template": template}
    hub.client.post(f"/hubslice/users/{user}/waitlist", json=body).raise_for_status()


def place(hub, user):
    return hub.client.get(f"/hubslice/users/{user}/waitlist").json()["place"]


def running(hub, user):
    server = hub.client.get(f"/users/{user}").json()["servers"].get("", {})
    return server.get("ready") and server["user_options"]


def test_a_kill_in_mid_restart_gives_the_line_neither_place_and_a_repeat_does_nothing(hub):
    user, for_old, for_new = hub.user(), hub.user(), hub.user()
    hub.run(user, "old")
    number = hub.ask(user, "new").json()["id"]
    page, route = (f"/hubslice{at}/requests/{number}/restart" for at in ("", f"/users/{user}"))
    with hub.logged_in(user) as browser:
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', browser.get(page).text))
        hub.pause.touch()
        browser.post(page, data=form | {"lose_home": "true"})
    eventually(lambda: not hub.pod(user))
    join(hub, for_old, "old")
    join(hub, for_new, "new")

    hub.local.stop(kill=True)
    hub.local.start()
    eventually(lambda: hub.templates(for_old)["old"]["state"] == "full")
    assert hub.templates(for_new)["new"]["state"] == "full"
    hub.pause.unlink()
    eventually(lambda: running(hub, user) == {"profile": "new"}, 30)
    eventually(lambda: place(hub, for_old)["status"] == "held")

    uid = hub.pod(user)["metadata"]["uid"]
    assert hub.client.post(route, json={}).status_code == 202
    with hub.logged_in(user) as browser:
        assert "This is done" in browser.get(page).text
        again = form | {"lose_home": "true", "_xsrf": browser.cookies["_xsrf"]}
        assert "This is done" in browser.post(page, data=again, follow_redirects=True).text
    assert hub.pod(user)["metadata"]["uid"] == uid


def test_someone_who_joined_two_teams_is_refused_first_and_can_choose(hub):
    user = hub.user()
    uid = hub.run(user, "old")["metadata"]["uid"]
    join(hub, user, "new")
    eventually(lambda: place(hub, user)["status"] == "held")
    for team in ("red", "blue"):
        hub.client.post(f"/groups/{team}")
        hub.client.post(f"/groups/{team}/users", json={"users": [user]}).raise_for_status()

    route = f"/hubslice/users/{user}/waitlist/start"
    refusal = hub.client.post(route, json={"replace": True})
    assert (refusal.status_code, "Choose the one that pays" in refusal.text) == (409, True)
    assert (hub.pod(user)["metadata"]["uid"], place(hub, user)["status"]) == (uid, "held")
    asked = {"replace": True, "team": "blue"}
    careful = hub.client.post(route, json=asked | {"lose_home": False})
    assert "home directory is on no volume" in careful.text
    hub.client.post(route, json=asked).raise_for_status()
    eventually(lambda: running(hub, user) == {"profile": "new", "team": "blue"}, 30)
    eventually(lambda: place(hub, user) is None)
    assert hub.client.post(route, json=asked).status_code == 202


def cancel(hub, user):
    """JupyterHub 5 refuses to, and gives the start up after `http_timeout`."""
    hub.client.delete(f"/users/{user}/server")


def wait_for_the_timeout(hub, user):
    assert hub.progress(user)[-1]["failed"]


@pytest.mark.parametrize("end", [cancel, wait_for_the_timeout])
def test_a_start_that_ends_while_jupyter_boots_keeps_its_hold(hub, end):
    first, second = hub.user(), hub.user()
    join(hub, first, "mute")
    join(hub, second, "old")
    hub.start(first, "mute").raise_for_status()
    next(event for event in hub.follow(first) if "Jupyter to answer" in event["message"])
    end(hub, first)
    eventually(lambda: not hub.pod(first), 30)
    eventually(lambda: (place(hub, first) or {}).get("status") == "held")
    assert place(hub, second)["status"] == "waiting"
