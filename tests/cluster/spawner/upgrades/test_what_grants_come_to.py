"""On the real hub: a size that has no end, a budget that stops, and who sets each limit."""

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

CATALOG = {
    "templates": {"ranged": {"cpu": {"min": 1, "max": 4}, "memory": "1Gi"}},
    "quotas": {
        "default": {"cpu": 4},
        "groups": {
            "metered": {"cpu_hours": "0.001", "per": "week"},
            "course": {"cpu_hours": 10, "per": {"start": "2900-01-01", "end": "2900-03-31"}},
        },
    },
}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(node("cpu"))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


def read(hub, user, route):
    return hub.client.get(f"/hubslice/users/{user}/{route}").raise_for_status().json()


def test_an_allowed_size_has_no_end_until_its_server_stops(hub):
    user = hub.user()
    hub.run(user, "ranged")
    number = hub.ask(user, cpu=3, hours=1 / 3600).json()["id"]
    eventually(lambda: hub.request(user, number)["progress"]["state"] == "applied", 30)

    request, run = hub.request(user, number), read(hub, user, "status")["run"]
    assert (request["summary"], request["expires"], run["stops"]) == ("3 cores", None, [])
    assert [choice["kind"] for choice in read(hub, user, "upgrade-choices")["choices"]] == ["size"]
    with hub.logged_in("admin") as browser:
        assert "While the server runs" in browser.get("/hubslice/grants").text

    hub.stop_all()
    eventually(lambda: hub.request(user, number)["status"] == "expired")


def test_a_groups_budget_names_the_group_and_stops_by_default(hub):
    user = hub.user("metered")
    (group,) = read(hub, user, "quota")["groups"]
    entries = {meter["resource"]: meter["set_by"] for meter in group["meters"]}
    assert (entries["cpu"], entries["cpu_hours"]) == ("Set by default", "Set for group metered")

    hub.run(user, "ranged")
    eventually(lambda: hub.client.get(f"/users/{user}").json()["servers"] == {}, 60)
    why = "was stopped because your budget of 0.001 CPU-hours a week is spent"
    eventually(lambda: why in str(read(hub, user, "status")["notices"]))


def test_more_of_a_terms_budget_is_not_added_to_a_weeks(hub):
    user = hub.user("course")
    more = {"user": user, "budget": "cpu_hours", "amount": 100}
    assert hub.client.post("/hubslice/grants", json=more).json()["expires"].startswith("2900-04-01")
    hub.client.post("/groups/metered")
    hub.client.post("/groups/metered/users", json={"users": [user]}).raise_for_status()

    assert hub.quota(user)["cpu_hours"] == (0, 0.001)
    with hub.logged_in("admin") as browser:
        assert "Dormant" in browser.get("/hubslice/grants").text
