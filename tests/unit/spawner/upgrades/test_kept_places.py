"""A restart into an upgrade is judged first, and keeps its places and quota whatever happens."""

import pytest
from msgspec.structs import replace

from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.workloads.drivers import StartFailure
from tests.support.simulation import HOUR
from tests.support.switching import ANN, CATALOG, LARGE, SMALL, Switching


@pytest.fixture
async def hub(tmp_path):
    async with Switching(tmp_path) as hub:
        hub.people.groups = {"ann": ["red"], "mate": ["red"]}
        await hub.start("ann", "old")
        await hub.tick()
        hub.request = await hub.grant("ann", Wish(2, "new"))
        yield hub


def plan(hub, team="red"):
    return hub.parts.upgrade_restarts.plan(hub.asker("ann")._replace(team=team), hub.request)


async def stop_midway(hub, team="red"):
    """The old server is gone, and the new one is yet to be admitted."""
    hub.starts.go.clear()
    hub.parts.restarts.begin(ANN, (await plan(hub, team)).restart)
    await hub.starts.waiting.wait()


@pytest.mark.parametrize(
    ("failures", "template", "holder"), [([], "new", "bob"), ([StartFailure("No.")], "old", "cy")]
)
async def test_after_a_kill_the_line_gets_neither_place(hub, failures, template, holder):
    await stop_midway(hub)
    await hub.join("bob", "old")
    await hub.join("cy", "new")
    await hub.reboot()
    for user, wanted in [("dee", "old"), ("dee", "new"), ("mate", "plain")]:
        assert (await hub.start(user, wanted)).refused
    await hub.tick()
    assert hub.holders() == []
    assert await hub.used("ann", "team:red", "cpu") == 2

    hub.start_failures = list(failures)
    await hub.resume()
    assert (hub.template_of("ann"), hub.holders()) == (template, [holder])


async def test_the_namespaces_quota_is_kept_too(hub):
    await stop_midway(hub)
    hub.add_node("near-2", {SMALL: 1})
    hub.add_node("far-2", {LARGE: 1})
    hub.set_quota({f"requests.{SMALL}": "1", f"requests.{LARGE}": "1"}, {})
    assert [(await hub.card("dee", name)).refused for name in ("old", "new")] == [True, True]
    await hub.resume()
    assert hub.template_of("ann") == "new"


async def test_a_restart_that_is_dropped_frees_all_that_it_kept(hub):
    await stop_midway(hub)
    await hub.reboot()
    hub.now += 2 * HOUR
    await hub.resume()
    assert [(await hub.card("mate", name)).free for name in ("old", "new")] == [1, 1]
    assert await hub.used("ann", "team:red", "cpu") == 0


async def test_each_team_is_held_to_its_own_server(hub):
    hub.people.groups["ann"] = ["red", "blue"]
    await hub.edit(quotas={"default": {"cpu": 2}})
    await stop_midway(hub, "blue")
    used = {"user": await hub.used("ann", "user", "cpu")}
    for team in ("red", "blue"):
        hub.paying["ann"] = team
        used[team] = await hub.used("ann", f"team:{team}", "cpu")
    assert used == {"user": 2, "red": 1, "blue": 2}


async def test_the_old_template_comes_back_if_an_edit_removes_the_new_one(hub):
    await stop_midway(hub)
    await hub.edit(templates={"new": None})
    assert (await hub.card("dee", "old")).refused
    hub.start_failures = [StartFailure("There is no template 'new' for you.")]
    await hub.resume()
    assert hub.template_of("ann") == "old"


async def test_it_follows_a_renaming_of_its_record(hub):
    await stop_midway(hub)

    def renamed(workload):
        names = {"profile": "former", "team": "rose"}
        options = workload.restart.options | {"team": "rose"}
        return replace(workload, restart=replace(workload.restart, options=options, fallback=names))

    await hub.parts.ledger.edit({}, {ANN: renamed})
    await hub.edit(
        teams={"red": None, "rose": {"group": "red", "cpu": 2}},
        templates={"old": None, "former": CATALOG["templates"]["old"]},
    )
    assert await hub.used("mate", "team:rose", "cpu") == 2
    hub.start_failures = [StartFailure("No.")]
    await hub.resume()
    assert hub.template_of("ann") == "former"


@pytest.mark.parametrize(("groups", "paying"), [(["red", "blue"], "red"), (["blue"], "blue")])
async def test_the_way_back_names_a_team_of_theirs(hub, groups, paying):
    hub.people.groups["ann"] = groups
    assert (await plan(hub, "blue")).restart.fallback == {"profile": "old", "team": paying}


async def test_no_team_is_guessed(hub):
    hub.people.groups["ann"] = ["red", "blue"]
    with pytest.raises(Refused, match="Choose the one that pays"):
        await plan(hub, None)


async def test_no_way_back_is_promised_to_a_template_that_has_gone(hub):
    assert (await plan(hub)).can_go_back
    await hub.edit(templates={"old": None})
    assert not (await plan(hub)).can_go_back


async def test_a_server_that_has_the_upgrade_is_not_restarted(hub):
    await stop_midway(hub)
    await hub.resume()
    with pytest.raises(Refused, match="has the upgrade already"):
        await plan(hub)


async def test_a_larger_size_is_judged_by_the_template_as_it_is_now(hub):
    hub.request = await hub.grant("ann", Wish(2, "old", cpu=2))
    await hub.start("zed", "new")
    assert (await plan(hub)).free == 1
    await hub.edit(templates={"old": CATALOG["templates"]["new"] | {"cpu": 1}})
    with pytest.raises(Refused, match="Full"):
        await plan(hub)
