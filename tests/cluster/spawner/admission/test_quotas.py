"""Quotas and grants hold on every way in."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

GIB = 2**30
CATALOG = {
    "pools": {"a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        "small": {"cpu": 1, "memory": "1Gi", "default": True},
        "large": {"cpu": 8, "memory": "1Gi"},
        "ranged": {"cpu": {"min": 1, "max": 6}, "memory": {"min": "1Gi", "max": "4Gi"}},
        "slice": {"pool": "a100", "cpu": 1, "memory": "1Gi", "gpu": {"mig": "1g.10gb"}},
        "train": {"pool": "a100", "cpu": 16, "gpu": {"mig": "3g.40gb"}, "on_request": True},
        "course": {"cpu": 1, "groups": ["Course"]},
    },
    "quotas": {
        "default": {"cpu": 4, "memory": "8Gi", "gpus": "2/7"},
        "groups": {"staff": {"cpu": 32}},
        "users": {"Ann": {"gpus": 2}},
    },
}
CONFIG = """
c.Spawner.consecutive_failure_limit = 2

def enlarge(spawner, pod):
    if spawner.user_options.get("enlarge"):
        pod.spec.containers[0].resources.requests["cpu"] = 5
        pod.spec.containers[0].resources.limits["cpu"] = 5
    return pod

