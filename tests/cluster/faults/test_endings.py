"""Pods and nodes that end, come and change behind the hub's back."""

import signal
import time
from contextlib import suppress

import psutil
import pytest

from hubslice_cli.local.nodes import add_node, node
from tests.support.faults.invariants import GPU, stamp_of
from tests.support.faults.rig import NODE_LOSS_TIMEOUT, NODES
from tests.support.hubs import LIGHT_SERVER, eventually

SLICE, HALF = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
ENDINGS = {
    "deleted": (lambda rig, pod: rig.delete(pod), "was removed"),
    "evicted": (lambda rig, pod: rig.evict(pod), "was evicted"),
    "out_of_memory": (lambda rig, pod: rig.kill_for_memory(pod), "ran out of memory"),
}


def reasons(rig, pod):
    return [row.end_reason for row in rig.invariants.rows_of(pod)]


@pytest.mark.parametrize("reason", ENDINGS)
def test_the_hub_and_the_owner_learn_of_a_pods_end(rig, reason):
    (end, words), (user, pod) = ENDINGS[reason], rig.doomed("steady")
    end(rig, pod)

    eventually(lambda: not rig.server(user) and words in rig.told(user))
    with rig.hub.logged_in(user) as browser:
        assert words in browser.get(f"{rig.hub.url}/user/{user}/", follow_redirects=True).text
    assert reasons(rig, pod) == [reason]
    rig.check()
    assert not rig.hub.pod(user)


@pytest.mark.any_hub
def test_an_eviction_that_leaves_the_container_as_it_was(rig):
    user, pod = rig.doomed("card")
    rig.hub.set_status(pod, phase="Failed", reason="Evicted")

    eventually(lambda: not rig.server(user) and "was evicted" in rig.told(user))
    rig.run(user, "card")


@pytest.mark.any_hub
def test_a_container_that_kubernetes_restarts_keeps_its_place(rig):
    user = rig.user()
    pod = rig.run(user, "card")
    (container,) = pod["status"]["containerStatuses"]
    killed = {
        "terminated": {
            "reason": "OOMKilled",
            "exitCode": 137,
            "finishedAt": pod["status"]["startTime"],
        }
    }
    with rig.hub.logged_in(user) as browser:
        assert "out of memory" not in browser.get("/home").text
        rig.hub.set_status(pod, containerStatuses=[container | {"state": killed, "ready": False}])
        eventually(lambda: "ran out of memory" in browser.get("/home").text)
    assert rig.hub.client.get(f"/hubslice/users/{user}/status").json()["run"]["last_oom"]
    rig.hub.set_status(pod, containerStatuses=[container | {"lastState": killed}])

    rig.check()
    assert reasons(rig, pod) == []


def test_a_pod_that_ends_before_jupyter_answers_ends_its_start(rig):
    user = rig.user()
    rig.hub.start(user, "mute").raise_for_status()
    assert "Waiting for Jupyter to answer." in (e["message"] for e in rig.hub.follow(user))
    rig.delete(rig.hub.pod(user))

    eventually(lambda: not rig.server(user))  # long before `http_timeout`
    assert "removed from the cluster while starting" in rig.hub.progress(user)[-1]["message"]


def test_a_lost_node_gives_back_quota_and_moves_those_who_asked(rig):
    (plain, first), (steady, second) = rig.doomed("card"), rig.doomed("steady")
    lost = first["spec"]["nodeName"]
    assert second["spec"]["nodeName"] == lost  # GPU pods fill one node first
    with rig.node_lost(lost):
        eventually(lambda: "lost contact" in rig.told(plain) and not rig.server(plain)["ready"])
        eventually(lambda: reasons(rig, first) == reasons(rig, second) == ["node_lost"])

        eventually(lambda: "was started on another" in rig.told(steady), 60)
        assert rig.keep(steady)["spec"]["nodeName"] != lost
        assert rig.hub.pod(plain)["metadata"]["uid"] == first["metadata"]["uid"]
        rig.delete(first)  # as Kubernetes does after five minutes, with no kubelet to end it
        eventually(lambda: "was lost with its node" in rig.told(plain))
        rig.run(plain, "card")
        rig.check()


def test_a_silent_server_is_kept_until_its_owner_or_an_admin_stops_it(rig):
    patient, (hasty, _), (ordered, pod) = rig.user(), rig.doomed("small"), rig.doomed("small")
    rig.run(patient, "small")
    with rig.node_lost("cpu"):
        eventually(lambda: all("lost contact" in rig.told(user) for user in (hasty, ordered)))
        eventually(lambda: not rig.server(hasty)["ready"])
        with rig.hub.logged_in(hasty) as browser:
            page = browser.get("/spawn", follow_redirects=True).text
        assert "lost contact" in page
        assert "Cancel this start" not in page
        rig.order_stop(hasty).raise_for_status()
        rig.hub.client.post(f"/hubslice/servers/{stamp_of(pod)['run']}/stop").raise_for_status()
        eventually(lambda: not (rig.server(hasty) or rig.server(ordered)))
        rig.run(hasty, "card")
        assert not rig.hub.pod(ordered)


