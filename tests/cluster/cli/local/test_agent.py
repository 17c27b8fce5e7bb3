import time
from contextlib import closing

import psutil
import pytest

from hubslice_cli.local.agent import FROZEN, PULL_SECONDS
from tests.support.local_cluster import alive, eventually


def container_state(pod):
    return pod["status"].get("containerStatuses", [{"state": {}}])[0]["state"]


def kubelet_reasons(space, name):
    return [event["reason"] for event in space.events(name, "kubelet")]


def test_a_notebook_gets_its_own_address_and_none_of_our_secrets(space, local_agent):
    env = [
        {"name": "JUPYTERHUB_SERVICE_URL", "value": "http://0.0.0.0:8888/user/bo/"},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "WHERE", "value": "on $(NODE), not $$(NODE) or $(UNSET)"},
    ]
    space.create("lab", script="env > env.txt", user="bo", env=env)
    pod = space.wait_for("lab", "Succeeded")

    lines = (local_agent.homes / "bo" / "env.txt").read_text().splitlines()
    seen = dict(line.split("=", 1) for line in lines)
    assert pod["status"]["podIP"].startswith("127.")
    assert seen["JUPYTERHUB_SERVICE_URL"] == f"http://{pod['status']['podIP']}:8888/user/bo/"
    assert seen["WHERE"] == f"on {pod['spec']['nodeName']}, not $(NODE) or $(UNSET)"
    assert "CLOUD_SECRET" not in seen
    assert kubelet_reasons(space, "lab") == ["Pulling", "Pulled", "Started"]


def test_an_exit_is_reported_and_the_home_is_kept(space):
    space.create("first", script="echo 42 > code", user="cy")
    space.wait_for("first", "Succeeded")
    space.create("second", script="exit `cat code`", user="cy")
    assert container_state(space.wait_for("second", "Failed"))["terminated"]["exitCode"] == 42


@pytest.mark.parametrize("grace", [0, 1])
def test_deletion_ends_a_stubborn_notebook_and_its_kernels(space, local_agent, grace):
    script = "trap '' TERM; setsid sleep 600 & echo $! > tmp; mv tmp pid; sleep 600"
    space.create("lab", script=script, user=space.name)
    pid_file = local_agent.homes / space.name / "pid"
    eventually(pid_file.exists)
    kernel = psutil.Process(int(pid_file.read_text()))
    processes = [kernel, kernel.parent()]

    asked = time.monotonic()
    space.api.delete(f"{space.pods}/lab", gracePeriodSeconds=grace)
    eventually(lambda: not alive(processes))
    assert time.monotonic() - asked >= grace
    eventually(lambda: not space.names())


def test_a_slow_pull_keeps_the_pod_pending(space):
    created = time.monotonic()
    space.create("lab", script="sleep 600", annotations={PULL_SECONDS: "1"})
    state = eventually(lambda: container_state(space.get("lab")))
    assert state["waiting"]["reason"] == "ContainerCreating"
    space.wait_for("lab", "Running")
    assert time.monotonic() - created >= 1


def test_a_bad_image_backs_off_and_never_starts(space, local_agent):
    version = space.api.get(space.pods)["metadata"]["resourceVersion"]
    space.create("lab", script="true", user="never", image="registry.invalid/lab:1")
    reasons = []
    with closing(space.api.watch(space.pods, resourceVersion=version, timeoutSeconds=30)) as events:
        for event in events:
            if waiting := container_state(event["object"]).get("waiting"):
                reasons.append(waiting["reason"])
            if "ImagePullBackOff" in reasons:
                break
    assert reasons == ["ContainerCreating", "ErrImagePull", "ImagePullBackOff"]
    assert kubelet_reasons(space, "lab") == ["Pulling", "Failed", "Failed", "BackOff", "Failed"]
    assert not (local_agent.homes / "never").exists()

    space.api.delete(f"{space.pods}/lab")
    eventually(lambda: not space.names())


def test_other_pods_run_no_process_and_frozen_ones_are_left_alone(space):
    bound = {"nodeName": "cpu-1"}
    space.create("frozen", script="true", annotations={FROZEN: "true"}, spec=bound)
    space.api.delete(f"{space.pods}/frozen")
    space.create("filler", command=["false"], spec=bound)
    space.wait_for("filler", "Running")
    space.api.delete(f"{space.pods}/filler")

    eventually(lambda: space.names() == ["frozen"])
    assert container_state(space.get("frozen")) == {}
