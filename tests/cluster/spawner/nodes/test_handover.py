"""Days and nights on the real scheduler, with real Jobs, and a clock that the test sets."""

import asyncio
import threading
from datetime import UTC, datetime, timedelta

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.cluster.watch import ApiRefused
from hubslice_spawner.nodes import node_api as handover_requests
from tests.support.hubs import filler_pod, give_rights
from tests.support.night import BATCH_TOLERATION, GPU, Night

pytestmark = pytest.mark.any_hub

OPEN, KEPT = "!notebooks", "!notebooks kept"
CLOSED, LENT = "!batch !notebooks closed", "!batch closed lent"
NOON, NIGHT, MORNING = "2100-01-04T12:00+01", "2100-01-05T01:00+01", "2100-01-05T06:00+01"
DAWN = "2100-01-05T05:45+01"


@pytest.fixture
async def new_night(plane, tmp_path):
    made = []

    def new(**settings):
        made.append(Night(plane, tmp_path, **settings))
        return made[-1]

    yield new
    for each in made:
        await each.close()


@pytest.fixture
async def lent(new_night):
    """One node at night, on which a Job runs."""
    night = new_night(nodes=1)
    night.calls = []
    night.hooks["opening_hook"] = night.calls.append
    await night.boot(NIGHT, night.catalog())
    await night.at(None, night.states, [LENT])
    night.submit("train", 1)
    await night.at(None, night.batch_places, "a")
    return night


def alert(night):
    return " ".join(night.alerts.values())


async def test_a_whole_day_whose_night_is_an_hour_short(new_night):
    night = new_night()
    await night.boot("2100-03-27T12:00+01", night.catalog(keep="20%"))
    await night.at(None, night.states, [OPEN] * 3)
    night.submit("train", 6)
    await night.at(None, night.batch_places, "------")
    for user, node in [("ann", "a"), ("bob", "b"), ("cat", "b")]:
        await night.start(user, node)
    assert (await night.decision()).note == "Closes at midnight, except for 1 of its 3 nodes"

    await night.at("2100-03-27T23:30+01", night.states, [OPEN, KEPT, OPEN])
    assert night.told("ann") == [
        "Your server will stop in 30 minutes, at 00:00 CET, because its pool closes. "
        "Save your work."
    ]
    await night.at("2100-03-27T23:55+01", night.states, [CLOSED, KEPT, CLOSED])
    assert (len(night.told("ann")), night.stopped) == (2, [])

    await night.at("2100-03-28T00:00+01", night.batch_places, "--aacc")
    assert night.states() == [LENT, KEPT, LENT]
    assert (night.stopped, night.told("bob"), night.told("cat")) == (["ann"], [], [])
    full = await night.decision()
    assert (full.state, full.refused) == ("full", True)
    assert full.note == "Only 1 of its 3 nodes is open until 06:00"
    assert full.reason.endswith("The others open at 06:00.")

    night.kube.delete(f"/api/v1/namespaces/{night.id}/pods/cat")
    await night.at(None, lambda: len(night.parts.pods.by_key), 1)
    assert await night.start("owl") == "b"

    await night.stays("2100-03-28T05:44+02", night.batch_places, "--aacc")
    slow = next(pod for pod in night.batch_pods() if pod["status"]["phase"] == "Running")
    night.freeze(slow)
    await night.at("2100-03-28T05:45+02", night.batch_nodes, slow["spec"]["nodeName"][-1])
    graces = {pod["metadata"].get("deletionGracePeriodSeconds") for pod in night.batch_pods()}
    assert graces - {None} == {14 * 60}
    night.freeze(slow, frozen=False)

    await night.at("2100-03-28T05:58+02", night.states, [OPEN, KEPT, OPEN])
    await night.at("2100-03-28T06:00+02", night.states, [OPEN] * 3)
    assert (await night.decision()).free == 4
    assert await night.start("lark") in "ac"
    # The evicted pods go once their Job has taken note of them.
    bound = {"fieldSelector": "spec.nodeName!="}
    pods = f"/api/v1/namespaces/{night.batch}/pods"
    await night.at(None, lambda: night.kube.get(pods, **bound)["items"], [])
    status = night.kube.get(f"{night.jobs_path}/train")["status"]
    assert not {"failed", "conditions"} & status.keys()
    night.kube.delete(f"{night.jobs_path}/train", propagationPolicy="Background")
    night.submit("next", 1)
    await night.at(None, night.batch_places, "-")
    assert (night.stopped, night.told("admin")) == (["ann"], [])


