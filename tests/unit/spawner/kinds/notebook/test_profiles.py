"""From a choice to a manifest, and beside stock KubeSpawner on whole profile lists."""

import copy
import itertools
from types import SimpleNamespace

import pytest
from kubespawner import KubeSpawner
from ruamel.yaml import YAML
from traitlets.config import Config

from hubslice_spawner import HubSliceSpawner, configure
from hubslice_spawner.kinds.notebook.manifest import final_spec
from hubslice_spawner.kinds.notebook.offers import offers_for
from hubslice_spawner.kinds.notebook.refusals import StartError
from tests.support.profiles import PROFILE_LISTS, every_choice, find, hub_settings, manifest

CATALOG = {
    "pools": {
        "h100": {
            "labels": {"pool": "h100"},
            "tolerations": [{"key": "gpu", "operator": "Exists"}],
            "gpu": {"model": "H100-80GB", "mig": "single"},
        }
    },
    "templates": {
        "gpu": {
            "pool": "h100",
            "cpu": {"guarantee": 1, "limit": 4},
            "gpu": {"mig": "1g.10gb"},
            "shm": "2Gi",
            "environment": {"ONLY": "gpu"},
            "images": {"torch": "torch:1", "jax": {"image": "jax:1", "default": True}},
            "kubespawner_override": {"node_selector": {"disk": "ssd"}, "made_up": 1},
        },
        "plain": {},
    },
}
ZONE = {"key": "zone", "operator": "In", "values": ["a"]}
HUB_SETTINGS = {
    "node_selector": {"hub": "yes"},
    "environment": {"HUB": "yes"},
    "tolerations": {"users": {"key": "users", "operator": "Exists"}},
    "node_affinity_required": [{"matchExpressions": [ZONE]}],
}
GUARDED = [
    {"display_name": "Staff only", "allowed_groups": ["Staff"]},
    {
        "display_name": "Open to all",
        "profile_options": {
            "image": {
                "choices": {
                    "secret": {"allowed_groups": ["staff"], "kubespawner_override": {"image": "s"}},
                    "public": {"kubespawner_override": {"image": "p"}},
                },
                "unlisted_choice": {
                    "enabled": True,
                    "validation_regex": "^ours/",
                    "kubespawner_override": {"image": "{value}"},
                },
            }
        },
    },
]


async def image(spawner, **options):
    return (await manifest(spawner, **options))["spec"]["containers"][0]["image"]


async def test_a_template_adds_to_the_hubs_settings(make_spawner):
    spec = (await manifest(make_spawner(CATALOG, **HUB_SETTINGS), profile="gpu"))["spec"]

    assert spec["nodeSelector"] == {"hub": "yes", "pool": "h100", "disk": "ssd"}
    assert [toleration["key"] for toleration in spec["tolerations"]] == ["users", "gpu"]
    assert spec["containers"][0]["resources"] == {
        "requests": {"cpu": 1, "nvidia.com/gpu": "1"},
        "limits": {"cpu": 4, "nvidia.com/gpu": "1"},
    }
    required = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert [term["matchExpressions"][0] for term in required["nodeSelectorTerms"]] == [ZONE] * 3


async def test_a_choice_of_images(make_spawner):
    assert await image(make_spawner(CATALOG), profile="gpu") == "jax:1"
    assert await image(make_spawner(CATALOG), profile="gpu", image="torch") == "torch:1"


@pytest.mark.parametrize("stopped_between", [True, False])
async def test_nothing_of_one_start_lingers_into_the_next(make_spawner, stopped_between):
    reused = make_spawner(CATALOG, **HUB_SETTINGS)
    await manifest(reused, profile="gpu")
    if stopped_between:
        reused.clear_state()

    fresh = make_spawner(CATALOG, **HUB_SETTINGS)
    assert await manifest(reused, profile="plain") == await manifest(fresh, profile="plain")
    assert not hasattr(reused, "made_up")


async def test_a_hook_that_loads_the_options_itself_keeps_its_changes(make_spawner):
    spawner = make_spawner(CATALOG, **HUB_SETTINGS)
    once = await manifest(spawner, profile="gpu")
    assert await manifest(spawner, profile="gpu") == once

    spawner.node_selector["hook"] = "yes"
    assert (await manifest(spawner, profile="gpu"))["spec"]["nodeSelector"]["hook"] == "yes"


async def test_sizing_the_menu_changes_nothing(make_spawner):
    shown = make_spawner(CATALOG, **HUB_SETTINGS)
    assert len(await offers_for(shown, {"gpu": {"image": "torch"}})) == 2

    fresh = make_spawner(CATALOG, **HUB_SETTINGS)
    assert await manifest(shown, profile="plain") == await manifest(fresh, profile="plain")


