"""Profile lists in Helm values, and the pods that a spawner makes of them."""

import itertools
from pathlib import Path

from tests.support.public_data import REAL_PROFILE_LISTS

PROFILE_LISTS = [*sorted(Path(__file__).with_name("profile_lists").iterdir()), *REAL_PROFILE_LISTS]


async def manifest(spawner, **options):
    spawner.user_options = options
    await spawner.load_user_options()
    return spawner.api.api_client.sanitize_for_serialization(await spawner.get_pod_manifest())


def find(tree, key):
    if isinstance(tree, dict):
        yield from [tree[key]] if tree.get(key) else []
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from find(branch, key)


def every_choice(profile):
    alternatives = []
    for name, option in profile.get("profile_options", {}).items():
        listed = [{name: key} for key in option.get("choices", {})]
        if option["unlisted_choice"]["enabled"]:
            listed.append({f"{name}--unlisted-choice": "example/image:1"})
        alternatives.append(listed)
    for combination in itertools.product(*alternatives):
        yield {key: value for choice in combination for key, value in choice.items()}


def hub_settings(singleuser):
    """What the chart sets on KubeSpawner beside the profile list."""
    extra = singleuser.get("extraResource", {})
    return {
        "node_selector": singleuser.get("nodeSelector") or {},
        "extra_resource_limits": extra.get("limits") or {},
        "extra_resource_guarantees": extra.get("guarantees") or {},
        "volumes": singleuser.get("storage", {}).get("extraVolumes") or [],
        "volume_mounts": singleuser.get("storage", {}).get("extraVolumeMounts") or [],
        **{f"cpu_{kind}": amount for kind, amount in singleuser.get("cpu", {}).items()},
        **{f"mem_{kind}": amount for kind, amount in singleuser.get("memory", {}).items()},
    }
