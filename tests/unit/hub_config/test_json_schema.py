from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML
from typer.testing import CliRunner

from hubslice_cli.main import app
from hubslice_config import check_catalog
from hubslice_config.json_schema import catalog_schema
from tests.support.manual import CATALOGS
from tests.support.paths import ROOT

FILES = [
    Path(__file__).with_name("every_key.yaml"),
    ROOT / "hub_config/examples/hubslice.yaml",
    ROOT / "cli/hubslice_cli/demo/catalog.yaml",
    *sorted(ROOT.glob("helm-values/**/hubslice.yaml")),
]
SCHEMA = catalog_schema()


def accepts(text):
    """As an editor reads it: with YAML's types, but dates as text."""
    yaml = YAML(typ="safe", pure=True)
    data = yaml.load(text)
    return Draft202012Validator(SCHEMA).is_valid(as_json(data))


def as_json(value):
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    return value.isoformat() if hasattr(value, "isoformat") else value


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("hub_config/hubslice.schema.json", "schema"),
        ("docs/catalog-reference.md", "schema --markdown"),
    ],
)
def test_the_generated_files_are_current(path, arguments):
    is_current = CliRunner().invoke(app, arguments).stdout == (ROOT / path).read_text()
    assert is_current, f"run: hubslice {arguments} > {path}"


def test_it_is_a_schema_in_which_every_key_is_described():
    Draft202012Validator.check_schema(SCHEMA)
    for section in (SCHEMA, *SCHEMA["$defs"].values()):
        assert [
            key for key, each in section["properties"].items() if "description" not in each
        ] == []


@pytest.mark.parametrize(
    "text",
    [
        *CATALOGS,
        *(pytest.param(path.read_text(), id=path.parent.name) for path in FILES),
        "",
        "pools:\ntemplates: {a: , b: {cpu: , gpu: '2', default: 'true', idle: true}}",
        "pools: {1: {labels: {a: true, b: 1.10}, gpu: {model: a100-80gb, mig: MIXED}}}",
        "currency: ' EUR '\nquotas: {users: {007: {memory: 8gb, cpu: 4 cores, gpus: 0.5}}}",
        "templates: {a: {kubespawner_override: {uid: 1, anything: [1]}, hours: [06:00-08:00]}}",
    ],
)
def test_it_accepts_what_the_hub_accepts(text):
    assert check_catalog(text.encode()).errors == []
    assert accepts(text)


@pytest.mark.parametrize(
    "text",
    [
        "template: {}",
        "templates: {a: {memroy: 1Gi}}",
        "templates: {a: {cpu: {limt: 1}}}",
        "templates: {a: {cpu: -1}}",
        "templates: {a: {cpu: many}}",
        "templates: {a: {gpu: {mig: small}}}",
        "templates: {a: {gpu: lots}}",
        "templates: {a b: {}}",
        "pools: {a: {gpu: {mig: mxed}}}",
        "pools: {a: {autoscale: {}}}",
        "quotas: {default: {per: fortnight}}",
    ],
)
def test_it_refuses_slips(text):
    assert check_catalog(text.encode()).errors
    assert not accepts(text)
