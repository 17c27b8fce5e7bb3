import json

import pytest

from hubslice_config import CatalogError, load_catalog
from hubslice_config.quantities import GIB

SOUND = """\
pools:
  a100:
    labels: {pool: a100}
    gpu: {model: A100-80GB, mig: mixed}
templates:
  slice: {pool: a100, cpu: 2, memory: 8Gi, gpu: {mig: 1g.10gb}}
quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 1}
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "hubslice.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_catalog(path)

    return load


def problems(load, content):
    with pytest.raises(CatalogError) as raised:
        load(content)
    return raised.value.problems


@pytest.mark.parametrize(
    "saved",
    [
        SOUND.encode("utf-8-sig"),
        SOUND.encode("utf-16"),
        SOUND.replace("\n", "\r\n").replace("mixed", "Mixed"),
        SOUND.replace("8Gi", "8 GiB").replace("1g.10gb", "1G.10GB").replace("2,", "2000m,"),
        "x-size: &size {cpu: 2, memory: 8Gi}\n" + SOUND.replace("cpu: 2, memory: 8Gi", "<<: *size"),
        SOUND + "  groups:\n  users:\n",
        SOUND.replace("8Gi", "8gb").replace("}\n", "}\t# a note\n"),
        "x-size: &a.b {cpu: 9, memory: 8Gi}\n" + SOUND.replace("memory: 8Gi", "<<: [*a.b]"),
        f"---\n{SOUND}---\n",
        SOUND.replace("labels: ", "labels:\t").replace("pools:", "pools:\t") + "mode: enforce\t\n",
        "x-size: &size:small {cpu: 2}\n" + SOUND.replace("cpu: 2", "<<: *size:small "),
        SOUND.replace("a100,", '" a100 ",').replace("mixed", "' mixed'").replace("8Gi", "'8Gi '"),
    ],
    ids=[
        *("bom", "utf-16", "crlf", "spellings", "merge key", "empty sections", "tabs"),
        *("dotted anchor", "document marks", "tabs after keys", "anchor with a colon"),
        "spaces in quotes",
    ],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved) == load(SOUND)


def test_json_and_a_dict_give_the_same(load):
    data = {"templates": {"a": {"cpu": 0.5, "memory": GIB, "default": True, "gpu": 2}}}
    assert load(json.dumps(data)) == load_catalog(data)
    assert load_catalog(data).templates["a"].gpu.count == 2


def test_json_with_tabs_and_an_escaped_emoji(load):
    data = {"templates": {"a": {"description": "Fast \U0001f680"}}}
    assert load(json.dumps(data, indent="\t")) == load_catalog(data)


def test_sets_and_ordered_dicts_as_programs_write_them(load):
    catalog = load("templates: !!omap\n- b: {groups: !!set {x, y}}\n- a: {description: ! z}")
    assert list(catalog.templates) == ["b", "a"]
    assert (catalog.templates["b"].groups, catalog.templates["a"].description) == (["x", "y"], "z")


def test_numbers_as_programs_write_them(load):
    catalog = load("currency: EUR\nrates: {memory: 5e-05}\ntemplates: {a: {shm: 8.589934592e+09}}")
    assert (catalog.rates.memory * 20_000, catalog.templates["a"].shm) == (1, 8 * GIB)


def test_a_model_in_lower_case_has_its_mig_sizes(load):
    assert "A100-80GB has no MIG" in problems(load, SOUND.lower().replace("1g.10gb", "1g.5gb"))[0]


def test_spaces_go_from_round_values_but_not_from_the_environment(load):
    catalog = load(
        'currency: " EUR "\ntime_zone: " UTC"\n'
        'quotas: {groups: {" a ": {cpu: " unlimited ", per: " day "}}}\n'
        'templates: {t: {default: " true ", groups: [" a "], environment: {PS1: "$ "}}}'
    )
    template = catalog.templates["t"]
    assert (catalog.currency, list(catalog.quotas.groups)) == ("EUR", ["a"])
    assert (template.default, template.groups, template.environment) == (True, ["a"], {"PS1": "$ "})


def test_nothing_is_the_empty_catalog(load):
    assert load("# to do\n") == load_catalog(None)


def test_values_stay_as_typed_except_in_raw_overrides(load):
    catalog = load(
        "pools: {p: {labels: {cuda: 12.10, gpu: true}}}\n"
        "templates: {t: {kubespawner_override: {uid: 1000, privileged: false}}}\n"
        "quotas: {users: {007: {cpu: 1}}}\n"
    )
    assert catalog.pools["p"].labels == {"cuda": "12.10", "gpu": "true"}
    assert catalog.templates["t"].kubespawner_override == {"uid": 1000, "privileged": False}
    assert list(catalog.quotas.users) == ["007"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("memory: 8Gi", "memroy: 8Gi", "line 6: templates.slice.memroy: unknown key 'memroy'; did"),
        ("quotas", "quota", "line 7: quota: unknown key 'quota'; did you mean 'quotas'?"),
        ("mig: mixed", "mig: mixed, replica: 2", "did you mean 'replicas'?"),
        ("cpu: 2", "cpu: {limt: 2}", "did you mean 'limit'?"),
        ("pool: a100, cpu", "pool: a10, cpu", "unknown pool 'a10'; did you mean 'a100'?"),
        ("1g.10gb", "1g.5gb", "A100-80GB has no MIG profile '1g.5gb'; it has 1g.10gb"),
        ("A100-80GB", "T4", "MIG needs one of the models"),
        (", mig: mixed", "", "pool 'a100' has whole cards"),
        ("mig: mixed", "mig: single, profile: 1g.20gb", "offers 1g.20gb, not 1g.10gb"),
        ("memory: 8Gi", "memory: 8", "line 6: templates.slice.memory: '8' is less than 1 MiB"),
        ("cpu: 2", "cpu: -2", "'-2' is not a number of cores"),
        ("cpu: 2", "cpu: 0", "give an amount above 0"),
        ("cpu: 2", "cpu: {guarantee: 4, limit: 2}", "the guarantee is above the limit"),
        ("cpu: 2", "cpu: {min: 4, max: 2}", "min <= default <= max"),
        ("cpu: 2", "cpu: 2, cpu: 3", "line 6: templates.slice.cpu: repeated key 'cpu'"),
        ("{pool: a100}", "{pool: a b}", "'a b' is not a Kubernetes label value"),
        ("{pool: a100}", "[a100]", "line 3: pools.a100.labels: expected keys and values"),
        ("gpus: 1", "gpu_hours: 10", "line 8: quotas.default: gpu_hours needs per"),
        ("gpus: 1", "gpu_hours: '1,000', per: day", "'1,000' is not a plain number"),
        ("gpus: 1", "per: fortnight", "'fortnight' is not day, week, month or a term"),
        ("gpus: 1", "per: {start: 2027-01-04, end: 2027-02-01, ends: 1}", "did you mean 'end'?"),
        ("gpus: 1", "per: {start: 2027-05-01, end: 2027-01-01}", "start <= end"),
        ("gpus: 1", "cost: 5, per: day", "nothing has a rate"),
        ("gpus: 1", "servers: 1.5", "'1.5' is not a whole number"),
        ("gpus: 1", "gpus_by_pool: {h100: 1}", "unknown pool 'h100'"),
        ("cpu: 2", "rate: 2.50", "currency: is required with rates"),
        ("cpu: 2", "extend_to_hours: 4", "needs a max_hours"),
        ("quotas:", "time_zone: Mars/Olympus\nquotas:", "line 7: time_zone"),
        ("quotas:", "pilot_groups: [a]\nquotas:", "applies only under mode: observe"),
        ("\n  a100", "\n\ta100", "this file has tabs"),
        ("pools:", "mode:\xa0observe\npools:", "non-breaking spaces"),
        ("1g.10gb", "1G.5GB", "gpu.mig: A100-80GB has no MIG profile '1G.5GB'"),
        ("mixed", "single, profile: 1G.5GB", "gpu.profile: A100-80GB has no MIG profile '1G.5GB'"),
        ("mixed", "mxied", "'mxied' is not known; did you mean 'mixed'?"),
        ("memory: 8Gi", "memory: 2m", "'2m' means thousandths of a byte"),
        ("cpu: 2", "cpu:2", "unknown key 'cpu:2'; put a space after the colon"),
        ("cpu: 2", "max_hours: -1", "max_hours: should be greater than 0, not '-1'"),
        ("cpu: 2", "default: maybe", "expected true or false, not 'maybe'"),
        ("cpu: 2", "cpu: {guarantee: 4000m, limit: 2}", "(given guarantee: 4000m, limit: 2)"),
        ("cpu: 2", "before_stop: {command: {a: b}}", "before_stop.command: expected a list"),
        ("cpu: 2", "cpu: {{ cores }}", "line 6: a key must be text"),
        ("cpu: 2", "<<: *size", "line 6: *size has no anchor &size above it"),
        ("cpu: 2", "<<: {cpu: 1}, cpu: 2, cpu: 3", "repeated key 'cpu'"),
        ("cpu: 2", "image: !secret x", "line 6: 'x' cannot be read as !secret"),
        ("quotas:", "time_zone: Europe/Berln\nquotas:", "did you mean 'Europe/Berlin'?"),
        ("quotas:", "---\nquotas:", "line 8: a second document begins here"),
        ("labels: {pool: a100}", "hours: {keep: 20%}", "line 3: pools.a100.hours: keep and batch"),
        ("32Gi", "{limit: 8Gi}", "line 8: quotas.default.memory: {'limit': '8Gi'} is not an"),
        ("memory: 8Gi", "memory: 8192", "did you mean 8192Mi?"),
        ("cpu: 2", "description: Fast, cheap", "a value that has a comma needs quotes"),
        ("quotas:", "x-note: Note: this\nquotas:", "or quote a text that has ': '"),
        ("    gpu: {model", "   gpu: {model", "indent it like the keys beside it"),
        ("gpus: 1}", "gpus: 1", "line 9: expected ',' or '}'"),
    ],
)
def test_a_mistake_is_named_once(load, old, new, expected):
    (problem,) = problems(load, SOUND.replace(old, new))
    assert expected in problem


def test_another_encoding_is_named_with_its_line(load):
    (problem,) = problems(load, f"{SOUND}# f\u00fcr alle".encode("cp1252"))
    assert problem == "line 9: not YAML in UTF-8 or UTF-16: save the file as UTF-8"


def test_mistakes_are_reported_together(load):
    assert len(problems(load, SOUND.replace("cpu", "cores").replace("labels", "label"))) == 3


def test_one_vgpu_pool_has_one_size(load):
    two_sizes = SOUND.replace("mixed", "vgpu").replace(
        "quotas:", "  big: {pool: a100, gpu: {mig: 3g.40gb}}\nquotas:"
    )
    assert "cannot be both 1g.10gb and 3g.40gb" in problems(load, two_sizes)[0]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CatalogError, match=r"absent.yaml:\n  No such file"):
        load_catalog(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("#" * 300_000, "larger than 256 KiB"),
        ("[" * 5000, "nested more than 32"),
        ("a: &a [*a]", "nested more than 32"),
        (
            "x-0: &n0 {a: 1}\n"
            + "".join(f"x-{n + 1}: &n{n + 1} {{<<: [{f'*n{n},' * 9}]}}\n" for n in range(9)),
            "more than 100000 values",
        ),
        (f"x-a: &a {'a' * 100_000}\nx-b: [{'*a,' * 1000}]", "more than 100000 values"),
    ],
    ids=["size", "nesting", "cycle", "aliases", "aliases of a long text"],
)
def test_limits(load, content, expected):
    assert expected in problems(load, content)[0]
