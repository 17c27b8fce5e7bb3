"""helm-values/ on the real API server, and a hub that runs on them with one right missing."""

import os
import subprocess

import pytest

from hubslice_cli.local.nodes import node
from hubslice_cli.local.programs import ensure_programs
from hubslice_cli.planning.presets import PRESETS
from tests.support.chart import guide_commands, hub_config, mount_catalog, overlay
from tests.support.hubs import HELM_VALUES, USUAL_RIGHTS, eventually, give_rights, running_hub

pytestmark = pytest.mark.any_hub

GPU = "nvidia.com/gpu"
CATALOG = (HELM_VALUES / "presets/mainstream/hubslice.yaml").read_text()
ONE_USE_OF = {
    "cluster-view": {"verb": "watch", "resource": "nodes", "namespace": ""},
    "namespace-limits": {"verb": "watch", "resource": "resourcequotas"},
    "resize": {"verb": "patch", "resource": "pods", "subresource": "resize"},
    "volumes": {"verb": "get", "resource": "persistentvolumes", "namespace": ""},
    "handover": {"verb": "patch", "resource": "nodes", "namespace": ""},
}
HOME = """
c.KubeSpawner.uid = 1000
c.KubeSpawner.volumes = [{"name": "home", "persistentVolumeClaim": {"claimName": "here"}}]
c.KubeSpawner.volume_mounts = [{"name": "home", "mountPath": "/home/jovyan"}]
"""