async def test_a_hub_that_was_down_at_both_boundaries_catches_up(new_night):
    night = new_night(nodes=2)
    await night.boot(NOON, night.catalog())
    await night.start("ann", "a")
    await night.at(None, night.states, [OPEN] * 2)
    night.submit("train", 4)
    await night.crash()

    await night.boot(NIGHT)
    await night.at(None, night.batch_places, "--bb")
    assert (night.states(), night.stopped) == ([CLOSED, LENT], [])
    assert "will stop in 5 minutes" in night.told("ann")[0]
    await night.at("2100-01-05T01:05+01", night.batch_places, "aabb")
    await night.crash()

    await night.boot("2100-01-05T09:00+01")
    await night.at(None, night.states, [OPEN] * 2)
    await night.at(None, night.batch_nodes, "")


async def test_the_kept_node_stays_across_restarts_and_is_replaced_when_it_fails(new_night):
    night = new_night()
    await night.boot(NOON, night.catalog(keep="20%"))
    await night.start("ann", "c")
    await night.at(NIGHT, night.states, [LENT, LENT, KEPT])
    night.kube.delete(f"/api/v1/namespaces/{night.id}/pods/ann")
    await night.at(None, lambda: night.parts.pods.by_key, {})
    await night.crash()
    await night.boot("2100-01-05T02:00+01")
    await night.stays(None, night.states, [LENT, LENT, KEPT])

    night.submit("train", 4)
    await night.at(None, night.batch_places, "aabb")
    night.change_node("c", {"spec": {"unschedulable": True}})
    await night.at(None, night.states, [KEPT, LENT, LENT])
    assert night.batch_nodes() == "bb"


async def test_without_batch_work_the_other_nodes_are_only_closed(new_night):
    night = new_night(nodes=2)
    await night.boot(NIGHT, night.catalog(keep="1%", batch=None))
    await night.at(None, night.states, ["kept", CLOSED])
    await night.at(MORNING, night.states, ["", ""])


async def test_an_autoscaled_pool_grows_at_night_only_to_its_first_node(new_night):
    night = new_night(nodes=0)
    await night.boot(NIGHT, night.catalog(keep="20%", autoscale={"max_nodes": 5}))
    assert (await night.decision()).state == "scales_up"
    night.add_node("a")
    await night.at(None, night.states, [KEPT])
    await night.start("ann")
    await night.start("bob")
    full = await night.decision()
    assert full.refused
    assert full.reason.endswith("More can be added at 06:00.")
    await night.at(MORNING)
    assert (await night.decision()).state == "scales_up"


async def test_a_notebook_that_does_not_leave_holds_its_node_and_is_reported(new_night):
    night = new_night(nodes=1)
    await night.boot(NOON, night.catalog())
    await night.start("ann")
    night.freeze(night.kube.get(f"/api/v1/namespaces/{night.id}/pods/ann"))
    await night.at(None, night.states, [OPEN])
    await night.at("2100-01-04T23:55+01", night.states, [OPEN])
    await night.at("2100-01-05T00:00+01", night.states, [CLOSED])
    await night.at(NIGHT, lambda: "still have notebooks" in alert(night))
    assert night.states() == [CLOSED]


async def test_a_refused_request_is_reported_and_tried_again(lent, monkeypatch):
    real_call = handover_requests.call

    def refuse(api, method, *more):
        if method == "PATCH":
            raise ApiRefused(500, "a webhook is down")
        return real_call(api, method, *more)

    monkeypatch.setattr(handover_requests, "call", refuse)
    await lent.stays(DAWN, lambda: lent.alerts, {})
    await lent.at("2100-01-05T05:46+01", lambda: "cannot be changed (HTTP 500)" in alert(lent))
    monkeypatch.undo()
    await lent.at(MORNING, lambda: (lent.states(), lent.alerts), ([OPEN], {}))


async def test_a_handover_cut_short_is_finished_or_undone(new_night):
    night, calls, release = new_night(nodes=1), [], threading.Event()

    def hang(handover):
        calls.append("closing")
        release.wait(60)

    async def opening(handover):
        calls.append(("opening", handover.seconds_left))
        return len(calls) > 3

    night.hooks |= {"closing_hook": hang, "opening_hook": opening}
    await night.boot(NIGHT, night.catalog())
    await night.at(None, lambda: calls, ["closing"])
    await night.crash()
    await night.boot(NIGHT)
    await night.at(None, lambda: calls, ["closing"] * 2)
    await night.at("2100-01-05T01:02+01", lambda: "has not returned within 60 s" in alert(night))
    assert night.states() == [f"{CLOSED} lending"]
    await night.crash()
    release.set()

    # Nobody knows how far the closing hook came, so the opening hook runs.
    await night.boot(DAWN)
    await night.at(None, lambda: calls[2:], [("opening", 14 * 60)])
    await night.stays(None, night.states, [f"{CLOSED} recalling"])
    await night.at(MORNING, night.states, [OPEN])
    assert calls[3:] == [("opening", 0)]


