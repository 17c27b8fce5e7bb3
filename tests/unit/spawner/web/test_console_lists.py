"""The console's pools and servers, on an injected clock."""

from fractions import Fraction

import pytest
import sqlalchemy as sa
from jupyterhub import orm
from msgspec.structs import astuple
from sqlalchemy.orm import Session

from hubslice_config import Catalog, load_catalog
from hubslice_spawner.cluster.node_marks import CLOSED
from hubslice_spawner.cluster.objects import Taint
from hubslice_spawner.cluster.placement import NodeFacts
from hubslice_spawner.hub.people import person_of
from hubslice_spawner.hub.roster import Roster
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.policy.idle import Span
from hubslice_spawner.policy.stops import Stop
from hubslice_spawner.store.audit import Step
from hubslice_spawner.store.events import Event
from hubslice_spawner.web.console.groups import groups_named
from hubslice_spawner.web.console.pools import PoolsQuery, list_pools
from hubslice_spawner.web.console.servers import ServersQuery, list_servers
from hubslice_spawner.web.console.viewer import Viewer
from hubslice_spawner.workloads.events import Topic
from tests.support.simulation import Simulation

SLICE, GPU = "nvidia.com/mig-1g.10gb", "nvidia.com/gpu"
CATALOG = {
    "pools": {"t4": {"labels": {"pool": "t4"}, "gpu": {"model": "T4", "replicas": 4}}},
    "templates": {
        "wide": {"cpu": 16},
        "slice": {"cpu": 1, "gpu": {"mig": "1g.10gb"}},
        "train": {"cpu": 1, "on_request": True},
    },
    "teams": {"vision": {}, "speech": {}},
}


@pytest.fixture
async def hub(tmp_path):
    offered = {"cpu": 64, SLICE: 7, "pods": 110}
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/db", allocatable=offered) as hub:
        hub.people.groups = {"ann": ["vision"], "bob": ["speech"]}
        for user, template in {"ann": "slice", "bob": "slice", "cyd": "wide"}.items():
            await hub.start(user, template)
        await hub.tick(600)
        yield hub


async def pools(hub, teams=None, **query):
    return await list_pools(Viewer(hub.parts, None, teams), PoolsQuery(**query))


async def servers(hub, **query):
    return (await list_servers(Viewer(hub.parts, None, None), ServersQuery(**query))).servers


def report(hub, user, cpu, gpu=None):
    run = next(run for run in hub.parts.ledger.runs.values() if run.user_name == user)
    hub.parts.usage.record(run, [Span(60, cpu, gpu=gpu)], hub.now)


def figures(stock):
    return stock.total, stock.held, stock.promised, stock.free


async def test_promised_places_are_not_free_and_a_lead_learns_no_other_name(hub):
    occupancy = hub.parts.occupancy
    occupancy.occupy("batch/job", "node", 0, {SLICE: 1})
    for key in ("seat:1:1", "seat:1:2", "old:hub/bob-"):
        occupancy.occupy(key, "node", 0, {SLICE: 1})
    (node,) = (await pools(hub)).nodes
    assert figures(node.gpus[0]) == (7, 3, 3, 1)
    assert ("promise", "bob") in [(each.kind, each.detail) for each in node.holders]

    (node,) = (await pools(hub, ["vision"])).nodes
    assert figures(node.gpus[0]) == (7, 3, 3, 1)
    assert [(h.name, h.detail, h.devices[SLICE]) for h in node.holders] == [
        ("ann", "slice", 1),
        ("Others", "", 2),
        ("Kept for a booked seat", "", 2),
        ("Kept for a server that is restarting", "", 1),
    ]


async def test_a_pool_adds_up_its_nodes_and_one_out_of_service_has_nothing_free(hub):
    occupancy, cordon = hub.parts.occupancy, (Taint("node.kubernetes.io/unschedulable"),)
    for name, taints in {"t4-1": cordon, "t4-2": (), "t4-3": ()}.items():
        occupancy.set_node(name, NodeFacts(name, {"pool": "t4"}, taints, {GPU: 8}))
    occupancy.nodes["t4-3"].labels[CLOSED] = "true"
    occupancy.occupy("batch/job", "t4-2", 0, {GPU: 3})
    found = await pools(hub, pool="t4", sort="free_gpus", limit=2)
    (gpu,) = found.pools[0].gpus
    assert (gpu.label, figures(gpu)) == ("T4, shared by up to 4", (24, 3, 0, 5))
    assert [(pool.name, pool.nodes) for pool in found.pools] == [("t4", 3), ("-", 1)]
    assert ([node.name for node in found.nodes], found.total) == (["t4-2", "t4-1"], 3)
    assert [node.closed for node in (await pools(hub, pool="t4")).nodes] == [False, False, True]
    assert [node.name for node in (await pools(hub, search="BATCH")).nodes] == ["t4-2"]


