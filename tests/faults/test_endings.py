"""Pods and nodes that end, come and change behind the hub's back."""

import signal

import psutil
import pytest

from hubslice_cli.local.nodes import add_node, node
from tests.faults.invariants import GPU
from tests.faults.rig import NODES
from tests.hubs import eventually

pytestmark = pytest.mark.cluster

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
    rig.hub.set_status(pod, containerStatuses=[container | {"state": killed, "ready": False}])
    eventually(
        lambda: rig.hub.client.get(f"/hubslice/users/{user}/status").json()["run"]["last_oom"]
    )
    rig.hub.set_status(pod, containerStatuses=[container | {"lastState": killed}])

    rig.check()
    assert reasons(rig, pod) == []


def test_a_lost_node_gives_back_quota_and_moves_those_who_asked(rig):
    (plain, first), (steady, second) = rig.doomed("card"), rig.doomed("steady")
    lost = first["spec"]["nodeName"]
    assert second["spec"]["nodeName"] == lost  # GPU pods fill one node first
    with rig.node_lost(lost):
        eventually(lambda: "lost contact" in rig.told(plain) and not rig.server(plain)["ready"])
        eventually(lambda: reasons(rig, first) == reasons(rig, second) == ["node_lost"])

        eventually(lambda: "was started on another" in rig.told(steady), 60)
        assert rig.keep(steady)["spec"]["nodeName"] != lost
        eventually(lambda: "was lost with its node" in rig.told(plain))
        rig.run(plain, "card")
        rig.check()


@pytest.mark.any_hub
def test_a_node_that_blinks_or_whose_server_answers_costs_nothing(rig):
    user = rig.user()
    pod = rig.run(user, "steady")
    name = pod["spec"]["nodeName"]
    with rig.node_lost(name):
        eventually(lambda: not rig.server(user)["ready"])
    eventually(lambda: not rig.told(user))
    rig.check()

    silent, its_pod = rig.doomed("card")
    assert its_pod["spec"]["nodeName"] == name
    (process,) = (p for p in notebooks() if p.environ().get("JUPYTERHUB_USER") == user)
    with rig.node_lost(name):
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        process.send_signal(signal.SIGCONT)  # cut off from the control plane alone
        eventually(lambda: not rig.server(silent), 30)
        assert rig.server(user)["ready"]


def notebooks():
    return (p for p in psutil.Process().children(recursive=True) if is_notebook(p))


def is_notebook(process):
    try:
        return "light_server.py" in process.cmdline()[2]
    except (psutil.Error, IndexError):
        return False


@pytest.mark.any_hub
def test_a_spot_node_that_is_taken_away_with_its_pods(rig):
    (user, pod), kube = rig.doomed("steady"), rig.hub.kube
    name = pod["spec"]["nodeName"]
    kube.delete(f"/api/v1/nodes/{name}")
    try:
        eventually(lambda: "lost contact" in rig.told(user))
        rig.delete(pod, gracePeriodSeconds=0)  # as the pod garbage collector does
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