async def test_a_failing_hook_is_reported_and_keeps_notebooks_off(new_night):
    night, broken = new_night(nodes=1), [True]

    def opening(handover):
        if broken:
            raise RuntimeError("slurmctld is down")

    night.hooks["opening_hook"] = opening
    await night.boot(NIGHT, night.catalog(batch={"external": True}))
    await night.at(None, night.states, [f"{CLOSED} lent"])
    await night.at(
        MORNING, lambda: "opening hook failed with RuntimeError: slurmctld" in alert(night)
    )
    await night.at("2100-01-05T06:03+01", lambda: "stay closed until" in alert(night))
    assert (await night.decision()).reason.startswith("Its nodes are closed to notebooks")
    assert len(night.told("admin")) == 2

    broken.clear()
    await night.at("2100-01-05T06:04+01", lambda: (night.states(), night.alerts), ([""], {}))


async def test_a_clock_that_is_set_back_or_ahead_does_no_harm(lent):
    (pod,) = lent.batch_pods()
    await lent.stays("2100-01-04T23:58+01", lent.states, [LENT])
    await lent.stays("2100-01-09T03:00+01", lent.states, [LENT])
    assert [each["metadata"]["uid"] for each in lent.batch_pods()] == [pod["metadata"]["uid"]]

    await lent.at(DAWN, lent.states, [f"{CLOSED} clearing"])
    await lent.stays("2100-01-05T05:42+01", lent.states, [f"{CLOSED} clearing"])
    await lent.at(NOON, lambda: (lent.states(), lent.batch_nodes()), ([OPEN], ""))


async def test_a_disruption_budget_is_honoured_and_reported(lent):
    path = f"/apis/policy/v1/namespaces/{lent.batch}/poddisruptionbudgets"
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"kind": "batch"}}}
    lent.kube.post(path, {"metadata": {"name": "all"}, "spec": spec})
    await lent.at(None, lambda: lent.kube.get(f"{path}/all")["status"].get("currentHealthy"), 1)
    await lent.at(DAWN, lambda: "a PodDisruptionBudget protects them" in alert(lent))

    await lent.at(MORNING, lent.states, [f"{OPEN} clearing"])
    assert (lent.batch_places(), (await lent.decision()).free) == ("a", 1)
    assert len(lent.told("admin")) == 1
    lent.kube.delete(f"{path}/all")
    await lent.at("2100-01-05T06:01+01", lambda: (lent.states(), lent.alerts), ([OPEN], {}))


async def test_only_selected_pods_are_evicted(lent):
    def add(name, namespace, **metadata):
        pod = filler_pod(name, {}, nodeName=f"{lent.id}-a")
        pod["metadata"] |= {"labels": {"kind": "batch"}} | metadata
        lent.kube.post(f"/api/v1/namespaces/{namespace}/pods", pod)

    owner = lent.node("a")["metadata"]
    static = {"apiVersion": "v1", "kind": "Node", "name": owner["name"], "uid": owner["uid"]}
    add("elsewhere", lent.id)
    add("static", lent.batch, ownerReferences=[static])
    add("notebook", lent.batch, annotations={"hub.jupyter.org/username": "ann"})
    lent.submit("unlabelled", 1, labels={})
    await lent.at(None, lent.batch_places, "aaaa")

    await lent.at(MORNING, lent.batch_nodes, "aaa")
    await lent.at(None, lambda: "the catalog does not select them" in alert(lent))
    assert f"{lent.batch}/unlabelled-" in alert(lent)
    elsewhere = lent.kube.get(f"/api/v1/namespaces/{lent.id}/pods/elsewhere")
    assert "deletionTimestamp" not in elsewhere["metadata"]


async def test_a_job_that_tolerates_everything_is_evicted_once(lent):
    lent.submit("greedy", 1, tolerations=[{"operator": "Exists"}])
    await lent.at(None, lent.batch_places, "aa")
    await lent.at(DAWN, lent.batch_nodes, "")
    lent.submit("again", 1, tolerations=[{"operator": "Exists"}])
    await lent.at(None, lambda: "come back when they are evicted" in alert(lent))

    def stays():
        again = [it["metadata"] for it in lent.batch_pods() if "again" in it["metadata"]["name"]]
        return [each.get("deletionTimestamp") for each in again]

    await lent.stays(MORNING, stays, [None])


async def test_a_pod_that_would_take_too_long_to_end_is_hurried(new_night):
    night, now = new_night(nodes=1), datetime.now(UTC)
    pod = filler_pod("slow", GPU, nodeName=f"{night.id}-a", tolerations=[BATCH_TOLERATION])
    pod["metadata"] |= {"labels": {"kind": "batch"}}
    path = f"/api/v1/namespaces/{night.batch}/pods"
    night.freeze(night.kube.post(path, pod))
    night.kube.delete(f"{path}/slow", gracePeriodSeconds=7200)
    await night.boot(now.isoformat(), night.catalog(open="00:00-24:00"))

    def grace():
        return night.kube.get(f"{path}/slow")["metadata"]["deletionGracePeriodSeconds"]

    await night.at(None, lambda: grace() <= 30)
    await night.at((now + timedelta(minutes=3)).isoformat(), lambda: "not ended" in alert(night))


