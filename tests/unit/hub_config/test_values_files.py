import json
from pathlib import Path
from textwrap import indent

import pytest

from hubslice_config import check_catalog
from hubslice_config.loading import check_file
from tests.support.profiles import PROFILE_LISTS

CATALOG = "templates:\n  small:\n    cpu: 1\n    memory: 2Gi\n"
FILES = """\
hub:
  extraFiles:
    code: {mountPath: /etc/hubslice.py, stringData: "import this"}
    other: {mountPath: /etc/other.yaml, data: {a: b}}
    ours:
      mountPath: /etc/%s.yaml
"""
HEADS = {
    "custom.hubslice": "singleuser: {cpu: {limit: 1}}\ncustom:\n  hubslice:\n",
    "jupyterhub.custom.hubslice": "global: {}\njupyterhub:\n  custom:\n    hubslice:\n",
    "spec.values.custom.hubslice": "kind: HelmRelease\nspec:\n values:\n  custom:\n   hubslice:\n",
    "hub.extraFiles.ours.data": FILES % "catalog" + "      data:\n",
    "hub.extraFiles.ours.stringData": FILES % "hubslice" + "      stringData: |\n",
}


def values(place, catalog):
    return (HEADS[place] + indent(catalog, " " * 8)).encode()


@pytest.mark.parametrize("place", HEADS)
def test_the_catalog_is_found(place):
    assert check_file(values(place, CATALOG)).catalog == check_catalog(CATALOG.encode()).catalog


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("place", HEADS)
def test_lines_are_those_of_the_values_file(place, newline):
    text = values(place, CATALOG.replace("2Gi", "2") + "    cpu: 2\n").replace(b"\n", newline)
    above = HEADS[place].count("\n")
    memory, repeat = check_file(text).errors
    assert (memory.line, memory.path) == (above + 4, f"{place}.templates.small.memory")
    assert (repeat.line, repeat.path) == (above + 5, f"{place}.templates.small.cpu")
    assert f"on line {above + 3} too" in repeat.message


def test_broken_yaml_within_a_text_has_its_line():
    (error,) = check_file(values("hub.extraFiles.ours.stringData", "a: 1\nb: c: d\n")).errors
    assert error.line == 9


def test_a_quoted_text_has_only_its_own_line():
    text = FILES % "catalog" + f"      stringData: {json.dumps(CATALOG.replace('cpu', 'cpus'))}\n"
    (error,) = check_file(text.encode()).errors
    assert (error.line, error.path) == (7, "hub.extraFiles.ours.stringData.templates.small.cpus")


def test_each_of_two_catalogs_is_checked():
    text = values("custom.hubslice", CATALOG) + values("hub.extraFiles.ours.data", "pools: 1\n")
    assert [error.path for error in check_file(text).errors] == ["hub.extraFiles.ours.data.pools"]


def test_values_without_a_catalog_do_not_pass():
    for text in [b"hub: {extraFiles: 1}", *map(Path.read_bytes, PROFILE_LISTS)]:
        (error,) = check_file(text).errors
        assert "hold no catalog" in error.message


def test_a_catalog_with_a_stray_key_is_not_taken_for_values():
    (error,) = check_file(f"{CATALOG}hub: {{}}".encode()).errors
    assert "unknown key 'hub'" in error.message


def test_a_repeated_key_is_an_error_only_where_it_bears_on_the_catalog():
    checked = check_file(values("custom.hubslice", CATALOG) + b"singleuser: {}\ncustom: {}\n")
    assert [error.path for error in checked.errors] == ["custom"]
    assert [warning.path for warning in checked.warnings] == ["singleuser"]
