"""Every error at once, none that only follows from another, and warnings apart."""

import copy
import json
import random
from pathlib import Path

import pytest
from kubespawner import KubeSpawner

from hubslice_config import check_catalog
from hubslice_config.loading import check_file
from hubslice_config.spawner_settings import FORMER_SETTINGS, SETTINGS
from hubslice_config.yaml_text import YamlText

EVERY_KEY = Path(__file__).with_name("every_key.yaml").read_bytes()
NAMED_BY_THE_ADMIN = {
    *("pools", "templates", "teams", "approvals", "groups", "users"),
    *("labels", "images", "environment", "resources", "slices", "gpus_by_pool"),
}


def paths_in(data, path=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield (*path, key)
            yield from paths_in(data[key], (*path, key))


def edits():
    """Each place of a sound catalog, with a copy of the catalog and of what holds that place."""
    sound = YamlText(EVERY_KEY).data
    for path in paths_in(sound):
        holder = data = copy.deepcopy(sound)
        for step in path[:-1]:
            holder = holder[step]
        yield path, data, holder


def paths_of_errors(data):
    return [error.path for error in check_catalog(json.dumps(data).encode()).errors]


def test_errors_of_every_kind_come_together_in_the_order_of_their_lines():
    checked = check_file(
        b"""\
pools:
  a100:
    gpu: {model: A100-80GB, mig: mixed, replicas: -1}
templates:
  one:
    pool: a10
    memory: 2
    cpu: 1
    cpu: 2
    default: true
    on_request: true
  two:
    pool: a100
    memroy: 8Gi
    gpu:
      mig: 1g.5gb
    kubespawner_override:
      mem_limt: 1G
    image: a
    image: b
pools:
  cpu: {lables: {}}
teams:
  vision: {gpus: -1, gpu_hours: 5, gpus_by_pool: {h100: 1}}
"""
    )
    assert checked.catalog is None
    assert [(error.line, error.path) for error in checked.errors] == [
        (3, "pools.a100.gpu.replicas"),
        (5, "templates.one"),
        (6, "templates.one.pool"),
        (7, "templates.one.memory"),
        (9, "templates.one.cpu"),
        (14, "templates.two.memroy"),
        (16, "templates.two.gpu.mig"),
        (18, "templates.two.kubespawner_override.mem_limt"),
        (20, "templates.two.image"),
        (21, "pools"),
        (22, "pools.cpu.lables"),
        (24, "teams.vision.gpus"),
        (24, "teams.vision"),
        (24, "teams.vision.gpus_by_pool.h100"),
    ]


def test_any_one_bad_value_is_one_error():
    assert check_catalog(EVERY_KEY).errors == []
    for path, data, holder in edits():
        holder[path[-1]] = [[{}]]
        errors = paths_of_errors(data)
        place = ".".join(map(str, path)).removesuffix(".0").removesuffix(".1")
        assert errors, path
        assert all(error.startswith(place) or place.startswith(error) for error in errors), path
        assert len(errors) == 1, path


def test_any_one_misspelt_key_is_one_error():
    for path, data, holder in edits():
        if isinstance(holder, dict) and not NAMED_BY_THE_ADMIN & {*path[-2:-1]}:
            slip = path[-1][0] + path[-1]
            holder[slip] = holder.pop(path[-1])
            assert paths_of_errors(data) == [".".join(map(str, (*path[:-1], slip)))]


def test_a_merged_value_has_the_line_that_it_is_typed_on():
    text = b"x-a: &a\n  cpu: -1\n  memory: 1Gi\ntemplates:\n  t:\n    <<: *a\n    memory: 2\n"
    errors = check_catalog(text).errors
    assert [(e.line, e.path) for e in errors] == [(2, "templates.t.cpu"), (7, "templates.t.memory")]


def test_damaged_text_gives_a_catalog_or_errors():
    chance = random.Random(1)
    pieces = [*(bytes([byte]) for byte in b"{}[]:,&*!|>'\"%?-#\n\t\0\xff"), b"<<: ", b"~", b""]
    for _ in range(200):
        text = bytearray(EVERY_KEY)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 6)] = chance.choice(pieces)
        checked = check_file(bytes(text))
        assert (checked.catalog is None) == bool(checked.errors), text