async def test_allowed_groups_hold_on_profiles_and_choices(make_spawner):
    staff, other = (make_spawner(groups=g, profile_list=GUARDED) for g in (["STAFF"], ["x"]))

    assert await image(staff, profile="open-to-all") == "s"
    assert await image(staff, profile="staff-only") == staff.image
    assert await image(other) == "p"
    with pytest.raises(StartError, match=r"no template 'staff-only' for you. Choose from: op"):
        await manifest(other, profile="staff-only")
    for named in ({"profile": "open-to-all"}, {}):
        with pytest.raises(StartError, match="no image 'secret' for you"):
            await manifest(other, image="secret", **named)
        with pytest.raises(StartError, match="failed validation"):
            await manifest(other, **{"image--unlisted-choice": "theirs/x"}, **named)


async def test_a_menu_filtered_down_to_nothing_refuses(make_spawner):
    with pytest.raises(StartError, match="No template is open to you"):
        await manifest(make_spawner(profile_list=GUARDED[:1]))


async def test_the_hubs_first_profile_stays_the_default_beside_a_catalog(make_spawner):
    assert await image(make_spawner(CATALOG, profile_list=GUARDED)) == "p"


async def test_a_hubs_own_form_is_kept_and_lists_the_templates(make_spawner):
    form = "{{ profile_list | tojson }}"
    spawner = make_spawner(CATALOG, profile_list=GUARDED, profile_form_template=form)
    html = await spawner.get_options_form()

    assert '"slug": "gpu"' in html
    assert "secret" not in html


@pytest.mark.parametrize(
    ("listed", "typed", "saved"),
    [
        ("public", "", {"image": "public"}),
        ("public", "ours/old", {"image": "public"}),
        ("unlisted-choice", "ours/x", {"image--unlisted-choice": "ours/x"}),
    ],
)
async def test_a_form_without_javascript_saves_what_stock_saves(make_spawner, listed, typed, saved):
    field = "profile-option-open-to-all--image"
    form = {"profile": ["open-to-all"], field: [listed], f"{field}--unlisted-choice": [typed]}
    options = make_spawner(profile_list=GUARDED).run_options_from_form(form)
    assert options == {"profile": "open-to-all"} | saved


@pytest.mark.parametrize("as_callable", [False, True], ids=["list", "callable"])
@pytest.mark.parametrize("path", PROFILE_LISTS, ids=lambda path: path.stem)
async def test_profile_lists_give_the_same_pods_as_stock(make_spawner, path, as_callable):
    yaml = YAML(typ="safe")
    yaml.allow_duplicate_keys = True  # as Helm does
    singleuser = next(find(yaml.load(path), "singleuser"))
    profiles = singleuser["profileList"]
    settings = hub_settings(singleuser)
    settings["profile_list"] = (lambda _: copy.deepcopy(profiles)) if as_callable else profiles
    groups = list(itertools.chain(*find(profiles, "allowed_groups")))
    ours = make_spawner(groups=groups, **settings)
    listed = make_spawner(stock_class=KubeSpawner)._get_initialized_profile_list(profiles)
    assert [o.candidate.name for o in await offers_for(ours, {})] == [p["slug"] for p in listed]

    choices = [{"profile": p["slug"]} | choice for p in listed for choice in every_choice(p)]
    for options in [{}] if as_callable else [{}, *choices]:
        stock = make_spawner(stock_class=KubeSpawner, **settings)
        try:
            expected = await manifest(stock, **options)
        except AttributeError:  # one of the lists overrides a setting that does not exist
            with pytest.raises(AttributeError):
                await manifest(ours, **options)
            continue
        assert await manifest(ours, **options) == expected, options

        slug = ours.loaded_profile
        offer = next(o for o in await offers_for(ours, {slug: options}) if o.candidate.name == slug)
        real = final_spec(stock, await stock.get_pod_manifest())
        assert offer.candidate.spec.node_selector == real.node_selector
        assert offer.candidate.spec.containers == real.containers


async def test_a_hubs_own_class_is_kept_whether_or_not_it_extends_ours():
    for base in (KubeSpawner, HubSliceSpawner):
        own = type("Own", (base,), {})
        config = Config({"JupyterHub": {"spawner_class": own}})
        configure(config)
        order = config.JupyterHub.spawner_class.mro()
        assert order.index(own) < order.index(HubSliceSpawner) < order.index(KubeSpawner)


async def test_people_share_a_menu_unless_a_group_that_it_names_tells_them_apart(make_spawner):
    choices = {"a": {"display_name": "A"}, "b": {"display_name": "B", "allowed_groups": "Lab"}}
    own = [{"display_name": "Own", "profile_options": {"image": {"choices": choices}}}]
    spawner = make_spawner({"templates": {"big": {"groups": ["Staff"]}}}, profile_list=own)

    async def offers(*groups):
        spawner.user.groups = [SimpleNamespace(name=group) for group in groups]
        return await offers_for(spawner)

    assert await offers("staff", "choir") is await offers("staff", "chess")
    assert [offer.candidate.name for offer in await offers("staff")] == ["big", "own"]
    for group, seen in {"choir": ["a"], "lab": ["a", "b"]}.items():
        (offer,) = await offers(group)
        assert list(offer.profile["profile_options"]["image"]["choices"]) == seen
