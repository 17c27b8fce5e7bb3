"""The Kubernetes API is away, busy, forgetful or silent."""

import time

import pytest

from hubslice_cli.local.hub import CHART_RULES
from hubslice_cli.local.rbac import grant
from tests.support.faults.rig import NAMESPACE
from tests.support.hubs import eventually

pytestmark = pytest.mark.any_hub

CREATES = f"POST /api/v1/namespaces/{NAMESPACE}/pods$"


@pytest.mark.parametrize("seconds", [2, pytest.param(75, marks=pytest.mark.long)])
def test_an_outage(rig, seconds):
    hub, (leaver, _), (victim, pod) = rig.hub, rig.doomed("card"), rig.doomed("card")
    patient, hasty, late = rig.user(), rig.user(), rig.user()
    with hub.logged_in(late) as browser, rig.proxy.away():
        over_at = time.monotonic() + seconds
        rig.order_stop(leaver).raise_for_status()
        rig.delete(pod, gracePeriodSeconds=0)
        hub.start(patient, "card").raise_for_status()
        assert "cannot reach the cluster" in rig.outcome(hasty, "small", timeout=2)
        assert "Waiting for the cluster to answer." in (e["message"] for e in hub.follow(patient))
        while True:
            for page in ("/home", "/spawn", "/hubslice/upgrade"):
                assert browser.get(page).status_code == 200
            assert hub.templates(late)["card"]["state"] == "unknown"
            assert rig.server(rig.bystander)["ready"]
            if time.monotonic() > over_at:
                break
            time.sleep(1)

    hub.start(late, "card").raise_for_status()
    eventually(lambda: hub.pod(late) and hub.pod(patient), 10)
    rig.keep(late)
    rig.keep(patient)
    eventually(lambda: not rig.server(victim))


def test_what_changed_before_a_watch_expired_is_found_page_by_page(rig):
    proxy, (user, pod) = rig.proxy, rig.doomed("card")
    rig.run(rig.user(), "card")
    proxy.hang_watches()
    rig.delete(pod, gracePeriodSeconds=0)
    proxy.page_size, pages = 1, proxy.seen["continue"]
    with proxy.trap("component.*continue=", answer=410, times=1) as expired_page:
        proxy.expire_watches()
        eventually(lambda: not rig.server(user))
    rig.check()
    proxy.page_size = None

    assert expired_page.caught
    assert proxy.seen["continue"] > pages


def test_a_watch_that_ends_silently_goes_on_where_it_was(rig):
    (user, pod), lists = rig.doomed("card"), rig.proxy.seen["list of notebooks"]
    rig.proxy.hang_watches()
    rig.delete(pod, gracePeriodSeconds=0)
    rig.proxy.end_watches()

    eventually(lambda: not rig.server(user) and "was removed" in rig.told(user))
    assert rig.proxy.seen["list of notebooks"] == lists


def test_a_start_finds_out_that_its_watch_hangs_and_whether_its_pod_is_there(rig):
    user, unlucky = rig.user(), rig.user()
    rig.proxy.hang_watches()
    rig.hub.start(user, "card", timeout=40)
    rig.hub.start(unlucky, "slow", timeout=40)
    rig.delete(eventually(lambda: rig.hub.pod(unlucky)), gracePeriodSeconds=0)

    assert "removed from the cluster while starting" in rig.hub.progress(unlucky)[-1]["message"]
    assert rig.hub.progress(user)[-1].get("ready")
    rig.keep(user)
    rig.proxy.end_watches()


def test_a_busy_api_server_delays_and_loses_nothing(rig):
    (leaver, _), user, trap = rig.doomed("card"), rig.user(), rig.proxy.trap
    with (
        trap(CREATES, answer=429, times=2) as creates,
        trap("^DELETE", answer=429, times=2) as deletes,
        trap("^GET", answer=429, times=10) as reads,
    ):
        rig.proxy.end_watches()
        rig.order_stop(leaver)
        rig.run(user, "card")
        eventually(lambda: not rig.hub.pod(leaver))

    assert (creates.caught, deletes.caught, reads.caught) == (2, 2, 10)


def test_a_pod_whose_creation_was_not_confirmed_is_not_held_twice(rig):
    with rig.proxy.trap(CREATES, answer=504, delivers=True, times=1) as trap:
        rig.run(rig.user(), "card")

    assert trap.caught


def test_a_pod_that_the_hub_could_not_delete_does_not_keep_its_gpu(rig):
    user, _ = rig.doomed("card")
    with rig.proxy.trap("^DELETE", answer=500):
        rig.order_stop(user)
        eventually(lambda: not rig.server(user))
        assert rig.hub.pod(user)


def test_a_rejected_pod_is_logged_without_its_token(rig):
    with rig.proxy.trap(CREATES, answer=422):
        assert "did not accept" in rig.outcome(rig.user(), "card")

    assert "the proxy says so" in rig.hub.log
    assert "JUPYTERHUB_API_TOKEN" not in rig.hub.log


def test_rights_that_are_taken_away_and_given_back(rig):
    hub, user, refused = rig.hub, rig.user(), rig.user()

    def once_judged_anew(probe):
        eventually(lambda: probe() or rig.proxy.end_watches() or time.sleep(0.2))

    with rig.without_rights(["cluster-view"]):
        once_judged_anew(lambda: hub.templates(user)["card"]["state"] == "unknown")
        rig.run(user, "card")
        assert "resources: [nodes]" in hub.log

        no_pods = [rule for rule in CHART_RULES if "pods" not in rule["resources"]]
        grant(hub.kube, "hub", NAMESPACE, no_pods, cluster_wide=False)
        quota = f"/hubslice/users/{user}/quota"
        once_judged_anew(lambda: hub.client.get(quota).status_code == 503)
        assert "lost the right to see its servers" in rig.outcome(refused, "card")
        assert rig.server(user)["ready"]

    rig.check()
    rig.run(refused, "card")