def overriding(key):
    return f"templates:\n  t:\n    kubespawner_override:\n      {key}: 1\n".encode()


def test_a_misspelt_override_fails_the_check_but_does_not_stop_a_hub():
    (error,) = check_file(overriding("nodeSelector")).errors
    for_the_hub = check_catalog(overriding("nodeSelector"))

    assert str(error) == (
        "line 4: templates.t.kubespawner_override.nodeSelector: "
        "KubeSpawner has no setting 'nodeSelector'; did you mean 'node_selector'?"
    )
    assert for_the_hub.catalog.templates["t"].kubespawner_override == {"nodeSelector": 1}
    assert (for_the_hub.errors, for_the_hub.warnings) == ([], [error])


def test_a_subclass_may_have_settings_of_its_own():
    unlike_any = check_file(overriding("billing_code"))
    declared = check_file(overriding("gpu_limit"), ["gpu_limit"])
    assert (unlike_any.errors, len(unlike_any.warnings)) == ([], 1)
    assert (declared.errors, declared.warnings) == ([], [])


def test_the_names_of_settings_are_kubespawners():
    real = set(KubeSpawner.class_trait_names(config=True))
    assert real <= SETTINGS
    assert all(name.startswith("slow_spawn_") for name in SETTINGS - real)  # not in every version
    assert all(isinstance(getattr(KubeSpawner, name), property) for name in FORMER_SETTINGS)


@pytest.mark.parametrize(
    ("gpu", "template", "expected"),
    [
        ("profile: A100D-4-40C", "gpu: 1, cpu: 4, memory: 41Gi", []),
        ("profile: A100D-4-40C", "gpu: 1, cpu: 4, memory: 40Gi", ["over 40Gi"]),
        ("profile: A100D-4-40C", "gpu: 1, cpu: 3.5, memory: 64Gi", ["at least 4"]),
        ("profile: A100D-4-40C", "gpu: 2, cpu: 4, memory: 64Gi", ["over 80Gi", "at least 8"]),
        ("profile: A100D-4-40C", "gpu: 1, memory: {min: 8Gi, max: 64Gi}", ["over 40Gi"]),
        ("profile: A100D-4-40C", "cpu: 1, memory: 1Gi", []),
        ("model: A100-80GB", "gpu: {mig: 3g.40gb}, cpu: 2", ["at least 3"]),
        ("profile: T4-8Q", "gpu: 1, cpu: 0.5, memory: 8Gi", ["over 8Gi"]),
    ],
)
def test_a_template_that_is_small_for_its_vgpu_is_warned_of(gpu, template, expected):
    text = f"pools: {{v: {{gpu: {{mig: vgpu, {gpu}}}}}}}\ntemplates: {{t: {{pool: v, {template}}}}}"
    checked = check_catalog(text.encode())
    assert checked.catalog
    assert [warning.message.partition("give it ")[2] for warning in checked.warnings] == expected


@pytest.mark.parametrize(
    ("pool", "gpu", "expected"),
    [
        ("{}", "1", []),
        ("{}", "-1", []),
        ("{}", "0", ["has no effect: this template has no gpu"]),
        ("{replicas: 4}", "1", ["has no effect on a time-shared card"]),
        ("{resource: amd.com/gpu}", "1", ["has no effect: only NVIDIA GPUs are measured"]),
    ],
)
def test_idle_reclaim_that_could_never_act_is_warned_of(pool, gpu, expected):
    text = f"pools: {{p: {{gpu: {pool}}}}}\ntemplates: {{t: {{pool: p, gpu: {gpu}, idle: 30}}}}"
    warnings = check_catalog(text.encode()).warnings
    assert [warning.message.partition(",")[0] for warning in warnings] == expected