@pytest.mark.any_hub
def test_a_node_that_blinks_or_whose_server_answers_costs_nothing(rig):
    user = rig.user()
    pod = rig.run(user, "steady")
    name = pod["spec"]["nodeName"]
    with rig.node_lost(name):
        eventually(lambda: not rig.server(user)["ready"])
    eventually(lambda: not rig.told(user))
    rig.check()

    silent, its_pod = rig.doomed("steady")
    assert its_pod["spec"]["nodeName"] == name
    process = notebook_of(user)
    with rig.node_lost(name):
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        process.send_signal(signal.SIGCONT)  # cut off from the control plane alone
        eventually(lambda: "was started on another" in rig.told(silent), 30)
        assert rig.server(user)["ready"]


@pytest.mark.any_hub
def test_a_server_that_comes_up_on_a_node_thought_lost_is_kept(rig):
    user = rig.user()
    rig.hub.start(user, "slow").raise_for_status()
    eventually(lambda: (rig.hub.pod(user) or {"spec": {}})["spec"].get("nodeName"))
    process = eventually(lambda: notebook_of(user))
    with rig.node_lost("cpu"):
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        process.send_signal(signal.SIGCONT)
        rig.keep(user)
        time.sleep(NODE_LOSS_TIMEOUT)


def notebook_of(user):
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            is_notebook = process.cmdline()[:3] == LIGHT_SERVER
            if is_notebook and process.environ().get("JUPYTERHUB_USER") == user:
                return process
    return None


@pytest.mark.any_hub
@pytest.mark.parametrize("with_its_pods", [True, False])
def test_a_spot_node_that_is_taken_away(rig, with_its_pods):
    (user, pod), (plain, other), kube = rig.doomed("steady"), rig.doomed("card"), rig.hub.kube
    name = pod["spec"]["nodeName"]
    assert other["spec"]["nodeName"] == name
    there = f"spec.nodeName={name}"
    kube.delete(f"/api/v1/nodes/{name}")
    try:
        eventually(lambda: "lost contact" in rig.told(user))
        if with_its_pods:  # as the pod garbage collector does
            kube.delete(rig.hub.in_namespace("pods"), fieldSelector=there, gracePeriodSeconds=0)
        eventually(lambda: "was lost with its node" in rig.told(plain))
        eventually(lambda: "was started on another" in rig.told(user), 30)
        assert rig.keep(user)["spec"]["nodeName"] != name
    finally:
        add_node(kube, next(each for each in NODES if each["metadata"]["name"] == name))


@pytest.mark.any_hub
def test_counts_and_the_line_follow_new_nodes_and_layouts(rig):
    hub, first, second, large = rig.hub, rig.user(), rig.user(), rig.user()

    def wait_for(user, template):
        eventually(lambda: hub.templates(user)[template]["state"] == "full")
        body = {"template": template, "auto_start": True}
        hub.client.post(f"/hubslice/users/{user}/waitlist", json=body).raise_for_status()

    def add(name, resources):
        add_node(hub.kube, node(name, labels={"pool": "mig"}, resources=resources))

    add("mig-1", {SLICE: 1, HALF: 1})
    try:
        eventually(lambda: hub.templates(first)["slice"]["free"] == 1)
        rig.run(first, "slice")
        rig.run(first, "half", "too")
        wait_for(second, "slice")
        wait_for(large, "half")

        add("mig-2", {SLICE: 7})
        assert rig.keep(second)["spec"]["nodeName"] == "mig-2"
        eventually(lambda: hub.templates(first)["slice"]["free"] == 6)

        layout = {SLICE: "4", HALF: "1", GPU: "0"}
        status = {"capacity": layout, "allocatable": layout}
        hub.kube.patch("/api/v1/nodes/mig-2/status", {"status": status})
        assert rig.keep(large)["spec"]["nodeName"] == "mig-2"
        eventually(lambda: hub.templates(first)["slice"]["free"] == 3)
        rig.check()
    finally:
        rig.clear()
        hub.kube.delete("/api/v1/nodes", labelSelector="pool=mig")


@pytest.mark.any_hub
def test_the_invariants_can_fail(rig):
    user = rig.user()
    pod = rig.run(user, "card")
    rig.check()
    rig.proxy.hang_watches()
    rig.delete(pod, gracePeriodSeconds=0)

    kinds = {problem.partition(":")[0] for problem in rig.invariants.problems()}
    assert kinds == {"lost", "reserved", "ledger"}
    del rig.running[user, ""]
    rig.proxy.end_watches()
