"""Starts are answered at once, say what they wait for, and leave nothing behind."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, filler_pod, running_hub, with_hubslice

SLICE = "nvidia.com/mig-1g.10gb"
OTHERS = "/api/v1/namespaces/default/pods"


def annotated(key, value):
    return {"kubespawner_override": {"extra_annotations": {f"local.hubslice/{key}": value}}}


def mounting(claim):
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": claim}}
    return {"kubespawner_override": {"volumes": [volume]}}


CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "cloud": {"labels": {"pool": "cloud"}, "autoscale": {"max_nodes": 1}},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": "100m"},
        "slice": {
            "pool": "a100",
            "gpu": {"mig": "1g.10gb"},
            "kubespawner_override": {"storage_pvc_ensure": True, "storage_capacity": "1Gi"},
        },
        "bigger-slice": {"pool": "a100", "gpu": {"mig": "2g.20gb"}},
        "eight": {"pool": "cpu", "cpu": 8},
        "cloud": {"pool": "cloud", "cpu": 8},
        "anywhere": {"cpu": "100m"},
        "slow": {"pool": "cpu"} | annotated("pull-seconds", "1"),
        "frozen": {"pool": "cpu", "cpu": 1} | annotated("frozen", "true"),
        "bad-image": {"pool": "cpu", "image": "images.invalid/typo:1"},
        "far": {"pool": "cpu"} | mounting("far"),
        "far-anywhere": mounting("far"),
        "slower": {"pool": "cpu"} | annotated("pull-seconds", "8"),
        "invalid": {"kubespawner_override": {"extra_labels": {"not a key": "x"}}},
    },
}
CONFIG = """
c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 0}  # as in the chart
c.HubSlice.unschedulable_timeout = 1
c.KubeSpawner.after_pod_created_hook = lambda s, pod: s.log.info("Hook saw %s", s.user.name)

def impatient(spawner):
    spawner.start_timeout = spawner.user_options.get("timeout", 60)

