import re

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from hubslice_cli.main import app

CATALOG = """\
currency: EUR
pools:
  a100:
    labels: {pool: a100}
    tolerations: [{key: sku, value: gpu}]
    gpu: {model: A100-80GB, mig: mixed}
    rates: {gpu: 7}
templates:
  small: {cpu: {min: 1, max: 4}, environment: {A: "{b}"}}
  train:
    pool: a100
    cpu: 16
    memory: 64Gi
    gpu: {mig: 3g.40gb}
    groups: [staff]
    max_hours: 8
  broken: {kubespawner_override: {cpu_limit: many}}
quotas:
  default: {cpu: 8, memory: 32Gi}
  groups:
    course: {cpu: 2}
    staff: {cpu: 32}
  users:
    Ann: {gpus_by_pool: {a100: 1}, cost: unlimited}
teams:
  vision: {group: cv, cost: 100, per: week}
"""


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hubslice.yaml").write_text(CATALOG)
    return lambda arguments: CliRunner().invoke(app, f"explain {arguments}")


def rows(result):
    lines = (line[2:] for line in result.stdout.splitlines() if line.startswith("# "))
    return {first: rest for first, *rest in (re.split(" {2,}", line) for line in lines)}


def spec(result):
    assert result.exit_code == 0, result.output
    return YAML(typ="safe").load(result.stdout)["spec"]


def test_the_output_is_the_pod(explain):
    pod = spec(explain("ann train -g staff"))
    assert pod["nodeSelector"] == {"pool": "a100"}
    assert {"key": "sku", "operator": "Equal", "value": "gpu"} in pod["tolerations"]
    assert pod["containers"][0]["resources"]["limits"] == {
        "cpu": 16,
        "memory": 64 * 2**30,
        "nvidia.com/mig-3g.40gb": "1",
    }


def test_the_pod_is_named_for_them(explain):
    assert YAML(typ="safe").load(explain("ann small").stdout)["metadata"]["name"] == "jupyter-ann"


def test_each_limit_names_its_rule(explain):
    table = rows(explain("ann train -g course -g Staff -g cv"))
    most_generous = "quotas.groups.staff.cpu, line 22: their most generous group"
    own = "quotas.users.Ann.gpus_by_pool.a100, line 24: their own entry"
    shared = "teams.vision.cost, line 26: shared by the team"
    default = "quotas.default.memory, line 19: the default"

    assert table["cpu"] == ["32 cores", "16 cores", most_generous]
    assert table["memory"] == ["32 GiB", "64 GiB: OVER", default]
    assert table["gpus"] == ["unlimited", "3/7 GPU", "no entry names it"]
    assert table["gpus_by_pool.a100"] == ["1 GPU", "3/7 GPU", own]
    assert table["cost"][:2] == ["unlimited", "3.00 EUR an hour"]
    assert table["cost of vision"] == ["100.00 EUR a week", "3.00 EUR an hour", shared]
    assert table["stops after 8 hours"] == ["templates.train.max_hours, line 16"]
    assert "is open to them" in table


def test_a_template_that_is_closed_to_them_says_so(explain):
    assert rows(explain("bob train"))["is NOT open to them"] == ["templates.train.groups, line 15"]


def test_their_choice_and_the_hubs_values_shape_the_pod(explain, tmp_path):
    (tmp_path / "values.yaml").write_text(
        "singleuser: {image: {name: lab, tag: 1.10}, memory: {limit: 4G}, nodeSelector: {a: b}}"
    )
    pod = spec(explain("bob small --cpu 3 -f values.yaml"))
    (container,) = pod["containers"]
    assert (container["image"], pod["nodeSelector"]) == ("lab:1.10", {"a": "b"})
    assert container["resources"] == {
        "requests": {"cpu": 3, "memory": 2**30},
        "limits": {"cpu": 3, "memory": 4 * 2**30},
    }
    assert {variable["name"]: variable["value"] for variable in container["env"]} == {
        "A": "{b}",
        "JUPYTER_IMAGE": "lab:1.10",
        "JUPYTER_IMAGE_SPEC": "lab:1.10",
        "NVIDIA_VISIBLE_DEVICES": "void",
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("ann trian", "no template 'trian'; did you mean 'train'?"),
        ("ann small --cpu 9", "small: choose 1 core to 4 cores, not 9 cores"),
        ("ann train --cpu 9", "--cpu is for a range"),
        ("ann broken", "'cpu_limit'"),
        ("ann small --catalog absent.yaml", "No such file"),
    ],
)
def test_what_cannot_be_explained(explain, arguments, expected):
    result = explain(arguments)
    assert result.exit_code == 1
    assert expected in result.stderr
