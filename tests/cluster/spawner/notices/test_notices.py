"""What a real hub tells owners and admins, through its routes and pages."""

import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

TIMED = {"cpu": 1, "memory": "1Gi", "max_hours": 0.4, "extend_to_hours": 3}
CATALOG = {
    "time_zone": "Asia/Tokyo",
    "templates": {"small": {"cpu": 1, "memory": "1Gi"}, "timed": TIMED, "booked": {"cpu": 1}},
    "quotas": {"default": {"cpu_hours": 100, "per": "day"}},
}


@pytest.fixture(scope="module")
def catalog_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalog") / "hubslice.yaml"
    path.write_text(json.dumps(CATALOG))
    return path


@pytest.fixture(scope="module")
def hub(plane, add_nodes, catalog_file, tmp_path_factory):
    add_nodes(node("any"))
    directory = tmp_path_factory.mktemp("hub")
    with running_hub(plane, directory, with_hubslice(str(catalog_file))) as hub:
        yield hub


def read(hub, path):
    return hub.client.get(f"/hubslice/{path}").raise_for_status().json()


def started(hub, template):
    hub.run(user := hub.user(), template)
    eventually(lambda: read(hub, f"users/{user}/status")["run"]["started"])
    return user


def test_the_status_gives_all_that_is_coming_each_with_its_warning(hub):
    user = started(hub, "timed")
    number = hub.grant(user, memory="2Gi", hours=0.35)
    eventually(lambda: len(read(hub, f"users/{user}/status")["notices"]) == 2)
    status = read(hub, f"users/{user}/status")

    stops = status["run"]["stops"]
    assert [(each["code"], each["extendable_hours"]) for each in stops] == [
        ("shrink", 0),
        ("max_hours", 2.6),
    ]
    assert status["run"]["stop"].items() <= stops[0].items()
    warning = next(each for each in status["notices"] if each["code"] == "max_hours")
    assert {"at": stops[1]["at"]} in warning["parts"]
    assert f"at {stops[1]['at'][11:16]} JST, because" in warning["message"]
    with hub.logged_in(user) as browser:
        home = browser.get("/home").text
    assert "will go back to 1 core and 1 GiB" in home
    assert "or extend it" in home

    extended = hub.client.post(f"/hubslice/users/{user}/extend", json={"hours": 1}).json()
    assert [each["code"] for each in extended["notices"]] == ["shrink"]
    request = hub.request(user, number)
    assert request["expires_label"] == "Good until"
    assert request["news"]["message"].startswith("Approved by local-admin: 2 GiB for 21 minutes.")


def test_a_tab_can_ask_why_its_server_has_gone_and_nobody_else_can(hub):
    user = started(hub, "small")
    url = hub.url + read(hub, f"users/{user}/status")["run"]["ending_url"]
    with httpx.Client(trust_env=False) as tab:
        before = tab.get(url)
        assert (before.json()["ended"], before.headers["Access-Control-Allow-Origin"]) == (
            False,
            "*",
        )
        assert tab.get(url[:-1] + "01"[url.endswith("0")]).status_code == 404
        assert tab.get(url.partition("?")[0]).status_code == 400

        (server,) = read(hub, f"servers?user={user}")["servers"]
        hub.client.post(f"/hubslice/servers/{server['run']}/stop", json={"message": "For repairs"})
        for _ in ("at once", "once it is in the ledger"):
            ending = tab.get(url).json()
            assert (ending["ended"], ending["url"]) == (True, "/hub/home")
            assert ending["message"].endswith("ordered it: \u201cFor repairs\u201d.")
            eventually(lambda: read(hub, f"users/{user}/status")["notices"])
    assert url.partition("key=")[2][-40:] not in hub.log


def test_a_copy_of_a_pod_is_charged_as_a_run_of_its_own(hub):
    user = started(hub, "small")
    pod = hub.pod(user)
    metadata = {key: pod["metadata"][key] for key in ("labels", "annotations")}
    hub.kube.post(
        hub.in_namespace("pods"), {"metadata": metadata | {"name": "copy"}, "spec": pod["spec"]}
    )

    def charged():
        return {row["run"] for row in read(hub, "ledger")["rows"] if row["user_name"] == user}

    eventually(lambda: len(charged()) == 2)
    servers = read(hub, f"servers?user={user}")["servers"]
    (copy,) = (each for each in servers if "-" in each["run"])  # it goes by its uid
    hub.client.post(f"/hubslice/servers/{copy['run']}/stop").raise_for_status()
    eventually(lambda: len(read(hub, f"servers?user={user}")["servers"]) == 1, 40)
    assert hub.client.get(f"/users/{user}").json()["servers"][""]["ready"]
    assert read(hub, f"users/{user}/status")["notices"] == []


def test_an_alert_ends_when_the_template_is_put_back(hub, catalog_file):
    hub.user("class")
    start = datetime.now(UTC) + timedelta(days=2)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=1)).isoformat()}
    booking = {"template": "booked", "seats": 1, "group": "class"} | times
    hub.client.post("/hubslice/bookings", json=booking).raise_for_status()
    assert read(hub, "alerts") == {"alerts": []}

    others = {name: each for name, each in CATALOG["templates"].items() if name != "booked"}
    catalog_file.write_text(json.dumps(CATALOG | {"templates": others}))
    (alert,) = eventually(lambda: read(hub, "alerts")["alerts"])
    assert "booked for class" in alert["message"]
    assert [each["lacking"] for each in read(hub, "bookings")["bookings"]] == [1]

    catalog_file.write_text(json.dumps(CATALOG))
    eventually(lambda: not read(hub, "alerts")["alerts"])
    assert [each["lacking"] for each in read(hub, "bookings")["bookings"]] == [0]
