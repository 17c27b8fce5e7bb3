import json
from fractions import Fraction

import pytest
import yaml

from hubslice_cli.commands.initializing import PresetName
from hubslice_cli.demo.pools import fixed_nodes
from hubslice_cli.local.nodes import node
from hubslice_cli.planning.presets import PRESETS
from hubslice_config.gpu_requests import gpu_request
from hubslice_config.loading import check_file
from hubslice_config.quantities import GIB
from tests.support.planning import GPU, daemon_pod, gpu_node, hubslice, reported_nodes, sound

DELL = {
    "default": (1, 1, 0),
    "cpu-small": (4, 8, 0),
    "cpu-medium": (8, 16, 0),
    "cpu-large": (16, 32, 0),
    "gpu-train-medium": (16, 64, 3),
    "gpu-train-large": (32, 64, 7),
    "gpu-infer-small": (8, 16, 1),
    "gpu-infer-medium": (8, 16, 2),
}
GKE = "cloud.google.com/gke-"
KARPENTER = "karpenter.k8s.aws/instance-gpu-"


@pytest.mark.parametrize(
    ("preset", "load"),
    [("minimum", [10, 0, 0]), ("mainstream", [4, 4, 4]), ("high-performance", [20, 20, 20])],
)
def test_a_preset_has_dells_templates_and_the_stated_load(preset, load):
    text = hubslice("init", "--preset", preset).stdout
    checked, planned = check_file(text.encode()), PRESETS[preset].load
    catalog, tight = checked.catalog, ["gpu-train-large", "gpu-infer-medium"] if load[1] else []
    assert [each.path for each in checked.warnings] == [f"templates.{n}.memory" for n in tight]

    sizes = {}
    for name, template in catalog.templates.items():
        gpu = gpu_request(template, catalog.pool_of(template))
        sizes[name] = (template.cpu.limit, template.memory.limit / GIB, gpu.cards * 7 if gpu else 0)
    assert sizes == {name: size for name, size in DELL.items() if load[1] or not size[2]}
    assert catalog.templates["default"].default
    kinds = ("cpu", "train", "infer")
    assert [sum(n for name, n in planned.items() if kind in name) for kind in kinds] == load
    assert "HubSlice derives them" in text
    for pool in PRESETS[preset].node_pools[1:]:
        assert pool.nodes == planned[pool.name]
        assert pool.cores > DELL[pool.name][0]
        assert pool.memory_gib > DELL[pool.name][1]


def test_the_command_offers_every_preset():
    assert set(PresetName) == set(PRESETS)


def test_no_file_is_replaced_unasked(tmp_path):
    path = tmp_path / "hubslice.yaml"
    assert hubslice("init", "--preset", "minimum", "-o", path).exit_code == 0
    assert hubslice("init", "--preset", "mainstream", "-o", path).exit_code == 1
    assert "minimum" in path.read_text()
    assert hubslice("init", "--preset", "mainstream", "-o", path, "--force").exit_code == 0
    assert "mainstream" in path.read_text()


@pytest.mark.parametrize(
    "arguments", ["", "--preset minimum --from-cluster", "--preset minimum --nodes n.json"]
)
def test_it_takes_exactly_one_source(arguments):
    assert hubslice("init", *arguments.split()).exit_code == 2


def from_dump(dump):
    return hubslice("init", "--from-cluster", "--nodes", "-", input=dump)


def drafted(*objects):
    result = from_dump(json.dumps({"kind": "List", "items": objects}))
    assert result.exit_code == 0, result.stderr
    return sound(result.stdout), " ".join(result.stdout.replace("#", "").split())


def gpus_of(catalog):
    requests = (gpu_request(t, catalog.pool_of(t)) for t in catalog.templates.values())
    return [(r.resource.removeprefix("nvidia.com/"), r.label, str(r.cards)) for r in requests if r]


def slices(model, *sizes):
    return [(f"mig-{size}", f"{model} {size}", f"{size[0]}/7") for size in sizes]


REPORTED = {
    "rke2-mixed": [*slices("A100-80GB", "1g.10gb", "2g.20gb"), ("gpu", "A100-80GB", "1")],
    "h100-balanced": slices("H100-94GB", "1g.12gb", "2g.24gb", "3g.47gb"),
    "bottlerocket": [("gpu.shared", "GPU", "1")],
    "time-sliced": [("gpu", "GPU", "1")],
    "nvl-single": [("gpu", "H100-94GB 1g.12gb", "1/7")],
    "xe9680": [
        ("gpu", "H100-80GB", "1"),
        *(("gpu", f"{n} \u00d7 H100-80GB", str(n)) for n in (2, 4, 8)),
    ],
    "a100-pcie": slices("A100-40GB", "1g.5gb", "2g.10gb"),
    "r7525": [("gpu", "A100-40GB 1g.5gb", "1/7")],
    "a30": [("gpu", "A30", "1")],
    "h100-documented": slices("H100-80GB", "1g.10gb", "2g.20gb", "3g.40gb"),
}


