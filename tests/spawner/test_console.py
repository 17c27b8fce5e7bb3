"""The console on a real hub: what admins and leads see there, and an admin's warning and stop."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import node
from hubslice_spawner.policy.stamp import ANNOTATION
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import (
    eventually,
    filler_pod,
    log_in,
    running_hub,
    screenshot,
    with_hubslice,
)

pytestmark = pytest.mark.cluster

SMALL, LARGE = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 2, "memory": "4Gi"},
        "slice": {"pool": "a100", "cpu": 1, "memory": "2Gi", "gpu": {"mig": "1g.10gb"}},
        "train": {"pool": "a100", "cpu": 4, "gpu": {"mig": "3g.40gb"}, "on_request": True},
        "course": {"pool": "cpu", "cpu": 1, "groups": ["cuorse", "SPEECH"]},
    },
    "quotas": {"default": {"cpu": 4, "gpus": "1/7", "gpu_hours": 20, "per": "week"}},
    "teams": {
        "vision": {"group": "CV", "cpu": 16, "gpus": 2, "leads": ["lea"]},
        "speech": {"cpu": 8, "leads": ["leo"]},
        "robots": {},
    },
}
PAGES = ("pools", "servers", "people", "teams", "audit", "audit?log=interventions", "requests")
ROUTES = ("pools", "servers", "people", "teams", "audit", "interventions", "requests")
WORDS = "Idle since <b>Monday</b> & {{ 7 * 7 }}"


@pytest.fixture(scope="module")
def catalog_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("hub") / "hubslice.yaml"
    path.write_text(json.dumps(CATALOG))
    return path


@pytest.fixture(scope="module")
def hub(plane, add_nodes, catalog_file):
    """Ann runs for vision and bob for speech. Cyd is in both, and runs for speech."""
    add_nodes(
        node("cpu-1", cpu=16, labels={"pool": "cpu"}),
        node("a100-1", cpu=32, labels={"pool": "a100"}, resources={SMALL: 7, LARGE: 2}),
    )
    batch = filler_pod("batch-job", {"cpu": 2, SMALL: 2}, nodeName="a100-1")
    plane.api.post("/api/v1/namespaces/default/pods", batch)
    with running_hub(plane, catalog_file.parent, with_hubslice(str(catalog_file))) as hub:
        for name, *groups in ["ann", "cv"], ["bob", "speech"], ["cyd", "cv", "speech"], ["lea"]:
            hub.user(*groups, name=name)
        hub.run("ann", "slice")
        hub.run("bob", "slice")
        hub.run("cyd", "small", "corpus", team="speech")
        hub.grant("bob", "train")
        hub.ask("ann", "train").raise_for_status()
        hub.ask("cyd", "train", team="speech").raise_for_status()
        for user in ("ann", "bob"):
            assert hub.start(user, "slice", "second").status_code == 403
        eventually(lambda: all(each["started"] for each in read(hub, "servers")["servers"]))
        for user, gpu in (("ann", 0.9), ("bob", 0.0)):
            span = {"seconds": 60, "cpu": 0.5, "memory": 2**30, "gpu": gpu, "gpu_memory": 2**29}
            # A report counts only from the start of its run, in whole seconds.
            eventually(lambda user=user, span=span: report(hub, user, span))
        yield hub


@pytest.fixture(scope="module")
def logins(hub):
    with ExitStack() as stack:
        yield {name: stack.enter_context(hub.logged_in(name)) for name in ("admin", "lea", "ann")}


def read(hub, route, token=None, **query):
    headers = {"Authorization": f"token {token}"} if token else {}
    response = hub.client.get(f"/hubslice/{route}", params=query, headers=headers)
    return response.raise_for_status().json()


def report(hub, user, span):
    hub.client.post(f"/hubslice/users/{user}/usage", json={"spans": [span]})
    return server_of(hub, user)["waste"] is not None


def server_of(hub, user):
    (server,) = read(hub, "servers", user=user)["servers"]
    return server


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
        ("servers?sort=size", "sort: Input should be"),
        ("people?page=0", "page: Input should be greater than 0"),
        ("pools?limit=501", "limit: Input should be less than or equal to 500"),
        ("audit?before=soon", "before: Input should be a valid integer"),
        ("teams?serach=x", "serach"),
    ],
)
def test_a_bad_query_names_its_fault(hub, logins, path, named):
    for client in (hub.client, logins["admin"]):
        response = client.get(f"/hubslice/{path}")
        assert (response.status_code, named in response.text) == (400, True)


@pytest.mark.browser
@pytest.mark.any_hub
def test_every_page_is_accessible_and_fits_a_phone(hub):
    run = server_of(hub, "bob")["run"]
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/home")
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        for number, path in enumerate([*PAGES, "grants", f"servers/{run}/stop"]):
            page.goto(f"{hub.url}/hub/hubslice/{path}")
            for theme, width in (("light", 1280), ("dark", 375)):
                page.set_viewport_size({"width": width, "height": 900})
                page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
                screenshot(page, f"console-{number}-{theme}")
                assert axe_violations(page, "main") == [], (path, theme)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert [url for url in fetched if not url.startswith((hub.url, "data:"))] == []


@pytest.mark.browser
def test_an_admin_warns_and_then_stops_a_server(hub):
    run = server_of(hub, "bob")["run"]
    assert (
        hub.client.post(f"/hubslice/servers/{run}/warn", json={"message": " "}).status_code == 400
    )
    with launch_chromium() as browser:
        owner = log_in(browser, hub.url, "bob", hub.local.password, "/hub/home")
        page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/pools")
        page.get_by_role("link", name="Servers").click()
        page.get_by_role("searchbox").fill("bob")
        page.get_by_role("searchbox").press("Enter")
        page.wait_for_url("**search=bob*")
        page.get_by_role("link", name="Warn bob").click()
        page.get_by_label("Message to bob").fill(WORDS)
        page.get_by_role("button", name="Send the warning").click()
        expect(page.get_by_role("table")).to_contain_text("Warned")
        expect(page.get_by_role("searchbox")).to_have_value("bob")
        owner.reload()
        expect(owner.get_by_role("status")).to_contain_text(WORDS)
        (notice,) = read(hub, "users/bob/status")["notices"]
        assert (notice["kind"], WORDS in notice["message"]) == ("admin_warning", True)

        page.get_by_role("link", name="Stop bob").click()
        page.get_by_label("Message to bob").fill("Others need\nthe slice.")
        assert server_of(hub, "bob")["state"] == "running"
        page.get_by_role("button", name="Stop the server").click()
        eventually(lambda: not hub.client.get("/users/bob").json()["servers"])
        eventually(
            lambda: [n["kind"] for n in read(hub, "users/bob/status")["notices"]] == ["stopped"]
        )
        owner.reload()
        expect(owner.get_by_role("status")).to_contain_text(
            "was stopped because an admin, admin, ordered it: \u201cOthers need the slice\u201d."
        )
    steps = read(hub, "audit", user="bob", limit=2)["audit"]
    assert [(step["actor"], step["action"]) for step in steps] == [
        ("admin", "stopped"),
        ("admin", "warned"),
    ]
    assert hub.client.post(f"/hubslice/servers/{run}/stop").status_code == 404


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