@pytest.mark.parametrize("change", ["no hours", "no pool", "observe"])
async def test_nodes_come_back_when_the_catalog_gives_the_handover_up(lent, change):
    pools = {"gpu": {"labels": {"pool": lent.id}}} if change == "no hours" else {}
    observed = lent.catalog(mode="observe")
    await lent.parts.use(observed if change == "observe" else load_catalog({"pools": pools}))
    await lent.at(None, lent.states, [""])
    assert not [label for label in lent.node("a")["metadata"]["labels"] if "hubslice" in label]
    assert lent.calls == [("gpu", (f"{lent.id}-a",), 0)]
    assert lent.batch_places() == "a"  # the catalog no longer calls it batch


async def test_a_renamed_pool_lets_no_batch_work_in(lent):
    await lent.at(MORNING, lambda: (lent.states(), lent.batch_nodes()), ([OPEN], ""))
    await lent.parts.use(lent.catalog(pool="cards"))
    await lent.stays(None, lent.states, [OPEN])
    assert lent.node("a")["metadata"]["labels"]["hubslice/pool"] == "cards"


async def test_other_taints_and_other_hubs_are_left_alone(new_night, monkeypatch):
    night, real_call = new_night(nodes=2), handover_requests.call
    theirs = [{"key": "hubslice/batch", "value": "another-hub", "effect": "NoSchedule"}]
    night.change_node("b", {"spec": {"taints": theirs}})
    others = [
        {"key": "spot", "effect": "PreferNoSchedule"},
        {
            "key": "repair",
            "value": "fan",
            "effect": "NoExecute",
            "timeAdded": "2026-01-01T00:00:00Z",
        },
    ]
    racing = [others[:1], others]

    def race(api, method, *more):
        if method == "PATCH" and racing:  # between our reading and our writing
            night.change_node("a", {"spec": {"taints": racing.pop(0)}})
        return real_call(api, method, *more)

    monkeypatch.setattr(handover_requests, "call", race)
    await night.boot(NIGHT, night.catalog())
    await night.at(None, night.states, ["!batch !repair !spot closed lent", "!batch"])
    assert f"({night.id}-b) bear another hub's marks" in alert(night)

    await night.parts.use(load_catalog(None))
    await night.at(None, lambda: night.node("a")["spec"]["taints"], others)
    assert night.node("b")["spec"]["taints"] == theirs


async def test_without_the_rights_the_pool_closes_and_the_admins_hear_which(new_night):
    night = new_night(nodes=2, rights=["cluster-view"])
    await night.boot(NOON, night.catalog(keep="50%"))
    await night.start("ann", "a")
    await night.start("bob", "b")
    await night.start("cat", "b")
    assert "resources: [nodes], verbs: [patch]} in a ClusterRole" in alert(night)
    assert "resources: [pods/eviction], verbs: [create]" in alert(night)

    await night.at("2100-01-04T23:55+01", lambda: len(night.told("ann")), 1)
    await night.at("2100-01-05T00:00+01", lambda: night.stopped, ["ann"])
    decision = await night.decision()
    assert (decision.state, decision.status) == ("closed", "Opens at 06:00")
    assert night.states() == ["", ""]

    await asyncio.to_thread(give_rights, night.plane, night.id, ["cluster-view", "handover"])
    await night.at(NIGHT, lambda: (night.states(), night.alerts), ([LENT, KEPT], {}))


async def test_without_a_view_of_nodes_all_are_stopped(new_night):
    night = new_night(nodes=1, rights=[])
    await night.boot(NOON, night.catalog(keep="50%"))
    await night.start("ann", "a")
    assert "resources: [nodes], verbs: [list, watch]" in alert(night)
    await night.at("2100-01-04T23:55+01", lambda: len(night.told("ann")), 1)
    await night.at("2100-01-05T00:00+01", lambda: night.stopped, ["ann"])


async def test_nothing_is_lent_that_could_not_be_taken_back(new_night):
    night = new_night(nodes=1)
    chart = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}]
    nodes = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch", "patch"]}
    night.plane.kubeconfig_for("hub", night.id, rules=[], cluster_rules=[*chart, nodes])
    await night.boot(NIGHT, night.catalog())
    await night.at(None, lambda: "pods/eviction" in alert(night))
    await night.stays(None, night.states, [f"{CLOSED} clearing"])
