"""What an edit would do, and how two edits are put together."""

import random

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.catalog.changes import opened_templates
from hubslice_spawner.catalog.texts import hunks, merge
from hubslice_spawner.policy.grants import Wish
from tests.support.simulation import HOUR, Simulation

TEMPLATES = {"small": {"cpu": 2}, "train": {"cpu": 8, "on_request": True}}
CATALOG = {
    "templates": TEMPLATES,
    "quotas": {"default": {"cpu": 8, "servers": 2}},
    "teams": {"vision": {"cpu": 16}},
}


@pytest.fixture
async def hub():
    allocatable = {"cpu": "32", "memory": "64Gi", "pods": "100"}
    async with Simulation(CATALOG, "sqlite://", allocatable=allocatable) as hub:
        hub.people.groups = {"ann": ["vision"], "bob": ["vision"]}
        for user in ("ann", "bob", "cy", "dee"):
            await hub.start(user, "small")
        await hub.tick()
        await hub.tick(HOUR)
        yield hub


async def effects(hub, **sections):
    found = await hub.review(CATALOG | sections)
    assert hub.parts.catalog == load_catalog(CATALOG)
    return found


async def test_the_same_catalog_has_no_effect(hub):
    assert await effects(hub) == {}


async def test_who_would_be_over_quota_and_what_would_not_fit(hub):
    found = await effects(
        hub,
        templates=TEMPLATES | {"train": {"cpu": 64, "on_request": True}},
        quotas={"default": {"cpu": 1, "servers": 1}},
        teams={"vision": {"cpu": 3}},
    )
    assert list(found) == [
        "4 people would be over quota.",
        "1 team would be over quota.",
        "`train` would fit no node.",
        "`train` would change.",
    ]
    assert found["4 people would be over quota."][0] == "ann (CPU: 2 cores of 1 core)"
    assert found["1 team would be over quota."] == ["vision (CPU: 4 cores of 3 cores)"]


async def test_a_budget_that_would_stop_a_server(hub):
    budget = {"cpu_hours": 1, "per": "week", "when_spent": "stop"}
    found = await effects(hub, quotas=CATALOG["quotas"] | {"users": {"cy": budget}})
    assert found["1 person would be over quota."] == ["cy (CPU-hours: 2 CPU-hours of 1 CPU-hours)"]
    (detail,) = found["1 running server would be stopped sooner."]
    assert detail.startswith("cy: after a warning")
    await hub.tick(HOUR)
    assert hub.stopped == []


async def test_a_budget_that_someone_without_a_server_has_spent(hub):
    hub.delete("ann")
    await hub.tick(HOUR)
    for user in ("bob", "cy", "dee"):
        hub.delete(user)
    await hub.tick()
    default = CATALOG["quotas"]["default"] | {"cpu_hours": 3, "per": "month"}
    found = await effects(hub, quotas={"default": default, "users": {"dee": {"cpu_hours": 9}}})
    assert [name.split()[0] for name in found["2 people would be over quota."]] == ["bob", "cy"]


async def test_what_would_go(hub):
    await hub.ask("ann", Wish(2, "train"))
    assert await effects(hub, templates={"new": {"cpu": 1}}, teams={}, mode="observe") == {
        "1 limit would go.": ["teams.vision.cpu"],
        "Limits would hold only for pilot groups.": [],
        "1 request would be of no use.": ["ann: train for 2 hours"],
        "`train` would go.": [],
        "`new` would be added.": [],
        "`small` would go. 4 running servers keep their present size.": [],
    }


async def test_a_template_that_would_open(hub):
    found = await effects(hub, templates=TEMPLATES | {"train": {"cpu": 8}})
    assert list(found) == ["`train` would be open to more people.", "`train` would change."]


@pytest.mark.parametrize(
    ("former", "new", "opens"),
    [
        (["a"], None, True),
        (["a"], ["a", "b"], True),
        (["a", "b"], ["A"], False),
        (None, ["a"], False),
    ],
)
def test_groups_that_open_a_template(former, new, opens):
    catalogs = (load_catalog({"templates": {"t": {"groups": each}}}) for each in (former, new))
    assert opened_templates(*catalogs) == ["t"] * opens


def test_a_diff_has_context_and_line_numbers():
    old = "".join(f"{n}\n" for n in range(1, 20))
    (hunk,) = hunks(old, old.replace("\n9\n", "\nnine\n"))
    assert [line.number for line in hunk] == [6, 7, 8, 9, 9, 10, 11, 12]
    assert hunk[3:5] == [("-", 9, "9"), ("+", 9, "nine")]
    assert hunks(old, old) == []


def test_edits_of_different_lines_are_both_kept():
    chance = random.Random(7)
    for _ in range(300):
        base = [f"{n}\n" for n in range(12)]
        mine, theirs, both = base.copy(), base.copy(), base.copy()
        for n in chance.sample(range(0, 12, 2), 4):
            edit = chance.choice(["", f"new {n}\n", f"{n}\nadded {n}\n"])
            chance.choice([mine, theirs])[n] = both[n] = edit
        assert merge(*map("".join, (base, mine, theirs))) == ("".join(both), 0)


@pytest.mark.parametrize(
    ("mine", "theirs", "merged"),
    [
        ("a\nB\nc", "a\nB\nc", "a\nB\nc\n"),
        ("A\nb\nc", "a\nB\nc", "A\nB\nc\n"),
        ("a\nM\nc", "a\nT\nc", "a\n<<<<<<< yours\nM\n=======\nT\n>>>>>>> theirs\nc\n"),
        ("a\nb\n  of b\nc", "a\nc", "a\n<<<<<<< yours\nb\n  of b\n=======\n>>>>>>> theirs\nc\n"),
        ("a\nc", "a\nb\n  of b\nc", "a\n<<<<<<< yours\n=======\nb\n  of b\n>>>>>>> theirs\nc\n"),
        ("a\nM\nc", "", "<<<<<<< yours\na\nM\nc\n=======\n>>>>>>> theirs\n"),
        ("a\nb\nc\nM", "a\nb\nc\nT", "a\nb\nc\n<<<<<<< yours\nM\n=======\nT\n>>>>>>> theirs\n"),
    ],
)
def test_edits_of_the_same_lines_keep_both_sides(mine, theirs, merged):
    assert merge("a\nb\nc", mine, theirs) == (merged, merged.count("======="))
