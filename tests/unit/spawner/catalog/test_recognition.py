"""Which entry of a new catalog is which of the former ones."""

import random

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.catalog.recognition import recognise
from hubslice_spawner.catalog.translation import as_if_not_renamed
from hubslice_spawner.policy.names import Names

A, B = {"cpu": 1}, {"cpu": 2}
RED, BLUE = {"group": "red"}, {"group": "blue"}
LATER = {"group": "green", "formerly": "cv"}


def renamings(*catalogs):
    """What each catalog after the first renames."""
    names, found = Names(), []
    for catalog in catalogs:
        names, renaming = recognise(names, load_catalog(catalog))
        found.append(renaming.changes)
    return found[1:]


@pytest.mark.parametrize(
    ("section", "versions", "expected"),
    [
        ("teams", [{"cv": RED}, {"vision": RED | {"gpus": 2}}], [{"cv": "vision"}]),
        ("teams", [{"red": {}}, {"vision": {"group": "Red"}}], [{"red": "vision"}]),
        ("teams", [{"cv": RED}, {"cv": BLUE}], [None]),
        ("teams", [{"cv": {}}, {"vision": {}}], [None]),
        ("teams", [{"cv": {}}, {"vision": {"formerly": "cv"}}], [{"cv": "vision"}]),
        ("teams", [{"a": RED, "b": BLUE}, {"a": BLUE, "b": RED}], [{"a": "b", "b": "a"}]),
        ("teams", [{"a": RED, "b": RED}, {"c": RED, "a": RED}], [{"b": "c"}]),
        ("teams", [{"a": RED}, {}, {"b": RED}], [None, {"a": "b"}]),
        (
            "teams",
            [{"a": RED, "b": BLUE}, {"a": BLUE}, {"a": RED, "b": BLUE}],
            [{"b": "a", "a": "a (former)"}, {"a": "b", "a (former)": "a"}],
        ),
        (
            "teams",
            [{"cv": {}}, {"vision": {}}, {"vision": {"formerly": "cv"}}, {"cv": {}}],
            [None, {"cv": "vision"}, {"vision": "cv"}],
        ),
        (
            "teams",
            [{"cv": RED}, *[{"vision": LATER}, {"vision": LATER, "cv": BLUE}] * 2, {"v": LATER}],
            [{"cv": "vision"}, None, None, None, {"vision": "v"}],
        ),
        ("templates", [{"a": A}, {"b": A}, {"a": A, "b": B}], [{"a": "b"}, None]),
        ("pools", [{"a": {"labels": {"k": "v"}}}, {"b": {"labels": {"k": "v"}}}], [{"a": "b"}]),
        ("pools", [{"a": {"labels": {"k": "v"}}}, {"b": {"labels": {"k": "w"}}}], [None]),
        ("templates", [{"a": A}, {"b": A | {"display_name": "B"}}], [{"a": "b"}]),
        ("templates", [{"a": {"cpu": 1}}, {"b": {"cpu": "1000m"}}], [{"a": "b"}]),
        ("templates", [{"a": A}, {"b": B}], [None]),
        (
            "templates",
            [{"a": A, "b": B}, {"b": B}, {"a": B}],
            [None, {"b": "a", "a": "a (former)"}],
        ),
        ("templates", [{"a": A}, {"a": A, "b": A}], [None]),
        ("templates", [{"a": A, "b": B}, {"a": B, "b": {"cpu": 4}}], [None]),
        ("templates", [{"a": A, "b": B}, {"a": B, "b": A}], [{"a": "b", "b": "a"}]),
        (
            "templates",
            [{"a": A}, {"b": B | {"formerly": "a"}, "a": {"cpu": 3}}, {"a": A}],
            [{"a": "b"}, {"b": "a", "a": "a (former)"}],
        ),
        (
            "templates",
            [{"a": A}, {"b": B | {"formerly": "a"}}, {"b": B | {"formerly": "a"}, "a": {"cpu": 3}}],
            [{"a": "b"}, None],
        ),
    ],
)
def test_what_is_renamed(section, versions, expected):
    found = renamings(*({section: each} for each in versions))
    assert [each.get(section) for each in found] == expected


def whole(pool, template, team, rule):
    return {
        "pools": {pool: {"labels": {"k": "v"}, "gpu": {"model": "T4"}}},
        "templates": {template: {"pool": pool, "gpu": 1}},
        "quotas": {"default": {"gpus_by_pool": {pool: 1}}},
        "teams": {team: {"group": "g", "gpus_by_pool": {pool: 2}, "cpu": "unlimited"}},
        "approvals": {
            rule: {"templates": [template], "max_hours": 1, "cap_hours": 2, "per": "day"}
        },
    }


def test_entries_that_name_one_another_are_renamed_together():
    before, after = whole(*"abcd"), whole(*"wxyz")
    expected = {"pools": "aw", "templates": "bx", "teams": "cy", "approvals": "dz"}
    assert renamings(before, after) == [{key: {old: new} for key, (old, new) in expected.items()}]

    _, renaming = recognise(recognise(Names(), load_catalog(before)).names, load_catalog(after))
    tried = as_if_not_renamed(load_catalog(after), renaming, None)
    assert tried == load_catalog(before)
    assert tried.teams["c"].limits == load_catalog(before).teams["c"].limits


def test_teams_keep_their_records_through_any_series_of_names():
    rng = random.Random(3)
    for _ in range(200):
        names, records = Names(), {}
        for _ in range(6):
            groups = rng.sample("wxyz", rng.randint(1, 4))
            teams = dict(zip(rng.sample("abcde", len(groups)), groups, strict=True))
            if not records:  # a name that stays while its group is new is the same team
                teams = dict(zip("abcd", "wxyz", strict=True))
                records = {group: name for name, group in teams.items()}
            catalog = load_catalog({"teams": {n: {"group": it} for n, it in teams.items()}})
            names, renaming = recognise(names, catalog)
            records = {group: renaming.name("teams", name) for group, name in records.items()}
            assert {records[group]: group for group in teams.values()} == teams