@pytest.mark.parametrize(("unseen", "total"), [("pods", 7), ("nodes", None)])
async def test_without_the_cluster_view_nothing_is_called_free(hub, unseen, total):
    {"pods": hub.parts.view, "nodes": hub.parts.nodes}[unseen].watch.live = False
    (node,) = (await pools(hub)).nodes
    assert figures(node.gpus[0]) == (total, 2, 0, None)
    assert [holder.name for holder in node.holders] == ["cyd", "ann", "bob"]


async def test_waste_weighs_cores_against_cards_and_unknown_is_not_zero(hub):
    report(hub, "bob", cpu=3, gpu=0.25)
    report(hub, "cyd", cpu=0)
    found = await servers(hub)
    assert [(each.user, each.waste) for each in found] == [
        ("cyd", 0.5),
        ("bob", pytest.approx(0.75 / 7)),
        ("ann", None),
    ]
    assert found[2].reserved.gpus == Fraction(1, 7)
    assert set(astuple(found[2].used)) == {None}
    assert [each.user for each in await servers(hub, order="asc")] == ["bob", "cyd", "ann"]

    report(hub, "ann", cpu=1)
    (ann,) = await servers(hub, search="vision slice")
    assert (ann.waste, ann.unused.gpus, ann.fully_measured) == (0, None, False)


async def test_a_teams_logs_follow_who_paid_and_not_who_is_a_member_now(database_url):
    async with Simulation(CATALOG, database_url) as hub:
        hub.people.groups, parts = {"ann": ["vision"], "bob": ["speech"]}, hub.parts
        for user in ("ann", "bob"):
            request = await hub.grant(user, Wish(1, "train"))
            await parts.grant_table.end(request.grant_id, "revoked", "admin")
            await hub.start(user, "wide")
        for run in list(parts.ledger.runs.values()):
            await hub.parts.stopper.force(run, Stop(hub.now, "admin", "it was ordered"), "admin")
        hub.people.groups["bob"] = ["vision"]
        steps = await parts.journal.audit(100, teams=["vision"])
        assert [(step["subject"], step["action"]) for step in steps] == [
            ("ann", action) for action in ("stopped", "revoked", "granted", "approved", "requested")
        ]
        stops = await parts.journal.interventions(100, teams=["vision"])
        assert [stop["user_name"] for stop in stops] == ["ann"]
        assert await parts.journal.audit(100, names=["bob"], teams=["vision"]) == []


async def test_a_step_on_a_run_is_in_the_log_of_the_team_that_pays(hub):
    for run in list(hub.parts.ledger.runs.values()):
        step = Step(hub.now, run.user_name, "extended", run.user_name)
        await hub.parts.ledger.amend(run.stamp.run, step, extended_hours=1)
    steps = await hub.parts.journal.audit(100, teams=["vision"])
    assert [(step["subject"], step["action"]) for step in steps] == [("ann", "extended")]


async def test_the_list_of_servers_shows_an_admins_warning_after_a_crash(hub):
    run = next(run for run in hub.parts.ledger.runs.values() if run.user_name == "ann")
    event = Event("admin_warning", hub.now, run.id, {"by": "ada", "words": "Please free it"})
    await hub.parts.events.record(run.workload, Topic.ADMIN_WARNING, event)
    await hub.crash()
    await hub.boot()
    (server,) = await servers(hub, user="ann")
    assert (server.kind, "Please free it" in server.warning.message) == ("notebook", True)


def test_every_key_of_the_catalog_that_names_a_group_is_looked_at():
    schema = Catalog.model_json_schema()
    sections = [schema, *schema["$defs"].values()]
    keys = [key for each in sections for key in each.get("properties", ()) if "group" in key]
    catalog = {
        "templates": {"t": {"groups": ["a"]}},
        "quotas": {"groups": {"b": {}}},
        "teams": {"v": {"group": "c"}},
        "approvals": {"r": {"groups": ["d"], "max_hours": 1, "cap_hours": 1, "per": "day"}},
        "mode": "observe",
        "pilot_groups": ["e"],
    }
    found = [group for group, _ in groups_named(load_catalog(catalog))]
    assert found == list("abcde")
    assert len(keys) == len(found)


async def test_the_roster_reads_more_people_than_one_batch():
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        orm.Base.metadata.create_all(connection)
        db = Session(connection)
        db.execute(orm.User.__table__.insert(), [{"name": f"u{n}"} for n in range(2500)])
        last = orm.User.find(db, "u2499")
        db.add(orm.Group(name="Gr\u00dcn", users=[last]))
        db.commit()
        roster = Roster(db)
        assert list((await roster.users()).values()) == [f"u{n}" for n in range(2500)]
        assert await roster.members(["gr\u00fcn", "none"]) == {last.id: "u2499"}
        assert roster.people([last.id, 9999]) == [person_of(last)]
