"""Teams, budgets, forced stops and the ledger on the real hub."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hubs import eventually, running_hub, with_hubslice
from tests.support.sites import teams_hub
from tests.support.sites.teams_hub import CATALOG, status

receivers = teams_hub.receivers
hub = teams_hub.hub
CONFIG = """
from jupyterhub.auth import DummyAuthenticator

class WithGroups(DummyAuthenticator):
    async def authenticate(self, handler, data):
        name = await super().authenticate(handler, data)
        return name and {"name": name, "groups": data.get("groups", "none").split(",")}
"""


def ledger(hub, user, **query):
    rows = hub.client.get("/hubslice/ledger", params=query).raise_for_status().json()["rows"]
    return [row for row in rows if row["user_name"] == user]


def closed(hub, user):
    return eventually(lambda: [row for row in ledger(hub, user) if row["ended_at"]], 30)


def race_for_a_teams_room(hub):
    users = [hub.user("three") for _ in range(30)]
    with ThreadPoolExecutor(30) as pool:
        starts = dict(zip(users, pool.map(lambda u: hub.start(u, "slice"), users), strict=True))
    winners = [user for user, start in starts.items() if start.is_success]
    assert len(winners) == len(hub.pods()) == 3
    for user in winners:
        assert hub.progress(user)[-1]["ready"]

    hub.local.stop(kill=True)
    hub.kube.delete(f"{hub.in_namespace('pods')}/jupyter-{winners[0]}")
    eventually(lambda: hub.pod(winners[0]) is None)
    hub.local.start()

    losers = [user for user in users if user not in winners][:5]
    with ThreadPoolExecutor(5) as pool:
        again = list(pool.map(lambda user: hub.start(user, "slice"), losers))
    assert sorted(start.status_code for start in again) == [201] + [403] * 4
    refusal = next(start for start in again if start.status_code == 403).json()["message"]
    assert "team three's GPU quota is 3/7 GPU, with 3/7 GPU in use" in refusal
    assert [row["estimated"] for row in closed(hub, winners[0])] == [True]
    hub.stop_all()
    for user in winners[1:]:
        assert [(r["end_reason"], r["estimated"]) for r in closed(hub, user)] == [
            ("stopped", False)
        ]


def test_thirty_race_for_room_for_three_and_the_limit_outlives_a_kill(hub):
    race_for_a_teams_room(hub)


@pytest.mark.any_hub
def test_the_same_in_the_hubs_postgresql(plane, hub, tmp_path, new_postgres_database):
    config = f"c.JupyterHub.db_url = {new_postgres_database()!r}\n" + with_hubslice(CATALOG)
    with running_hub(plane, tmp_path, config) as on_postgres:
        race_for_a_teams_room(on_postgres)
        assert not list(tmp_path.rglob("*.sqlite"))


@pytest.mark.parametrize(
    ("group", "template", "allowed", "named"),
    [
        ("plain", "small", 3, "your server quota is 3 servers"),
        ("sliced", "slice", 1, "your 1g.10gb slice quota is 1 slice"),
        ("pooled", "slice", 2, "your a100 GPU quota is 2/7 GPU"),
    ],
)
def test_limits_on_servers_sizes_and_pools(hub, group, template, allowed, named):
    user = hub.user(group)
    for number in range(allowed):
        hub.run(user, template, f"s{number}")
    assert named in hub.start(user, template).json()["message"]


def test_someone_in_several_teams_names_the_one_that_pays(hub):
    user = hub.user("cv", "three")
    assert "Choose the one that pays: three, vision" in hub.start(user, "slice").json()["message"]
    assert "You are not in team 'poor'" in hub.start(user, "slice", team="poor").json()["message"]

    hub.run(user, "slice", team="vision")
    hub.client.patch(f"/users/{user}", json={"name": "renamed"}).raise_for_status()
    hub.stop("renamed")
    hub.run("renamed", "small", team="vision")
    hub.stop("renamed")

    (before,), (after,) = closed(hub, user), closed(hub, "renamed")
    assert (before["team"], before["cost_center"], before["pool"]) == ("vision", "4711", "a100")
    assert (before["rate"], before["currency"], before["gpus"]) == ("0.400000", "EUR", 1 / 7)
    assert before["account"] == after["account"]
    assert ledger(hub, user, before="2020-01-01") == []


def test_a_run_is_extended_up_to_its_cap(hub):
    user = hub.user()
    hub.run(user, "hour")
    first = eventually(lambda: (run := status(hub, user)["run"])["stop"] and run)

    def extend(hours):
        return hub.client.post(f"/hubslice/users/{user}/extend", json={"hours": hours})

    extended = extend(1).json()["run"]
    assert (first["extendable_hours"], extended["extendable_hours"]) == (1.5, 0.5)
    assert extended["stop"]["at"] > first["stop"]["at"]
    assert first["gpu"]["profile"] == "1g.10gb"
    assert "by 0.5 more hours at most" in extend(1).json()["message"]


def test_a_forced_stop_warns_checkpoints_and_says_why(hub, receivers, homes):
    user = hub.user()
    hub.run(user, "brief")

    assert [row["end_reason"] for row in closed(hub, user)] == ["max_hours"]
    assert (homes / user / "checkpoint").read_text() == "saved\n"
    eventually(lambda: not hub.client.get(f"/users/{user}").json()["servers"])
    why = "Your server was stopped because its time limit is reached."
    with hub.logged_in(user) as browser:
        for page in ("/home", "/spawn", f"/user/{user}/"):
            assert why in browser.get(page).text
    eventually(lambda: len([to for to, _ in receivers[1] if to == f"/{user}"]) == 2)
    warning, notice = (message for to, message in receivers[1] if to == f"/{user}")
    assert "will stop in" in warning
    assert why in notice

    hub.run(user, "small")
    assert why in status(hub, user)["notices"][0]["message"], "the next server can tell too"
    with hub.logged_in(user) as browser:
        assert why not in browser.get("/home").text


def test_a_spent_budget_stops_a_server_with_time_to_end(hub):
    user = hub.user("poor")
    assert "CPU-hours a month is spent" in hub.templates(user)["small"]["stop"]["reason"]
    hub.run(user, "small")

    graces = (
        event["object"]["metadata"].get("deletionGracePeriodSeconds")
        for event in hub.kube.watch(hub.in_namespace("pods"), timeoutSeconds=30)
    )
    assert next(filter(None, graces)) == 30
    assert [row["end_reason"] for row in closed(hub, user)] == ["budget"]
    assert hub.templates(user)["small"]["status"] == "Budget spent"


def test_observing_refuses_only_the_pilots_of_the_identity_provider(plane, hub, tmp_path):
    catalog = CATALOG | {"mode": "observe", "pilot_groups": ["pilot"]}
    catalog["quotas"] = {"default": {"gpus": 0}}
    managed = (
        "c.JupyterHub.authenticator_class = WithGroups\nc.Authenticator.manage_groups = True\n"
    )
    with running_hub(plane, tmp_path, CONFIG + managed + with_hubslice(catalog)) as observing:
        with observing.logged_in("ann", groups="cv"):
            assert observing.templates("ann")["slice"]["startable"]
            observing.run("ann", "slice")
        with observing.logged_in("ann", groups="cv,pilot"):
            assert observing.start("ann", "slice", "second").status_code == 403

        recorded = observing.client.get("/hubslice/interventions").json()["interventions"]
        assert [(r["enforced"], r["team"], r["cause"]) for r in recorded] == [
            (True, "vision", "over_quota"),
            (False, "vision", "over_quota"),
        ]
        with observing.logged_in("admin") as browser:
            assert "Would be refused" in browser.get("/hubslice/audit?log=interventions").text

        with observing.logged_in("bob", groups="cv,three"):
            observing.run("bob", "small")
        assert eventually(lambda: status(observing, "bob")["run"])["team"] is None