@pytest.mark.parametrize("reported", reported_nodes(), ids=lambda each: each["metadata"]["name"])
def test_real_nodes_get_a_template_for_each_gpu_that_they_offer(reported):
    catalog, _ = drafted(reported)
    assert gpus_of(catalog) == REPORTED[reported["metadata"]["name"]]
    assert [t.gpu for t in catalog.templates.values() if t.default] == [None]


@pytest.mark.parametrize(
    ("labels", "offered", "expected"),
    [
        ({f"{GKE}accelerator": "nvidia-tesla-t4"}, GPU, ("gpu", "T4", "1")),
        (
            {f"{GKE}accelerator": "nvidia-tesla-a100", f"{GKE}gpu-partition-size": "1g.10gb"},
            GPU,
            ("gpu", "A100-40GB 1g.10gb", "1/7"),
        ),
        (
            {f"{GKE}accelerator": "nvidia-l4", f"{GKE}max-shared-clients-per-gpu": "3"},
            GPU,
            ("gpu", "L4, shared by up to 3", "1/3"),
        ),
        ({"k8s.amazonaws.com/accelerator": "nvidia-a10g"}, GPU, ("gpu", "A10G", "1")),
        (
            {f"{KARPENTER}name": "a100", f"{KARPENTER}memory": "81920"},
            GPU,
            ("gpu", "A100-80GB", "1"),
        ),
        ({"accelerator": "nvidia"}, GPU, ("gpu", "GPU", "1")),
        ({f"{GPU}.product": "NVIDIA-A10-12Q"}, GPU, ("gpu", "vGPU A10-12Q", "1/2")),
        (
            {f"{GPU}.product": "GRID-A100D-3-40C-MIG-3g.40gb"},
            GPU,
            ("gpu", "vGPU A100D-3-40C", "3/7"),
        ),
        (
            {f"{GPU}.product": "Tesla-T4", f"{GPU}.replicas": "4"},
            f"{GPU}.shared",
            ("gpu.shared", "T4, shared by up to 4", "1/4"),
        ),
        (
            {f"{GPU}.product": "A100-SXM4-40GB-MIG-1g.5gb-SHARED", f"{GPU}.replicas": "2"},
            GPU,
            ("gpu", "A100-40GB 1g.5gb, shared by up to 2", "1/14"),
        ),
        (
            {"nvidia.com/mig.config": "all-1g.5gb", "nvidia.com/mig.config.state": "failed"},
            GPU,
            ("gpu", "GPU", "1"),
        ),
        ({}, "nvidia.com/mig-1g.6gb.me", ("mig-1g.6gb.me", "A30 1g.6gb.me", "1/4")),
        ({}, "amd.com/gpu", ("amd.com/gpu", "GPU", "1")),
    ],
)
def test_the_labels_of_nvidia_and_the_clouds_say_what_a_gpu_is(labels, offered, expected):
    catalog, _ = drafted(gpu_node("n", other_labels=labels, resources={offered: 1}))
    assert gpus_of(catalog) == [expected]


def test_slices_of_an_unknown_card_are_asked_for_by_name():
    catalog, _ = drafted(gpu_node("n", "gpu.product=GH200-480GB", "mig-3g.48gb=2"))
    assert catalog.templates["gpu-3g.48gb"].resources == {"nvidia.com/mig-3g.48gb": 1}


def test_a_node_that_is_small_for_its_vgpu_is_remarked_on_and_charged_its_share():
    dump = json.dumps(gpu_node("n", "gpu.product=GRID-A100D-3-40C", "gpu=1", memory="32Gi"))
    text = hubslice("init", "--from-cluster", "--nodes", "-", input=dump).stdout
    assert "Its nodes are small for their vGPU" in text
    (pool,) = check_file(text.encode()).catalog.pools.values()
    assert pool.gpu.share * 7 == 3


def test_the_file_that_is_read_is_never_replaced(tmp_path):
    values, text = tmp_path / "values.yaml", "singleuser: {profileList: [{display_name: A}]}"
    values.write_text(text)
    (tmp_path / "link.yaml").symlink_to(values)
    result = hubslice("init", "--from-values", values, "-o", tmp_path / "link.yaml", "--force")
    assert (result.exit_code, values.read_text()) == (1, text)
    assert "is what the command reads" in result.stderr


def test_a_size_that_is_no_number_stays_as_it_was():
    values = "singleuser: {profileList: [{slug: a, kubespawner_override: {mem_guarantee: infG}}]}"
    assert "not 'infG'" in hubslice("init", "--from-values", "-", input=values).stderr