@pytest.fixture
def shell(plane, tmp_path):
    """Runs an admin's commands as if at the top of a checkout."""
    (tmp_path / "helm-values").symlink_to(HELM_VALUES)
    env = {
        "PATH": f"{ensure_programs()}{os.pathsep}{os.environ['PATH']}",
        "KUBECONFIG": str(plane.kubeconfig),
        "HOME": str(tmp_path),
    }

    def shell(commands, namespace="default"):
        command = ["bash", "-eo", "pipefail", "-c", commands]
        own = env | {"NAMESPACE": namespace}
        done = subprocess.run(command, cwd=tmp_path, env=own, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return shell


def comes_to_hold(plane, namespace, rights):
    def allowed(use):
        account = f"system:serviceaccount:{namespace}:hub"
        spec = {"user": account, "resourceAttributes": {"namespace": namespace} | use}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return plane.api.post(path, {"spec": spec})["status"]["allowed"]

    return eventually(
        lambda: {right for right, use in ONE_USE_OF.items() if allowed(use)} == rights
    )


def test_the_manifests_pass_strict_validation(shell):
    paths = ["rbac", "overlays/own-volume/claim.yaml", "overlays/eks/storage-class.yaml"]
    files = " ".join(f"-f helm-values/{path}" for path in paths)
    strictly = "kubectl apply --validate=strict --dry-run=server -o name"
    assert len(shell(f"{strictly} {files}").split()) == 2 * len(ONE_USE_OF) + 2
    single = "sed s/jupyterhub/default/ helm-values/rbac.yaml"
    assert len(shell(f"{single} | {strictly} -f -").split()) == 4


def test_the_guide_grants_and_removes_the_rights_of_one_hub_among_two(plane, shell):
    for namespace in ("north", "south"):
        plane.create_namespace(namespace)
        shell(guide_commands("for right in"), namespace)
    assert comes_to_hold(plane, "south", USUAL_RIGHTS)
    assert comes_to_hold(plane, "north", USUAL_RIGHTS)

    shell("sed s/jupyterhub/north/ helm-values/rbac/handover.yaml | kubectl apply -f -")
    assert comes_to_hold(plane, "north", set(ONE_USE_OF))
    assert comes_to_hold(plane, "south", USUAL_RIGHTS)

    shell("kubectl create -n north configmap hubslice")
    shell(guide_commands("kubectl delete -n"), "north")
    assert comes_to_hold(plane, "north", set())
    assert comes_to_hold(plane, "south", USUAL_RIGHTS)


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    """The mainstream preset on Tanzu, in a namespace whose quota has room for one GPU."""
    for pool in PRESETS["mainstream"].node_pools:
        gpu = {"resources": {GPU: 1}, "taints": [{"key": GPU, "effect": "NoSchedule"}]}
        shape = {"cpu": pool.cores, "memory": f"{pool.memory_gib}Gi"} | (gpu if pool.vgpu else {})
        labels = pool.labels | {"zone": "here"}
        add_nodes(*(node(f"{pool.name}-{n}", labels=labels, **shape) for n in range(pool.nodes)))
    root = tmp_path_factory.mktemp("hub")
    mount_catalog(root, CATALOG)
    with running_hub(plane, root, HOME + hub_config(root, overlay("tanzu"))) as hub:
        restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
        plane.api.patch(f"/api/v1/namespaces/{hub.namespace}", restricted)
        quota = {"metadata": {"name": "gpus"}, "spec": {"hard": {f"requests.{GPU}": "1"}}}
        plane.api.post(hub.in_namespace("resourcequotas"), quota)
        hub.add_volume("here")
        yield hub


@pytest.fixture
def hub_without(plane, shared_hub):
    def hub_without(*rights):
        give_rights(plane, shared_hub.namespace, USUAL_RIGHTS - set(rights))
        comes_to_hold(plane, shared_hub.namespace, USUAL_RIGHTS - set(rights))
        return shared_hub

    yield hub_without
    shared_hub.stop_all()


def restarted(hub):
    """An open watch outlives the right to it."""
    hub.local.stop()
    hub.local.start()
    return hub


def comes_to_offer(hub, user, template, state, free):
    def offer():
        found = hub.templates(user)[template]
        return found["state"], found["free"]

    return eventually(lambda: offer() == (state, free), 30)


def progress(hub, user, number, state):
    def message():
        found = hub.request(user, number)["progress"]
        return found and found["state"] == state and found["message"]

    return eventually(message, 30)


def test_a_gpu_notebook_starts_under_the_restricted_standard(hub_without):
    hub = hub_without()
    user = hub.user()
    assert comes_to_offer(hub, user, "gpu-infer-small", "available", 1)
    spec = hub.run(user, "gpu-infer-small")["spec"]
    assert spec["nodeName"].startswith("gpu-infer-small")
    assert spec["containers"][0]["resources"]["limits"][GPU] == "1"


def test_without_resize_a_restart_is_offered_and_counts_stay(hub_without):
    hub = hub_without("resize")
    user = hub.user()
    hub.run(user, "default")
    assert "no right to resize" in progress(hub, user, hub.grant(user, cpu=2), "needs_restart")
    assert comes_to_offer(hub, user, "gpu-infer-small", "available", 1)


@pytest.mark.parametrize("missing", [(), ("volumes",)])
def test_only_without_volumes_a_restart_warns_that_storage_is_unchecked(hub_without, missing):
    hub = hub_without(*missing)
    user = hub.user()
    hub.run(user, "default")
    number = hub.ask(user, "gpu-infer-small").json()["id"]  # open to all, so approved at once
    with hub.logged_in(user) as browser:
        page = browser.get(f"/hubslice/requests/{number}/restart").text
    assert "A place is free" in page
    assert ("cannot tell whether the new node will reach" in page) == bool(missing)


def test_without_handover_an_edit_still_closes_a_pool_and_no_node_is_touched(hub_without):
    hub = hub_without("handover")
    user, root, pool = hub.user(), hub.local.directory.parent, "labels: {pool: gpu-infer-medium}"
    hours = "hours: {holidays: [01-01..12-31], batch: {namespaces: [batch]}}"
    mount_catalog(root, CATALOG.replace(pool, f"{pool}\n    {hours}"))
    assert eventually(lambda: hub.templates(user)["gpu-infer-medium"]["state"] == "closed", 30)
    with hub.logged_in("admin") as browser:
        assert eventually(lambda: "pods/eviction" in browser.get("/home").text, 30)
    assert hub.kube.get("/api/v1/nodes", labelSelector="hubslice/hub")["items"] == []

    mount_catalog(root, CATALOG)
    assert comes_to_offer(hub, user, "gpu-infer-medium", "available", 1)


def test_without_namespace_limits_counts_ignore_the_quota_whose_refusal_is_explained(hub_without):
    hub = restarted(hub_without("namespace-limits"))
    first, second = hub.user(), hub.user()
    assert comes_to_offer(hub, first, "gpu-infer-small", "available", 2)
    assert eventually(lambda: "resources: [resourcequotas], verbs: [list, watch]" in hub.log)

    hub.run(first, "gpu-infer-small")
    assert "share of the cluster" in hub.start(second, "gpu-infer-small").json()["message"]


def test_without_cluster_view_there_are_no_counts_but_starts_and_quotas_hold(hub_without):
    hub = restarted(hub_without("cluster-view"))
    user = hub.user()
    assert comes_to_offer(hub, user, "gpu-train-large", "unknown", None)
    hub.run(user, "gpu-train-large")
    assert hub.quota(user)["gpus"] == (1, 1)
    assert hub.start(user, "default", "second").status_code == 403