c.KubeSpawner.modify_pod_hook = enlarge
"""


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    slices = {"nvidia.com/mig-1g.10gb": 14, "nvidia.com/mig-3g.40gb": 4}
    add_nodes(node("big", cpu=256, memory="512Gi", labels={"pool": "a100"}, resources=slices))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), CONFIG + with_hubslice(CATALOG)) as hub:
        yield hub


def test_limits_resolve_by_user_group_and_default(hub):
    assert hub.quota(hub.user()) == {"cpu": (0, 4), "memory": (0, 8 * GIB), "gpus": (0, 2 / 7)}
    assert hub.quota(hub.user("staff", name="ann")) == {
        "cpu": (0, 32),
        "memory": (0, 8 * GIB),
        "gpus": (0, 2),
    }


def test_rest_is_refused_with_the_limit_and_what_is_free(hub):
    user = hub.user()
    response = hub.start(user, "large")

    assert response.status_code == 403
    assert "It needs 8 cores, and your CPU quota is 4 cores." in response.json()["message"]
    assert "Free now: ranged, small, slice." in response.json()["message"].replace(
        "small, ranged", "ranged, small"
    )
    assert hub.templates(user)["large"]["state"] == "over_quota"
    assert hub.pod(user) is None


def test_the_form_and_the_query_string_are_refused(hub):
    user = hub.user()
    with hub.logged_in(user) as browser:
        form = {"profile": "large", "_xsrf": browser.cookies["_xsrf"]}
        pages = [browser.post("/spawn", data=form), browser.get("/spawn?profile=large")]

    for page in pages:
        assert "Error: large: Over your quota." in page.text
    assert hub.pod(user) is None


def test_named_servers_share_one_quota_even_when_started_together(hub):
    user = hub.user()
    with ThreadPoolExecutor(6) as pool:
        starts = list(pool.map(lambda n: hub.start(user, "slice", f"s{n}"), range(6)))

    assert sorted(start.status_code for start in starts) == [201] * 2 + [403] * 4
    assert hub.quota(user)["gpus"] == (2 / 7, 2 / 7)
    assert hub.start(user, "small").status_code == 201, "it needs no GPU"


def test_the_pod_is_judged_as_hooks_leave_it(hub):
    user = hub.user()

    assert "It needs 5 cores" in hub.start(user, "small", enlarge=True).json()["message"]
    assert hub.quota(user)["cpu"] == (0, 4)


def test_a_chosen_size_is_held_to_its_range_and_to_the_quota(hub):
    user = hub.user()

    assert hub.start(user, "ranged", cpu=5).status_code == 403
    assert "choose 1 core to 6 cores, not 7" in hub.start(user, "ranged", cpu=7).json()["message"]
    for nonsense in ("-1", "nan", [2], {"a": 1}, True, 0):
        assert hub.start(user, "ranged", cpu=nonsense).status_code == 400
    resources = hub.run(user, "ranged", cpu="2.5", memory=3)["spec"]["containers"][0]["resources"]
    assert resources["limits"] == resources["requests"] == {"cpu": "2500m", "memory": str(3 * GIB)}


def test_the_inbox_says_how_large_a_granted_template_can_be_made(hub):
    user = hub.user()
    hub.run(user, "ranged", "other", cpu=4)
    hub.ask(user, "ranged").raise_for_status()
    with hub.logged_in("admin") as browser:
        assert "up to 6 cores; up to 4 GiB" in browser.get("/hubslice/requests").text


def test_a_group_template_is_for_its_members(hub):
    outsider, member = hub.user(), hub.user("course")

    assert "course" not in hub.templates(outsider)
    assert "There is no template 'course'" in hub.start(outsider, "course").json()["message"]
    assert hub.ask(outsider, "course").status_code == 400
    assert hub.start(member, "course").status_code == 201


def test_refusals_do_not_end_the_hub(hub):
    user = hub.user()
    for template in ["large", "train", "absent"] * 2:
        assert hub.start(user, template).is_client_error

    assert hub.start(user, "small").status_code == 201
    assert "consecutive spawn" not in hub.log


def test_a_grant_covers_one_server_on_top_of_the_quota(hub):
    user = hub.user()
    assert hub.templates(user)["train"]["state"] == "on_request"
    assert hub.start(user, "train").status_code == 403

    hub.grant(user, "train")

    assert hub.templates(user)["train"]["state"] == "available"
    assert hub.start(user, "large").status_code == 403, "the grant is for another template"
    assert hub.start(user, "train").status_code == 201
    assert hub.start(user, "train", "second").status_code == 403
    assert hub.quota(user)["cpu"] == (16, 20)
    hub.stop(user)
    assert hub.quota(user)["cpu"] == (0, 4)
    assert hub.start(user, "train").status_code == 201


def test_a_granted_server_is_stopped_when_its_hours_are_over(hub):
    user = hub.user()
    hub.grant(user, "large", hours=2 / 3600)
    hub.run(user, "large")

    eventually(lambda: hub.pod(user) is None)
    assert hub.templates(user)["large"]["state"] == "over_quota"
    (request,) = hub.client.get(f"/hubslice/users/{user}/requests").json()["requests"]
    assert request["status"] == "expired"


def test_a_grant_follows_a_rename_but_not_a_reused_name(hub):
    user = hub.user()
    hub.grant(user, "train")
    hub.client.patch(f"/users/{user}", json={"name": "renamed"}).raise_for_status()
    assert hub.templates("renamed")["train"]["state"] == "available"

    hub.client.delete("/users/renamed").raise_for_status()
    assert hub.templates(hub.user(name="renamed"))["train"]["state"] == "on_request"


@pytest.mark.parametrize("name", ["a.b+c@example.org", "{braces}", "ユーザー", "x" * 200])
def test_odd_names_are_charged(hub, name):
    hub.run(hub.user(name=name), "slice")
    assert hub.quota(name)["gpus"] == (1 / 7, 2 / 7)


def test_charges_and_grants_survive_a_killed_hub(hub):
    runner, holder = hub.user(), hub.user()
    hub.run(runner, "slice", "one")
    hub.run(runner, "slice", "two")
    hub.grant(holder, "train")

    hub.local.stop(kill=True)
    hub.local.start()

    assert hub.start(runner, "slice", "three").status_code == 403
    assert hub.client.get(f"/users/{runner}").json()["servers"]["one"]["ready"]
    assert hub.start(holder, "train").status_code == 201
