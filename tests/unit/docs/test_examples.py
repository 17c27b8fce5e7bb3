"""The docs' examples that need no hub. tests/cluster/docs has those that do."""

import ast
import re
import shlex
from fractions import Fraction

import pytest
import typer
from apprise import Apprise
from traitlets.config import Config

from hubslice.extension import HubSliceExtension
from hubslice_cli.main import app
from hubslice_config import Catalog, load_catalog
from hubslice_config.gpu_requests import gpu_request
from hubslice_spawner.app import HubSlice
from hubslice_spawner.nodes.handover_hooks import HandoverHooks
from hubslice_spawner.web.routes import description
from tests.support.manual import CATALOGS, PAGES, example
from tests.support.paths import ROOT
from tests.support.planning import hubslice, sound

EXAMPLE = ROOT / "hub_config/examples/hubslice.yaml"
FAULTY = """\
pools:
  a100: {gpu: {model: A100-80GB}}
templates:
  slice:
    pool: a10
    memroy: 8Gi
  train:
    pool: a100
    memory: 64
"""


def test_the_example_catalog_is_sound():
    catalog = load_catalog(EXAMPLE)
    assert [team.limits["gpu_hours"].amount for team in catalog.teams.values()] == [100] * 5


@pytest.mark.parametrize("text", CATALOGS)
def test_catalogs_are_sound(text):
    assert sound(text).model_fields_set


def test_templates_ask_and_count_as_their_comments_say():
    text = example("catalog", "yaml", "four-cards")
    catalog, claims = sound(text), re.findall(r"(\S+): .*# (\S+): (\d+); +([\d/]+)", text)
    assert len(claims) == len(catalog.pools)
    for name, resource, count, cards in claims:
        template = catalog.templates[name]
        gpu = gpu_request(template, catalog.pool_of(template))
        assert (gpu.resource, gpu.count, gpu.cards) == (resource, int(count), Fraction(cards))


@pytest.mark.parametrize(
    ("command", "catalog"),
    [("check", FAULTY), ("explain", EXAMPLE.read_text())],
    ids=["check", "explain"],
)
def test_commands_print_what_is_shown(command, catalog, tmp_path, monkeypatch):
    def words(lines):
        return {" ".join(line.split()) for line in lines}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "hubslice.yaml").write_text(catalog)
    typed, *shown = example("catalog-checking", "text", f"$ hubslice {command}").splitlines()
    result = hubslice(*shlex.split(typed)[2:])
    assert words(shown) - {"..."} <= words((result.stdout + result.stderr).splitlines())


def test_every_command_and_option_that_is_named_exists():
    commands = typer.main.get_command(app).commands
    text = "".join(path.read_text() for path in PAGES.values())
    calls = re.findall(r"(?m)(?:^ *|`|[$|] )hubslice ([a-z]+)([^`|#\n]*)", text)
    assert {name for name, _ in calls} == commands.keys()
    for name, rest in calls:
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest)) <= known | {"--help"}


@pytest.mark.parametrize(
    ("page", "owner"),
    [("install", HubSlice), ("day-and-night", HandoverHooks), ("notebook-api", HubSliceExtension)],
)
def test_a_table_of_settings_has_them_all_with_their_defaults(page, owner):
    table = PAGES[page].read_text().split(f"| `c.{owner.__name__}.` |")[1].split("\n\n")[0]
    traits, named = owner.class_own_traits(config=True), set()
    for row in table.splitlines()[2:]:
        names, defaults = (re.findall("`(.*?)`", cell) for cell in row.split("|")[1:3])
        named.update(names)
        if re.match(r"\|[^|]+\|( `[^`]+`,?)+ \|", row):
            assert [traits[name].default() for name in names] == [*map(ast.literal_eval, defaults)]
    assert named == traits.keys()


def test_the_settings_that_name_other_hosts_are_taken():
    config, hub = Config(), HubSlice(None, Catalog())
    for page in ("limits", "measuring"):
        exec(example(page, "python"), {"c": config})
    hub.update_config(config)
    assert {name: getattr(hub, name) for name in config.HubSlice} == config.HubSlice
    assert Apprise().add(hub.notify_urls[0].format(user="ann"))


def test_every_route_that_is_named_exists():
    def plain(path):
        return re.sub(r"\{\w+\}", "{}", path.removeprefix("/hub/api/hubslice"))

    paths = description("/hub/").paths
    routes = [(method.upper(), plain(path)) for path in paths for method in paths[path]]
    text = "".join(path.read_text() for path in PAGES.values())
    named = re.findall(r"`(GET|POST|PUT|DELETE) (/[\w/{}-]+)", text)
    assert named
    for method, path in named:
        assert any(m == method and whole.endswith(plain(path)) for m, whole in routes), path