c.Spawner.pre_spawn_hook = impatient
"""


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    add_nodes(
        node("cpu", cpu="7910m", labels={"pool": "cpu"}),
        node("a100", labels={"pool": "a100"}, resources={SLICE: 3, "nvidia.com/mig-2g.20gb": 1}),
    )
    with running_hub(plane, tmp_path_factory.mktemp("hub"), CONFIG + with_hubslice(CATALOG)) as hub:
        hub.add_volume("far")
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    shared_hub.stop_all()


@contextmanager
def existing(hub, path, body):
    hub.kube.post(path, body)
    try:
        yield
    finally:
        hub.kube.delete(f"{path}/{body['metadata']['name']}", gracePeriodSeconds=0)


def outcome(hub, user, template, **options):
    hub.start(user, template, **options)
    return hub.progress(user)[-1]


def hear(hub, user, words):
    assert any(words in event["message"] for event in hub.follow(user))


def test_twelve_people_go_for_three_slices(hub):
    users = [hub.user() for _ in range(12)]
    with ThreadPoolExecutor(12) as pool:
        outcomes = list(pool.map(lambda user: outcome(hub, user, "slice"), users))

    refusals = [each["message"] for each in outcomes if not each.get("ready")]
    assert len(refusals) == 9
    assert all("Full. All are in use." in m and "Free now: bigger-slice" in m for m in refusals)
    assert len(hub.pods()) == 3
    claims = hub.kube.get(hub.in_namespace("persistentvolumeclaims"))["items"]
    assert len([claim for claim in claims if claim["metadata"]["name"] != "far"]) == 3


def test_counts_follow_other_tenants_and_cordons(hub):
    user = hub.user()

    def slices():
        template = hub.templates(user)["slice"]
        return template["state"], template["free"]

    with existing(hub, OTHERS, filler_pod("batch", {SLICE: 2})):
        eventually(lambda: slices() == ("available", 1))
    eventually(lambda: slices() == ("available", 3))
    hub.kube.patch("/api/v1/nodes/a100", {"spec": {"unschedulable": True}})
    eventually(lambda: slices() == ("full", 0))
    hub.kube.patch("/api/v1/nodes/a100", {"spec": {"unschedulable": False}})
    eventually(lambda: slices() == ("available", 3))


def test_a_template_that_fits_no_node_says_why(hub):
    user = hub.user()
    why = "It needs 8 cores, and its nodes offer at most 7.91 cores."

    assert hub.templates(user)["eight"]["state"] == "never_fits"
    assert why in outcome(hub, user, "eight")["message"]


def test_an_autoscaled_pool_is_waited_for(hub, add_nodes):
    first, second = hub.user(), hub.user()
    assert hub.templates(first)["cloud"]["state"] == "scales_up"

    hub.start(first, "cloud")
    hear(hub, first, "Waiting for a node")
    add_nodes(node("cloud", labels={"pool": "cloud"}))
    assert hub.progress(first)[-1]["ready"]

    assert hub.templates(second)["cloud"]["state"] == "full"
    message = outcome(hub, second, "cloud", timeout=2)["message"]
    assert "did not start within 2 seconds. Waiting for a node" in message


def test_progress_tells_of_the_pull_and_runs_the_operators_hook(hub):
    user = hub.user()
    hub.start(user, "slow")
    events = hub.progress(user)

    assert any("Pulling the image" in event["message"] for event in events)
    assert events[-1]["ready"]
    assert hub.log.count(f"Hook saw {user}\n") == 1


def test_a_bad_image_is_named_and_the_start_can_be_cancelled(hub):
    user = hub.user()
    hub.start(user, "bad-image")
    hear(hub, user, "The image images.invalid/typo:1 cannot be downloaded")

    hub.stop(user)

    assert hub.pod(user) is None
    assert hub.start(user, "small").is_success
    assert hub.progress(user)[-1]["ready"]


def test_an_unschedulable_start_ends_early_only_on_a_fixed_pool(hub):
    zone = "Your storage is in another zone"

    assert f"No node took the server in 1 s. {zone}" in outcome(hub, hub.user(), "far")["message"]
    assert (
        f"within 2 seconds. {zone}"
        in outcome(hub, hub.user(), "far-anywhere", timeout=2)["message"]
    )
    eventually(lambda: not hub.pods())


def test_a_pod_that_its_node_turns_away_frees_its_charge(hub):
    user = hub.user()
    hub.start(user, "frozen")
    hear(hub, user, "Found a node")
    assert hub.quota(user)["cpu"] == (1, None)

    hub.set_status(hub.pod(user), phase="Failed", reason="UnexpectedAdmissionError")

    assert "Its node turned the server away" in hub.progress(user)[-1]["message"]
    assert hub.quota(user)["cpu"] == (0, None)
    eventually(lambda: not hub.pods())


def test_a_resource_quota_is_counted_and_explained(hub):
    quota = {"metadata": {"name": "share"}, "spec": {"hard": {"requests.cpu": "250m"}}}
    user = hub.user()
    with existing(hub, hub.in_namespace("resourcequotas"), quota):
        eventually(lambda: hub.templates(user)["anywhere"]["free"] == 2)
        hub.run(hub.user(), "anywhere")
        hub.run(hub.user(), "anywhere")
        eventually(lambda: hub.templates(user)["anywhere"]["state"] == "full")

        assert outcome(hub, user, "anywhere")["message"] == (
            "Spawn failed: The hub has used up its share of the cluster (cpu). "
            "Try a smaller server, or try again later."
        )
        assert hub.quota(user)["cpu"] == (0, None)


def test_no_raw_api_error_reaches_a_user(hub):
    assert outcome(hub, hub.user(), "invalid")["message"] == (
        "Spawn failed: The cluster did not accept this server. "
        "Tell an admin: the hub's log has the cause."
    )
    assert "not a key" in hub.log


def test_a_leftover_pod_does_not_lock_its_owner_out(hub):
    user = hub.user()
    leftover = filler_pod(f"jupyter-{user}", {"nvidia.com/mig-2g.20gb": 1}, nodeName="a100")
    leftover["metadata"] |= {
        "labels": {"component": "singleuser-server"},
        "annotations": {"hub.jupyter.org/username": user, "local.hubslice/frozen": "true"},
    }
    hub.kube.post(hub.in_namespace("pods"), leftover)
    eventually(lambda: hub.templates(hub.user())["bigger-slice"]["state"] == "full")

    assert hub.templates(user)["bigger-slice"]["state"] == "available"
    assert "hubslice/stamp" in hub.run(user, "bigger-slice")["metadata"]["annotations"]


def test_a_pod_that_was_booting_when_the_hub_was_killed_becomes_its_owners_server(hub):
    user = hub.user()
    hub.start(user, "slower")
    hear(hub, user, "Pulling the image")
    uid = hub.pod(user)["metadata"]["uid"]
    hub.local.stop(kill=True)
    hub.local.start()

    eventually(lambda: hub.client.get(f"/users/{user}").json()["servers"][""]["ready"])
    assert hub.pod(user)["metadata"]["uid"] == uid
