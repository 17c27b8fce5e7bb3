import re
import tomllib
from itertools import combinations, product

import pytest
from jsonschema import Draft7Validator

from hubslice_cli.local.rbac import CLUSTER_RIGHTS, NAMESPACE_RIGHTS
from hubslice_cli.planning.presets import PRESETS
from hubslice_config import load_catalog
from tests.support.chart import BASE, GUIDE, guide_commands, merged, objects_in, overlay, read
from tests.support.chart_schema import chart_schemas
from tests.support.hubs import HELM_VALUES, USUAL_RIGHTS, rules_in
from tests.support.paths import ROOT

REFERENCE = ROOT / "docs/helm-values.md"
VALUES = [BASE, *sorted(HELM_VALUES.glob("*/*/values.yaml"))]
CATALOGS = sorted(HELM_VALUES.glob("*/*/hubslice.yaml"))
PLATFORMS = ["gke", "eks", "aks", "tanzu"]
OTHERS = ["postgresql", "own-volume", "day-and-night"]


def short(path):
    return str(path.relative_to(HELM_VALUES))


@pytest.fixture(scope="module", params=chart_schemas())
def faults(request):
    validator = Draft7Validator(request.param)
    return lambda values: [error.message for error in validator.iter_errors(values)]


@pytest.fixture(scope="module")
def stacks():
    """Every combination that the manual allows, as its layers."""
    presets = [{}] + [read(HELM_VALUES / f"presets/{name}/values.yaml") for name in PRESETS]
    others = [*map(overlay, OTHERS)]
    subsets = [some for count in range(len(others) + 1) for some in combinations(others, count)]
    base, own = read(BASE), read(re.search(r"<<END\n(.*)END", guide_commands("<<END"), re.S)[1])
    return [
        [base, preset, platform, *some, own]
        for preset, platform, some in product(presets, [{}, *map(overlay, PLATFORMS)], subsets)
    ]


def leaves(values, path=()):
    for key, value in values.items():
        yield from (
            leaves(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]
        )


@pytest.mark.parametrize("path", VALUES, ids=short)
def test_each_file_meets_the_charts_schema(faults, path):
    assert faults(read(path)) == []


def test_each_combination_meets_the_charts_schema(faults, stacks):
    assert [fault for layers in stacks for fault in faults(merged(*layers))] == []


@pytest.mark.parametrize("slip", [{"hub": {"extraVolume": []}}, {"cull": {"timeout": "soon"}}])
def test_the_schema_would_catch_a_slip(faults, slip):
    assert len(faults(merged(read(BASE), slip))) == 1


def test_no_layer_undoes_another(stacks):
    for layers in stacks:
        final = dict(leaves(merged(*layers)))
        for path, value in (leaf for layer in layers for leaf in leaves(layer)):
            if isinstance(value, list):
                assert all(item in final[path] for item in value), path
            else:
                assert final[path] == value, path


def test_the_charts_other_parts_are_left_on(stacks):
    for layers in stacks:
        for path, _ in leaves(merged(*layers)):
            assert not {"cull", "networkPolicy", "scheduling", "extraLabels"} & set(path)


def test_the_catalog_is_mounted_as_a_folder_from_the_guides_config_map():
    hub = read(BASE)["hub"]
    (volume,), (mount,) = hub["extraVolumes"], hub["extraVolumeMounts"]
    assert mount["name"] == volume["name"]
    assert "subPath" not in mount
    assert guide_commands(f"configmap {volume['configMap']['name']} --from-file=hubslice.yaml")


def test_the_own_volume_holds_the_database():
    hub = overlay("own-volume")["hub"]
    (claim,) = objects_in(HELM_VALUES / "overlays/own-volume/claim.yaml")
    volume, mount = hub["extraVolumes"][-1], hub["extraVolumeMounts"][-1]
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert mount["name"] == volume["name"]
    assert hub["config"]["HubSlice"]["db_url"].startswith(f"sqlite:///{mount['mountPath']}/")


@pytest.mark.parametrize("path", CATALOGS, ids=short)
def test_each_catalog_loads_and_the_image_pullers_reach_its_pools(path):
    catalog = load_catalog(path)
    assert any(template.default for template in catalog.templates.values())
    pulled = {each["key"] for each in read(BASE)["prePuller"]["extraTolerations"]}
    assert {each.key for pool in catalog.pools.values() for each in pool.tolerations} <= pulled


@pytest.mark.parametrize("name", PRESETS)
def test_a_presets_catalog_is_what_init_writes(name):
    path = HELM_VALUES / f"presets/{name}/hubslice.yaml"
    assert path.read_text() == PRESETS[name].draft().text(), (
        f"hubslice init --preset {name} -o {path} --force"
    )


@pytest.mark.parametrize("name", PRESETS)
def test_tanzus_vm_classes_and_labels_are_the_presets_nodes(name):
    tanzu = HELM_VALUES / "overlays/tanzu"
    classes = {c["metadata"]["name"]: c["spec"] for c in objects_in(tanzu / "vm-classes.yaml")}
    workers = read(tanzu / "cluster.yaml")["spec"]["topology"]["workers"]["machineDeployments"]
    for pool in PRESETS[name].node_pools:
        (worker,) = [each for each in workers if each["name"] == pool.name]
        overrides = {each["name"]: each["value"] for each in worker["variables"]["overrides"]}
        vm_class, memory = classes[overrides["vmClass"]], f"{pool.memory_gib}Gi"
        devices = {"devices": {"vgpuDevices": [{"profileName": pool.vgpu}]}} if pool.vgpu else {}

        assert vm_class["hardware"] == {"cpus": pool.cores, "memory": memory} | devices
        assert vm_class["policies"]["resources"]["requests"]["memory"] == memory
        assert overrides["node"]["labels"] == pool.labels
        assert ("taints" in overrides["node"]) == bool(pool.vgpu)
        assert name != "mainstream" or worker["replicas"] == pool.nodes


def test_the_demo_and_the_checker_know_the_rights_as_they_are_shipped():
    for kind, known in {"Role": NAMESPACE_RIGHTS, "ClusterRole": CLUSTER_RIGHTS}.items():
        shipped = {path.stem: rules_in([path], kind) for path in HELM_VALUES.glob("rbac/*")}
        assert {right: rules for right, rules in shipped.items() if rules} == known


@pytest.mark.parametrize("kind", ["Role", "ClusterRole"])
def test_the_single_file_holds_the_usual_rights(kind):
    apart = [HELM_VALUES / f"rbac/{right}.yaml" for right in sorted(USUAL_RIGHTS)]
    assert rules_in([HELM_VALUES / "rbac.yaml"], kind) == rules_in(apart, kind)


@pytest.mark.parametrize("image", ["hub", "notebook"])
def test_a_recipe_installs_an_extra_that_the_wheel_has(image):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    recipe = (HELM_VALUES / f"images/{image}.Dockerfile").read_text()
    assert f"COPY {project['name']}-*.whl" in recipe
    assert re.findall(r'\)\[(\w+)\]"', recipe) == [image]
    assert image in project["optional-dependencies"]


def test_the_manual_names_every_folder_and_right_and_no_file_that_is_missing():
    manual = GUIDE.read_text() + REFERENCE.read_text()
    names = [path.parent.name for path in VALUES[1:]]
    assert sorted(names) == sorted([*PRESETS, *PLATFORMS, *OTHERS])
    for name in [*names, *NAMESPACE_RIGHTS, *CLUSTER_RIGHTS]:
        assert f"| `{name}` |" in manual
    for path in re.findall(r"helm-values/[\w/.-]*\w", manual):
        assert (ROOT / path).exists()
