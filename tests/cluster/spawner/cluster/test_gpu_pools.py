"""Every way that clusters offer GPUs, on the real hub and scheduler."""

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import env_of, eventually, running_hub, with_hubslice

GPU = "nvidia.com/gpu"
RESERVED = {"key": "reserved", "value": "gpu", "effect": "NoSchedule"}
FOR_USERS = {"key": "users", "operator": "Exists"}


def pool(name, **gpu):
    return {"labels": {"pool": name}, "gpu": gpu or None}


CATALOG = {
    "pools": {
        "cpu": pool("cpu"),
        "whole": pool("whole", model="H100-80GB") | {"tolerations": [RESERVED]},
        "mixed": pool("mixed", model="A100-80GB", mig="mixed"),
        "single": pool("single", model="H100-NVL", mig="single"),
        "sliced": pool("sliced", model="T4", replicas=4),
        "renamed": pool("renamed", model="T4", replicas=4, renamed=True),
        "vgpu": pool("vgpu", mig="vgpu", profile="T4-8Q"),
        "amd": pool("amd", model="MI300X", resource="amd.com/gpu"),
        "packed": pool("packed", model="T4"),
        "spread": pool("spread", model="T4", pack=False),
    },
    "templates": {
        "cpu": {"pool": "cpu", "shm": "1Gi", "image": "ours:1", "environment": {"J": '{"a": 1}'}},
        "whole": {"pool": "whole", "gpu": 1},
        "several": {"pool": "whole", "gpu": {"count": 4}},
        "mixed": {"pool": "mixed", "gpu": {"mig": "3g.40gb"}},
        "mixed-card": {"pool": "mixed", "gpu": 1},
        "single-1g": {"pool": "single", "gpu": {"mig": "1g.12gb"}},
        "single-3g": {"pool": "single", "gpu": {"mig": "3g.47gb"}},
        "sliced": {"pool": "sliced", "gpu": 1},
        "renamed": {"pool": "renamed", "gpu": 1},
        "vgpu": {"pool": "vgpu", "gpu": 1},
        "amd": {"pool": "amd", "gpu": 2},
        "neuron": {"resources": {"aws.amazon.com/neuron": 1}},
        "packed": {"pool": "packed", "cpu": 1, "memory": "4Gi", "gpu": 1},
        "spread": {"pool": "spread", "cpu": 1, "memory": "4Gi", "gpu": 1},
    },
}
CONFIG = f"""
c.KubeSpawner.tolerations = [{FOR_USERS!r}]
c.KubeSpawner.volumes = {{"shm": {{"name": "shm", "emptyDir": {{"medium": "Memory"}}}}}}
c.KubeSpawner.volume_mounts = {{"shm": {{"name": "shm", "mountPath": "/dev/shm"}}}}
c.KubeSpawner.extra_containers = [{{"name": "sidecar", "image": "cuda"}}]
c.KubeSpawner.environment = {{"NVIDIA_VISIBLE_DEVICES": "all"}}
"""


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    def of(pool, resources, name=None, taints=(), **labels):
        labels = {"pool": pool} | {f"nvidia.com/gpu.{key}": value for key, value in labels.items()}
        return node(name or pool, labels=labels, resources=resources, taints=taints)

    add_nodes(
        of("cpu", {}),
        of("whole", {GPU: 8}, taints=[RESERVED, {"key": "users", "effect": "NoSchedule"}]),
        of("mixed", {GPU: 1, "nvidia.com/mig-3g.40gb": 2}),
        of("single", {GPU: 7}, "single-1g", product="NVIDIA-H100-NVL-MIG-1g.12gb"),
        of("single", {GPU: 2}, "single-3g", product="NVIDIA-H100-NVL-MIG-3g.47gb"),
        of("sliced", {GPU: 4}),
        of("renamed", {GPU: 0, f"{GPU}.shared": 4}),
        of("vgpu", {GPU: 1}),
        of("amd", {"amd.com/gpu": 8}),
        of("neuron", {"aws.amazon.com/neuron": 1}),
        *(of(pool, {GPU: 3}, f"{pool}-{n}") for pool in ("packed", "spread") for n in range(3)),
    )
    with running_hub(plane, tmp_path_factory.mktemp("hub"), CONFIG + with_hubslice(CATALOG)) as hub:
        yield hub


@pytest.mark.parametrize(
    ("template", "lands_on", "limits", "cards", "free"),
    [
        ("whole", "whole", {GPU: "1"}, 1, 8),
        ("several", "whole", {GPU: "4"}, 4, 2),
        ("mixed", "mixed", {"nvidia.com/mig-3g.40gb": "1"}, 3 / 7, 2),
        ("mixed-card", "mixed", {GPU: "1"}, 1, 1),
        ("single-1g", "single-1g", {GPU: "1"}, 1 / 7, 7),
        ("single-3g", "single-3g", {GPU: "1"}, 3 / 7, 2),
        ("sliced", "sliced", {GPU: "1"}, 1 / 4, 4),
        ("renamed", "renamed", {f"{GPU}.shared": "1"}, 1 / 4, 4),
        ("vgpu", "vgpu", {GPU: "1"}, 1 / 2, 1),
        ("amd", "amd", {"amd.com/gpu": "2"}, 2, 4),
        ("neuron", "neuron", {"aws.amazon.com/neuron": "1"}, 0, 1),
    ],
)
def test_a_template_lands_on_its_pool(hub, template, lands_on, limits, cards, free):
    user = hub.user()
    eventually(lambda: hub.templates(user)[template]["free"] == free)

    pod = hub.run(user, template)

    assert pod["spec"]["nodeName"] == lands_on
    assert pod["spec"]["containers"][0]["resources"]["limits"] == limits
    assert hub.quota(user)["gpus"] == (cards, None)
    assert hub.templates(user)[template]["free"] == free - 1
    hub.stop(user)
    assert hub.quota(user)["gpus"] == (0, None)


def test_only_a_container_that_asks_for_a_gpu_sees_one(hub):
    def visible(template):
        containers = hub.run(hub.user(), template)["spec"]["containers"]
        return [env_of(container)["NVIDIA_VISIBLE_DEVICES"] for container in containers]

    assert visible("cpu") == ["void", "void"]
    assert visible("sliced") == ["all", "void"]
    hub.stop_all()


def test_image_environment_and_shared_memory(hub):
    spec = hub.run(hub.user(), "cpu")["spec"]
    notebook = spec["containers"][0]
    (mount,) = [mount for mount in notebook["volumeMounts"] if mount["mountPath"] == "/dev/shm"]
    (volume,) = [volume for volume in spec["volumes"] if volume["name"] == mount["name"]]

    assert volume["emptyDir"] == {"medium": "Memory", "sizeLimit": "1073741824"}
    assert notebook["image"] == "ours:1"
    assert env_of(notebook)["J"] == '{"a": 1}'


def test_gpu_pods_fill_one_node_before_the_next(hub):
    def nodes_used(template):
        return [hub.run(hub.user(), template)["spec"]["nodeName"] for _ in range(5)]

    packed = nodes_used("packed")
    assert packed == [packed[0]] * 3 + [packed[3]] * 2
    assert len(set(nodes_used("spread"))) == 3