@pytest.mark.parametrize(
    "label",
    [
        f"{GKE}nodepool",
        "eks.amazonaws.com/nodegroup",
        "kubernetes.azure.com/agentpool",
        "agentpool",
        "karpenter.sh/nodepool",
    ],
)
def test_the_clouds_pools_are_known_by_their_labels(label):
    names = {"a": "Users", "b": "Users", "c": "1.10"}
    catalog, text = drafted(*(node(name, labels={label: pool}) for name, pool in names.items()))

    assert {name: pool.labels for name, pool in catalog.pools.items()} == {
        "users": {label: "Users"},
        "1.10": {label: "1.10"},
    }
    assert bool(catalog.pools["users"].autoscale) == label.startswith("karpenter")
    assert "2 nodes (a, b)" in text


def test_one_karpenter_pool_with_two_kinds_of_gpu_becomes_two():
    labels = [{"karpenter.sh/nodepool": "gpu", f"{KARPENTER}name": card} for card in ("t4", "l4")]
    catalog, _ = drafted(*(gpu_node(f"n{i}", "", "gpu=1", each) for i, each in enumerate(labels)))
    assert [(p.gpu.model, p.labels) for p in catalog.pools.values()] == [
        ("T4", labels[0]),
        ("L4", labels[1]),
    ]


def test_nodes_that_are_not_for_notebooks_are_left_out_and_named():
    def taint(key, value=None):
        return [{"key": key, "value": value, "effect": "NoSchedule"}]

    cordoned = node("cordoned")
    cordoned["spec"]["unschedulable"] = True
    catalog, text = drafted(
        node("users", taints=taint("hub.jupyter.org_dedicated", "user")),
        gpu_node("aks", "", "gpu=1", taints=taint("sku", "gpu") + taint("karpenter.sh/disrupted")),
        gpu_node("master", "", "gpu=1", taints=taint("node-role.kubernetes.io/control-plane")),
        node("database", taints=taint("dedicated", "db")),
        node("windows", labels={"kubernetes.io/os": "windows"}),
        gpu_node("invalid", "gpu.product=A100-SXM4-40GB-MIG-INVALID gpu.count=0", "gpu=0"),
        cordoned,
    )
    tolerated = [[(t.key, t.value) for t in pool.tolerations] for pool in catalog.pools.values()]
    assert tolerated == [[("hub.jupyter.org_dedicated", "user")], [("sku", "gpu")]]
    for name in ("master", "database", "windows", "invalid", "cordoned"):
        assert f"Left out: {name} (" in text


def test_templates_leave_room_for_daemonsets_seen_or_not():
    eight_cores = node("n", cpu="7910m", memory="31696348Ki")
    unseen = drafted(eight_cores)[0].templates["large"]
    seen = drafted(eight_cores, daemon_pod("n", "2500m", "6Gi"))[0].templates["large"]

    assert (unseen.cpu.limit, unseen.memory.limit / GIB) == (7, 28)
    assert (seen.cpu.limit, seen.memory.limit / GIB) == (5, 24)


def test_time_shares_divide_their_node():
    (template,) = [t for t in drafted(reported_nodes()[3])[0].templates.values() if t.gpu]
    assert (template.cpu.limit, template.memory.limit) == (Fraction(1, 2), 2 * GIB)


def test_every_form_of_a_dump_gives_the_same_catalog():
    nodes = fixed_nodes()
    as_kubectl = {"apiVersion": "v1", "kind": "List", "items": nodes}
    bare = [{key: value for key, value in each.items() if key != "kind"} for each in nodes]
    forms = [
        json.dumps(as_kubectl).encode("utf-16"),  # as PowerShell redirects it
        json.dumps({"kind": "NodeList", "items": bare}),
        yaml.safe_dump(as_kubectl).replace("\n", "\r\n").encode("utf-8-sig"),
        yaml.safe_dump_all(reversed(nodes)),
    ]
    expected = from_dump(json.dumps(as_kubectl)).stdout
    assert len(sound(expected).pools) == 4
    assert [from_dump(form).stdout for form in forms] == [expected] * len(forms)


def test_a_name_cannot_break_out_of_its_comment():
    catalog, _ = drafted(node("a\nmode: observe\u2028mode: observe"))
    assert catalog.mode == "enforce"


@pytest.mark.parametrize(
    ("dump", "message"),
    [
        ("", "there are no nodes in it"),
        ("NAME STATUS\nnode-1 Ready\n", "expected the output of `kubectl get nodes -o json`"),
        ('{"items": [', "line 2: "),
        ('{"items": [{"metadata": {}}]}', "metadata.name: Field required"),
        ("[" * 100_000, "expected the output of"),
        ("- " * 100, "nested more than 64 deep"),
        ('{"items": [{"kind": "Service", "metadata": {}}]}', "it holds a 'Service'"),
        ("a: &a [1]\nb: *a", "it has an alias"),
        (json.dumps(node("n", cpu="lots")), "'lots' is not a Kubernetes quantity"),
        (json.dumps(node("n", cpu="100m")), "No node can host a notebook"),
        (json.dumps(node("n", labels={"pool": "a b"})), "'a b' is not a Kubernetes label value"),
    ],
    ids=range(11),
)
def test_a_faulty_dump_is_refused_with_its_cause(dump, message):
    result = from_dump(dump)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
