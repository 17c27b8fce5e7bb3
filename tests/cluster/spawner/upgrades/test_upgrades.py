"""Upgrades applied on the real hub and API server: in place, and by a restart."""

from tests.support.hubs import env_of, eventually, filler_pod, running_hub, with_hubslice
from tests.support.sites import upgrades_hub
from tests.support.sites.upgrades_hub import CATALOG, OTHERS

shared_hub = upgrades_hub.shared_hub
hub = upgrades_hub.hub


def reaches(hub, user, number, state):
    def progress():
        found = hub.request(user, number)["progress"]
        return found and found["state"] == state and found["message"]

    return eventually(progress, 30)


def restart(hub, user, number, **consent):
    return hub.client.post(f"/hubslice/users/{user}/requests/{number}/restart", json=consent)


def audited(hub, user, action):
    def find():
        rows = hub.client.get("/hubslice/audit").json()["audit"]
        return [row for row in rows if (row["subject"], row["action"]) == (user, action)]

    return eventually(find, 30)


def has(hub, user):
    return hub.pod(user)["status"]["containerStatuses"][0]["resources"]


def test_a_rule_grows_the_pod_in_place_and_it_shrinks_at_expiry(hub):
    user = hub.user()
    uid = hub.run(user, "small")["metadata"]["uid"]
    request = hub.ask(user, cpu=4, memory="8Gi", hours=3 / 3600).json()
    assert (request["status"], request["rule"]) == ("approved", "quick")

    reaches(hub, user, request["id"], "applied")
    assert (
        has(hub, user)["limits"]
        == has(hub, user)["requests"]
        == {"cpu": "4", "memory": str(8 * 2**30)}
    )
    assert hub.quota(user)["cpu"] == (4, 5)
    run = hub.client.get(f"/hubslice/users/{user}/status").json()["run"]
    assert (run["memory"]["limit"], run["stop"]["shrinks"]) == (8 * 2**30, True)

    audited(hub, user, "shrunk")
    assert has(hub, user)["limits"] == {"cpu": "1", "memory": str(2**30)}
    assert hub.pod(user)["metadata"]["uid"] == uid
    assert hub.quota(user)["cpu"] == (1, 2)


def test_a_deferred_resize_is_taken_back_and_a_restart_applies_it(hub):
    user = hub.user()
    hub.run(user, "small")
    hub.kube.post(OTHERS, filler_pod("neighbour", {"cpu": 6}, nodeName="cpu"))
    number = hub.ask(user, cpu=4).json()["id"]

    assert "Its node has no room" in reaches(hub, user, number, "needs_restart")
    eventually(lambda: hub.quota(user)["cpu"] == (1, 2))
    assert "Full." in restart(hub, user, number).json()["message"]
    hub.kube.delete(OTHERS, gracePeriodSeconds=0)
    eventually(lambda: restart(hub, user, number).is_success)

    audited(hub, user, "restarted")
    assert has(hub, user)["limits"]["cpu"] == "4"
    assert env_of(hub.pod(user)["spec"]["containers"][0])["CPU_LIMIT"] == "4.0"
    assert hub.quota(user)["cpu"] == (4, 5)


def test_a_change_of_qos_class_offers_a_restart(hub):
    user = hub.user()
    hub.run(user, "burstable")
    assert "quality-of-service" in reaches(
        hub, user, hub.ask(user, cpu=2).json()["id"], "needs_restart"
    )


def test_without_the_right_to_resize_a_restart_is_offered(plane, hub, tmp_path):
    with running_hub(plane, tmp_path, with_hubslice(CATALOG), sees_cluster=False) as bare:
        user = bare.user()
        bare.run(user, "small")
        number = bare.ask(user, cpu=3).json()["id"]
        assert "no right to resize" in reaches(bare, user, number, "needs_restart")


def test_both_places_are_kept_until_the_new_server_is_ready(hub):
    user, other = hub.user(), hub.user()
    hub.run(user, "last")
    number = hub.grant(user, "slow")
    hub.grant(other, "train")

    assert restart(hub, user, number).status_code == 202
    assert hub.start(other, "train").status_code == 409
    assert restart(hub, user, number).status_code == 202, "twice is once"
    eventually(lambda: (pod := hub.pod(user)) and pod["spec"].get("nodeName") == "a100")
    assert hub.start(other, "last").status_code == 409

    audited(hub, user, "restarted")
    eventually(lambda: hub.start(other, "last").is_success)
    assert hub.quota(user)["cpu"] == (2, 4)


def test_the_old_template_comes_back_if_the_new_one_fails(hub):
    user = hub.user()
    hub.run(user, "small")
    reaches(hub, user, hub.ask(user, cpu=3).json()["id"], "applied")
    restart(hub, user, hub.grant(user, "broken")).raise_for_status()

    audited(hub, user, "rolled_back")
    server = hub.client.get(f"/users/{user}").json()["servers"][""]
    assert (server["ready"], server["user_options"]) == (True, {"profile": "small"})
    eventually(lambda: has(hub, user)["limits"]["cpu"] == "3")
    (notice,) = hub.client.get(f"/hubslice/users/{user}/status").json()["notices"]
    assert "back as it was. The change failed: The server's program ended" in notice["message"]


def test_nothing_is_stopped_where_the_home_would_be_lost_or_out_of_reach(hub):
    user, homeless = hub.user(), hub.user(name="homeless")
    uids = [hub.run(each, "small")["metadata"]["uid"] for each in (user, homeless)]
    far, near = hub.grant(user, "far"), hub.grant(homeless, "train")

    assert "No node that can reach your storage" in restart(hub, user, far).json()["message"]
    assert "on no volume" in restart(hub, homeless, near).json()["message"]
    assert [hub.pod(each)["metadata"]["uid"] for each in (user, homeless)] == uids
    assert restart(hub, homeless, near, lose_home=True).status_code == 202
    audited(hub, homeless, "restarted")


def test_a_restart_is_finished_after_the_hub_is_killed_in_the_middle(hub):
    user = hub.user()
    hub.run(user, "small")
    restart(hub, user, hub.grant(user, "slow")).raise_for_status()
    eventually(lambda: (pod := hub.pod(user)) and pod["spec"].get("nodeName") == "a100")
    hub.local.stop(kill=True)
    hub.local.start()

    audited(hub, user, "restarted")
    assert hub.client.get(f"/users/{user}").json()["servers"][""]["ready"]
    assert len(audited(hub, user, "first_used")) == 1


def test_a_restart_waits_while_the_hub_is_busy(plane, hub, tmp_path):
    config = with_hubslice(CATALOG) + "c.JupyterHub.concurrent_spawn_limit = 1\n"
    config += 'c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 0}'
    with running_hub(plane, tmp_path, config) as busy:
        user, other = busy.user(), busy.user()
        busy.run(user, "small")
        number = busy.ask(user, "last").json()["id"]
        busy.grant(other, "slow")
        busy.start(other, "slow").raise_for_status()
        restart(busy, user, number, lose_home=True).raise_for_status()

        audited(busy, user, "restarted")
        assert " 429 POST" in busy.log


def test_an_admin_grants_to_a_group_and_revokes(hub):
    body = {"group": "Course", "template": "train", "hours": 2}
    grant = hub.client.post("/hubslice/grants", json=body).raise_for_status().json()
    user = hub.user("course")
    assert hub.templates(user)["train"]["state"] == "available"

    hub.client.post(f"/hubslice/grants/{grant['id']}/revoke").raise_for_status()
    assert hub.templates(user)["train"]["state"] == "on_request"
    assert audited(hub, "group Course", "revoked")[0]["actor"] == "local-admin"
