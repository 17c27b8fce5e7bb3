"""`hubslice init --from-values`, held to the pods that stock KubeSpawner makes of the profiles."""

import copy

import pytest
import yaml
from kubespawner import KubeSpawner

from hubslice_config.quantities import GIB
from tests.support.planning import hubslice, sound
from tests.support.profiles import PROFILE_LISTS, every_choice, find, hub_settings, manifest

VALUES = """
jupyterhub:
  singleuser:
    cpu: {guarantee: 0.5, limit: 2}
    memory: {guarantee: 1G, limit: 4G}
    nodeSelector: {hub: "yes", zone: a}
    extraResource: {guarantees: {example.org/fpga: 1}}
    profileList:
      - display_name: "Ann's caf\u00e9\u00a0no\u20131: 1,000 ways"
        description: 'See <a href="https://example.org/x">the guide</a>.<br>R &amp; Python'
      - display_name: Sized
        kubespawner_override: &sized
          {cpu_guarantee: 2, cpu_limit: 2, mem_guarantee: 1.5G, mem_limit: 8589934592}
      - display_name: Limits alone
        kubespawner_override: {cpu_limit: 8, mem_limit: 16G}
      - display_name: Finer than Kubernetes
        kubespawner_override: {cpu_guarantee: 0.22815625, mem_guarantee: 2G, mem_limit: null}
      - display_name: GPU
        slug: Big_GPU
        allowed_groups: [staff]
        kubespawner_override:
          <<: *sized
          image: old
          image: "1.10"
          privileged: yes
          extra_labels: {since: 2024-01-01, size: "1e3"}
          environment: {A: "007", B: "two\\n\\n lines"}
          node_selector: {zone: null, pool: gpu}
          extra_resource_limits: {nvidia.com/gpu: 2, example.org/fpga: 2, ephemeral-storage: 1Gi}
          tolerations: [{key: gpu, operator: Exists}]
      - display_name: Images
        kubespawner_override: {image: base, environment: {WHO: "{username}"}}
        profile_options:
          image:
            choices:
              r: {display_name: R, kubespawner_override: {image: "r:1"}}
              jax: {default: true, kubespawner_override: {image: "jax:1"}}
      - display_name: Sizes
        profile_options:
          size: {choices: {big: {kubespawner_override: {cpu_limit: 4}}}}
      - display_name: Teams
        allowed_teams: [org]
      - display_name: Misspelt
        kubespawner_override: {imagePullPolicy: Always}
      - display_name: "\u0413\u043f\u0443"
      - {display_name: Twin, slug: twin}
      - {display_name: twin}
"""


class AsHelm(yaml.SafeLoader):
    pass


AsHelm.add_constructor("tag:yaml.org,2002:timestamp", AsHelm.construct_scalar)


def converted(text):
    return hubslice("init", "--from-values", "-", input=text)


async def pod(spawner, options):
    """With the API server's defaults: a limit is the request where none is given."""
    made = await manifest(spawner, **options)
    resources = made["spec"]["containers"][0]["resources"]
    limits = {name: str(amount) for name, amount in resources.get("limits", {}).items()}
    requests = {name: str(amount) for name, amount in resources.get("requests", {}).items()}
    resources.update(limits=limits, requests=limits | requests)
    return made


async def assert_same_pods(make_spawner, tmp_path, text):
    (tmp_path / "hubslice.yaml").write_text(drafted := converted(text).stdout)
    templates = sound(drafted).templates
    singleuser = next(find(yaml.load(text, AsHelm), "singleuser"))
    profiles, settings = singleuser["profileList"], hub_settings(singleuser)
    groups = [group for names in find(profiles, "allowed_groups") for group in names]
    listed = make_spawner(stock_class=KubeSpawner)._get_initialized_profile_list(profiles)
    assert templates.keys() <= {profile["slug"] for profile in listed}

    remaining = [
        p for p, full in zip(profiles, listed, strict=True) if full["slug"] not in templates
    ]
    starts = [
        {"profile": profile["slug"]} | choice
        for profile in listed
        if profile["slug"] in templates
        for choice in [{}, *filter(None, every_choice(profile))]
    ]
    for options in [{}, *starts] if templates else []:
        given = copy.deepcopy(settings | {"profile_list": profiles})
        stock = make_spawner(stock_class=KubeSpawner, **given)
        given = copy.deepcopy(settings | {"profile_list": remaining})
        ours = make_spawner(tmp_path / "hubslice.yaml", groups, **given)
        assert await pod(ours, options) == await pod(stock, options), options


async def test_templates_give_the_same_pods_as_the_profiles(make_spawner, tmp_path):
    await assert_same_pods(make_spawner, tmp_path, VALUES)


@pytest.mark.any_hub
@pytest.mark.parametrize("path", PROFILE_LISTS, ids=lambda path: path.stem)
async def test_whole_profile_lists_give_the_same_pods(make_spawner, tmp_path, path):
    await assert_same_pods(make_spawner, tmp_path, path.read_text())


def test_settings_become_typed_keys_and_the_rest_is_named():
    result = converted(VALUES)
    first, sized, limits, _, gpu, images = sound(result.stdout).templates.values()

    assert first.default
    assert first.description == "See the guide (https://example.org/x). R & Python"
    assert (sized.cpu.limit, sized.memory.guarantee) == (2, 1.5 * GIB)
    assert (sized.kubespawner_override, limits.cpu, limits.memory) == ({}, None, None)
    assert (gpu.resources, gpu.image, gpu.groups) == ({"nvidia.com/gpu": 2}, "1.10", ["staff"])
    assert list(images.images) == ["r", "jax"]
    assert "Left as it was, under kubespawner_override: cpu_limit, mem_limit." in result.stdout
    for name, why in {
        "Sizes": "it offers a choice of 'size'",
        "Teams": "the hub's own code may read its allowed_teams",
        "Misspelt": "KubeSpawner has no setting 'imagePullPolicy'",
        "\u0413\u043f\u0443": "it needs a slug",
        "twin": "another profile has the slug 'twin' too",
    }.items():
        assert f"Left as it was: '{name}' ({why}" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hub: {}", "expected one singleuser.profileList, and found none"),
        ("a: &hub {singleuser: {profileList: [{}]}}\nb: *hub", "found 2 of them"),
        ("singleuser: {profileList: [small]}", "must be a list of profiles"),
        ("singleuser:\n\tprofileList: []", "line 2: "),
    ],
)
def test_faulty_values_are_refused_with_their_cause(text, message):
    result = converted(text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
