"""The console on a real hub: what admins and leads see there, and an admin's warning and stop."""

import json
from contextlib import ExitStack

import pytest

from hubslice_spawner.policy.stamp import ANNOTATION
from tests.support.hubs import eventually
from tests.support.sites import console_hub
from tests.support.sites.console_hub import CATALOG, LARGE, PAGES, SMALL, read, server_of

catalog_file = console_hub.catalog_file
hub = console_hub.hub
ROUTES = ("pools", "servers", "people", "teams", "audit", "interventions", "requests")


@pytest.fixture(scope="module")
def logins(hub):
    with ExitStack() as stack:
        yield {name: stack.enter_context(hub.logged_in(name)) for name in ("admin", "lea", "ann")}


def names(hub, route, token=None, **query):
    return [row.get("name") or row["user"] for row in read(hub, route, token, **query)[route]]


def test_pools_show_each_slice_and_who_holds_it(hub):
    found = read(hub, "pools", pool="a100")
    (a100,) = found["nodes"]
    assert [(gpu["resource"], gpu["total"], gpu["held"], gpu["free"]) for gpu in a100["gpus"]] == [
        (SMALL, 7, 4, 3),
        (LARGE, 2, 0, 2),
    ]
    assert {each["name"]: each["devices"] for each in a100["holders"]} == {
        "ann": {SMALL: 1},
        "bob": {SMALL: 1},
        "default/batch-job": {SMALL: 2},
    }
    assert a100["gpus"][0]["free"] == hub.templates("lea")["slice"]["free"]


def test_servers_come_by_waste_with_the_unknown_last(hub):
    assert names(hub, "servers") == ["bob", "ann", "cyd"]
    assert names(hub, "servers", order="asc") == ["ann", "bob", "cyd"]
    assert server_of(hub, "ann")["unused"] == pytest.approx(
        {"gpus": 0.1 / 7, "cpu": 0.5, "memory": 2**30}
    )


def test_people_and_teams_stand_against_their_limits(hub):
    assert names(hub, "people") == ["ann", "bob", "cyd", "admin", "lea"]
    assert names(hub, "people", sort="cpu", limit=1) == ["cyd"]
    assert names(hub, "people", sort="name", limit=2, page=2) == ["bob", "cyd"]
    assert names(hub, "people", search="A", sort="name", order="desc") == ["lea", "ann", "admin"]
    assert names(hub, "people", team="speech") == ["bob", "cyd"]
    ann, bob = read(hub, "people", limit=2)["people"]
    limits = {each["resource"]: (each["used"], each["limit"]) for each in ann["limits"]}
    assert [limits[name] for name in ("cpu", "gpus")] == [(1, 4), (1 / 7, 1 / 7)]
    assert [each["template"] for each in ann["requests"] + bob["grants"]] == ["train", "train"]
    speech, vision, _ = read(hub, "teams", sort="cpu")["teams"]
    assert [(each["used"], each["limit"]) for each in speech["limits"]] == [(3, 8)]
    assert [request["user"] for request in vision["requests"]] == ["ann"]


def test_groups_that_the_hub_lacks_are_flagged(hub):
    assert read(hub, "people")["unseen_groups"] == [
        {"group": "cuorse", "named_in": ["templates.course.groups"]},
        {"group": "robots", "named_in": ["teams.robots"]},
    ]


def test_a_lead_sees_their_own_team_alone(hub, logins):
    token = hub.token("lea")
    hub.client.post(
        f"/hubslice/servers/{server_of(hub, 'cyd')['run']}/warn", json={"message": "For speech"}
    ).raise_for_status()
    given = {"group": "speech", "template": "train"}
    grant = hub.client.post("/hubslice/grants", json=given).raise_for_status().json()
    others = ("bob", "speech", "corpus", "batch-job", "cuorse", "robots")
    seen = [logins["lea"].get(f"/hubslice/{page}").raise_for_status().text for page in PAGES]
    seen += [str(read(hub, route, token)) for route in ROUTES]
    assert read(hub, "people", search="cyd")["people"][0]["grants"] == [grant]
    for text in seen:
        assert "ann" in text.replace("announcement", "")
        assert [word for word in others if word in text] == []
    assert names(hub, "servers", token) == ["ann"]
    assert [(p["name"], p["held"]["cpu"]) for p in read(hub, "people", token)["people"]] == [
        ("ann", 1),
        ("cyd", 0),
    ]
    assert read(hub, "pools", token, search="bob")["total"] == 0
    assert read(hub, "audit", token, user="cyd")["audit"] == []
    for page in ("servers", "people", "teams"):
        assert logins["lea"].get(f"/hubslice/{page}?team=speech").status_code == 403


def test_a_team_that_has_left_the_catalog_still_shows_as_the_filter(logins):
    for page in ("servers", "reports"):
        assert "<option selected>gone<" in logins["admin"].get(f"/hubslice/{page}?team=gone").text


def test_leads_look_and_admins_act(hub, logins):
    run, lead = server_of(hub, "ann")["run"], logins["lea"]
    assert f"servers/{run}/stop" in logins["admin"].get("/hubslice/servers").text
    assert f"servers/{run}/stop" not in lead.get("/hubslice/servers").text
    for action in ("warn", "stop"):
        path, words = f"/hubslice/servers/{run}/{action}", {"message": "No"}
        headers = {"Authorization": f"token {hub.token('lea')}"}
        assert hub.client.post(path, json=words, headers=headers).status_code == 403
        assert lead.post(path, data=words | {"_xsrf": lead.cookies["_xsrf"]}).status_code == 403
        assert logins["admin"].post(path, data=words).status_code == 403, "no XSRF token"
    for page in PAGES:
        assert logins["ann"].get(f"/hubslice/{page}").status_code == 403
    assert "Console" not in logins["ann"].get("/home").text
    assert "Console (1 waiting)" in lead.get("/home").text
    for tab in ("grants", "catalog"):
        assert f"hubslice/{tab}" in logins["admin"].get("/hubslice/pools").text
        assert f"hubslice/{tab}" not in lead.get("/hubslice/pools").text


def test_the_logs_page_and_filter_by_person(hub):
    rows, cursor = [], {}
    while cursor.get("before", True):
        page = read(hub, "audit", limit=2, **cursor)
        rows, cursor = rows + page["audit"], {"before": page["before"]}
    assert rows == read(hub, "audit")["audit"]
    steps = [row["action"] for row in read(hub, "audit", user="BOB")["audit"]]
    assert steps[-3:] == ["granted", "approved", "requested"]
    refusals = read(hub, "interventions", user="ann")["interventions"]
    assert [(row["user_name"], row["cause"]) for row in refusals] == [("ann", "over_quota")]


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("servers?sort=size", "sort: must be"),
        ("people?page=0", "page: must be above 0"),
        ("pools?limit=501", ": must be at most 500"),
        ("audit?before=soon", "before: must be a whole number"),
        ("teams?serach=x", "serach"),
    ],
)
def test_a_bad_query_names_its_fault(hub, logins, path, named):
    for client in (hub.client, logins["admin"]):
        response = client.get(f"/hubslice/{path}")
        assert (response.status_code, named in response.text.lower()) == (400, True)


def test_a_stray_pod_is_shown_to_admins_who_can_stop_it(hub, logins):
    pod = hub.pod("ann")
    notes = pod["metadata"]["annotations"] | {"hub.jupyter.org/servername": "lost"}
    notes[ANNOTATION] = json.dumps(json.loads(notes[ANNOTATION]) | {"run": "stray"})
    metadata = {"name": "lost-pod", "labels": pod["metadata"]["labels"], "annotations": notes}
    hub.kube.post(hub.in_namespace("pods"), {"metadata": metadata, "spec": pod["spec"]})
    eventually(lambda: f"{hub.namespace}/lost-pod" in logins["admin"].get("/hubslice/audit").text)
    assert "lost-pod" not in logins["lea"].get("/hubslice/audit").text

    eventually(lambda: hub.client.post("/hubslice/servers/stray/stop").status_code == 202)
    eventually(lambda: len(read(hub, "servers", user="ann")["servers"]) == 1, 60)
    assert server_of(hub, "ann")["state"] == "running"
    assert hub.pod("ann", "lost") is None


def test_an_alert_shows_to_admins_alone_until_it_is_taken_back(hub, logins, catalog_file):
    def shown():
        visits = [(who, page) for who in ("admin", "lea") for page in ("home", "hubslice/teams")]
        return [
            visit for visit in visits if "Needs an admin" in logins[visit[0]].get(visit[1]).text
        ]

    catalog_file.write_text("tempaltes: {}")
    eventually(lambda: shown() == [("admin", "home"), ("admin", "hubslice/teams")])
    catalog_file.write_text(json.dumps(CATALOG))
    eventually(lambda: not shown())
