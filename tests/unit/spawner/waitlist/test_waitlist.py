"""The line, on an injected clock."""

import random
import time

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.workloads.drivers import StartFailure
from tests.support.campus import Campus
from tests.support.simulation import HOUR, timestamp

SMALL, LARGE, CARD = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb", "nvidia.com/gpu"
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "mig": {"labels": {"pool": "mig"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "whole": {"labels": {"pool": "whole"}, "gpu": {"model": "H100-80GB"}},
    },
    "templates": {
        "plain": {"pool": "cpu", "cpu": 1},
        "slice": {"pool": "mig", "cpu": 1, "gpu": {"mig": "1g.10gb"}},
        "timed": {"pool": "mig", "cpu": 1, "gpu": {"mig": "1g.10gb"}, "max_hours": 2},
        "train": {"pool": "mig", "cpu": 6, "gpu": {"mig": "3g.40gb"}},
        "one": {"pool": "whole", "cpu": 1, "gpu": 1},
        "four": {"pool": "whole", "cpu": 1, "gpu": 4},
        "special": {"pool": "mig", "cpu": 1, "gpu": {"mig": "1g.10gb"}, "on_request": True},
    },
    "quotas": {"users": {"tight": {"gpus": 1}}},
}
NODES = {
    "cpu-1": {},
    "mig-1": {SMALL: 1, LARGE: 1, "cpu": "7"},
    "whole-1": {CARD: 4},
    "whole-2": {CARD: 4},
}


@pytest.fixture
async def campus(tmp_path):
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", NODES) as campus:
        yield campus


async def line_up(campus, template, holder, *waiters):
    await campus.start(holder, template)
    for waiter in waiters:
        await campus.join(waiter, template)
    await campus.tick()


async def test_a_full_card_offers_the_line_with_the_position(campus):
    await line_up(campus, "slice", "ann", "bob", "cy")
    newcomer, second = await campus.card("dee", "slice"), await campus.card("cy", "slice")
    assert (newcomer.position, newcomer.in_line) == (3, False)
    assert newcomer.reason == "All are in use. 2 are waiting. Join the line, or try again later."
    assert second.status == "Full: you are number 2 in line"
    assert (await campus.card("dee", "timed")).position == 3, "one line for one resource"
    assert (await campus.card("dee", "train")).state == "available"


async def test_a_freed_slice_is_nobody_elses_even_before_anyone_is_told(campus):
    await line_up(campus, "slice", "ann", "bob", "cy")
    campus.delete("ann")
    for passer_by, template in [("dee", "slice"), ("dee", "timed"), ("cy", "slice")]:
        assert (await campus.start(passer_by, template)).refused
    await campus.tick()
    assert campus.waitlist_notice("bob") == "Your turn: slice is held for you until 09:10."
    assert (await campus.card("bob", "slice")).status == "Held for you until 09:10"
    assert not (await campus.start("bob", "slice")).refused
    await campus.tick()
    assert campus.waitlist_notice("bob") is None
    assert (await campus.card("cy", "slice")).position == 1


async def test_both_judgements_of_a_start_see_its_hold(campus):
    await line_up(campus, "slice", "ann", "bob", "cy")
    campus.delete("ann")
    candidate, _ = campus.candidate("slice")
    for _ in range(2):
        admission = campus.parts.admission.admit(await campus.payers("bob"), candidate, "hub/bob-")
        assert admission.stamp
        assert not admission.avoid
        await campus.tick()
    assert campus.holders() == []
    campus.parts.reservations.release("hub/bob-", admission.stamp.run)
    await campus.tick()
    assert campus.holders() == ["bob"], "a start that fails costs no place"


async def test_an_unclaimed_hold_passes_on(campus):
    await line_up(campus, "slice", "ann", "bob", "cy")
    campus.delete("ann")
    await campus.tick()
    await campus.tick(599)
    assert campus.holders() == ["bob"]
    await campus.tick(1)
    assert campus.holders() == ["cy"]
    assert "has passed on" in campus.waitlist_notice("bob")
    assert (await campus.start("bob", "slice")).refused


async def test_someone_over_quota_blocks_nobody_and_keeps_their_place(campus):
    await line_up(campus, "slice", "ann", "tight", "cy", "dee")
    await campus.start("tight", "one", server="other")
    campus.delete("ann")
    await campus.tick()
    assert campus.holders() == ["cy"]
    await campus.start("cy", "slice")
    await campus.tick()
    campus.delete("tight", "other")
    campus.delete("cy")
    await campus.tick()
    assert campus.holders() == ["tight"]


async def test_small_starts_do_not_starve_a_large_one(campus):
    users = [f"u{number}" for number in range(8)]
    for user in users:
        await campus.start(user, "one")
    await campus.join("big", "four")
    rng, running = random.Random(1), list(users)
    for turn in range(60):
        campus.delete(running.pop(rng.randrange(len(running))))
        await campus.tick(1)
        if campus.holders():
            break
        if not (await campus.start(f"new{turn}", "one")).refused:
            running.append(f"new{turn}")
    assert campus.holders() == ["big"]
    assert any(user.startswith("new") for user in running), "the other node stays in use"
    assert not (await campus.start("big", "four")).refused


async def test_a_passer_by_is_steered_off_the_node_that_is_being_cleared(campus):
    for number in range(8):
        await campus.start(f"u{number}", "one")
    await campus.join("big", "four")
    for user in ("u0", "u1", "u4", "u5", "u6"):
        campus.delete(user)
    await campus.start("late", "one")
    await campus.start("later", "one")
    assert campus.node_of("late") == campus.node_of("later") == campus.node_of("u2")
    assert (await campus.start("last", "one")).refused


async def test_a_node_with_another_tenants_pod_is_not_the_one_to_wait_for(campus):
    campus.add_tenant("service", "whole-1", {CARD: 1})
    for number in range(7):
        await campus.start(f"u{number}", "one")
    await campus.join("big", "four")
    for user in ("u0", "u1", "u2", "u3"):
        campus.delete(user)
    assert (await campus.card("late", "one")).free == 3
    await campus.start("late", "one")
    assert campus.node_of("late") == "whole-1"


async def test_waiting_for_one_size_leaves_the_cores_to_another(campus):
    await line_up(campus, "train", "ann", "bob")
    assert not (await campus.start("cy", "slice")).refused


async def test_the_estimate_follows_known_ends_only(campus):
    await line_up(campus, "timed", "ann", "bob")
    assert "Your turn should come by 11:00." in (await campus.card("bob", "timed")).reason
    assert "Your turn would come by 13:00." in (await campus.card("cy", "slice")).reason
    await campus.join("cy", "slice")
    assert "turn" not in (await campus.card("dee", "slice")).reason


async def test_an_automatic_start_never_replaces_a_running_server(campus):
    await campus.start("ann", "slice")
    await campus.start("bob", "plain")
    await campus.join("bob", "slice", auto_start=True)
    await campus.join("cy", "slice", auto_start=True)
    campus.delete("ann")
    await campus.tick()
    assert (campus.holders(), campus.node_of("bob")) == (["bob"], "cpu-1")
    with pytest.raises(Refused, match="would have to be stopped"):
        await campus.parts.waitlist_actions.start(campus.people.named("bob"), replace=False)
    await campus.parts.waitlist_actions.start(
        campus.people.named("bob"), replace=True, lose_home=True
    )
    await campus.tick()
    assert campus.node_of("bob") == "mig-1"

    await campus.tick()
    campus.delete("bob")
    await campus.tick()
    await campus.tick()
    assert (campus.node_of("cy"), campus.waitlist_notice("cy")) == (
        "mig-1",
        "slice was started for you.",
    )


async def test_after_an_expired_login_the_place_waits_for_a_click(campus):
    await campus.start("ann", "slice")
    await campus.join("bob", "slice", auto_start=True)
    campus.start_failures = [StartFailure("Log in again.")]
    campus.delete("ann")
    await campus.tick()
    await campus.tick(60)
    assert campus.holders() == ["bob"]
    assert campus.waitlist_notice("bob") == "slice did not start, so try it yourself. Log in again."


async def test_the_line_and_a_hold_outlast_a_crash(database_url):
    async with Campus(CATALOG, database_url, NODES) as campus:
        await line_up(campus, "slice", "ann", "bob", "cy")
        campus.delete("ann")
        await campus.tick()
        await campus.crash()
        await campus.tick(HOUR)
        await campus.boot()
        assert (await campus.start("dee", "slice")).refused
        await campus.tick()
        assert campus.waitlist_notice("bob") == "Your turn: slice is held for you until 10:10."
        assert (await campus.card("cy", "slice")).position == 1


async def test_the_line_follows_the_nodes(campus):
    await line_up(campus, "slice", "ann", "bob", "cy", "dee")
    campus.add_node("mig-2", {SMALL: 2})
    await campus.tick()
    assert campus.holders() == ["bob", "cy"]
    campus.add_node("mig-2", {SMALL: 1})
    await campus.tick()
    assert campus.holders() == ["bob"]
    assert "you keep your place in line" in campus.waitlist_notice("cy")
    assert (await campus.card("cy", "slice")).position == 1


async def test_a_place_lapses(campus):
    await line_up(campus, "slice", "ann", "bob")
    await campus.tick(24 * HOUR)
    assert (
        campus.waitlist_notice("bob") == "Your place in line for slice has lapsed after 24 hours."
    )


async def test_who_may_not_join(campus):
    await line_up(campus, "slice", "ann", "bob")
    for user, template, status, why in [
        ("ann", "slice", 409, "has that template already"),
        ("bob", "timed", 409, "You are in line for slice"),
        ("cy", "special", 403, "Needs approval"),
        ("tight", "four", 403, "Over your quota"),
        ("cy", "nothing", 400, "There is no template"),
    ]:
        with pytest.raises(Refused, match=why) as refusal:
            await campus.join(user, template)
        assert refusal.value.status == status
    for _ in range(28):
        await campus.join("bob", "slice")
    with pytest.raises(Refused, match="30 times within an hour"):
        await campus.join("bob", "slice")
    assert (await campus.card("bob", "slice")).position == 1


@pytest.mark.parametrize("seed", range(5))
async def test_whatever_happens_a_hold_can_be_taken_and_none_is_given_out_of_turn(campus, seed):
    rng, order = random.Random(seed), []
    for step in range(120):
        user, template = f"u{step}", rng.choice(["one", "one", "four", "slice", "train"])
        if (await campus.start(user, template)).refused:
            await campus.join(user, template)
            order.append((user, template))
        for key in rng.sample(sorted(campus.pods), min(len(campus.pods), rng.choice([0, 1, 2]))):
            campus.delete(key[4:-1])
        await campus.tick(1)
        for holder in campus.holders():
            entry = next(each for each in order if each[0] == holder)
            before = [who for who, what in order[: order.index(entry)] if what == entry[1]]
            assert set(before) <= set(campus.holders())
            if rng.random() < 0.5:
                assert not (await campus.start(*entry)).refused
                order.remove(entry)
                await campus.tick()


async def recatalog(campus, **sections):
    merged = {name: CATALOG.get(name, {}) | more for name, more in sections.items()}
    campus.catalog = load_catalog(CATALOG | merged)
    await campus.parts.use(campus.catalog)


@pytest.mark.parametrize("template", ["slice", "loose"])
async def test_a_start_that_may_wait_for_a_node_does_not_get_a_held_place(campus, template):
    pools = {"mig": CATALOG["pools"]["mig"] | {"autoscale": {"max_nodes": 1}}}
    loose = {"cpu": 1, "gpu": {"mig": "1g.10gb"}, "pool": "any"}
    pools["any"] = pools["mig"] | {"labels": {"mig": "true"}}
    await recatalog(campus, pools=pools, templates={"loose": loose})
    campus.nodes["mig-1"]["metadata"]["labels"]["mig"] = "true"
    await campus.crash()
    await campus.boot()
    await line_up(campus, "slice", "ann", "bob")
    campus.delete("ann")
    await campus.tick()
    candidate, _ = campus.candidate(template)
    for _ in range(2):
        admission = campus.parts.admission.admit(await campus.payers("dee"), candidate, "hub/dee-")
        assert admission.decision.refused if template == "slice" else admission.avoid == ["mig-1"]
        await campus.tick()
        assert campus.holders() == ["bob"]


async def test_at_opening_the_line_goes_before_a_passer_by(campus):
    await recatalog(campus, pools={"mig": CATALOG["pools"]["mig"] | {"hours": "09:00-10:00"}})
    await line_up(campus, "slice", "ann", "bob")
    await campus.tick(HOUR)
    campus.delete("ann")
    await campus.tick(23 * HOUR - 1)
    assert campus.holders() == []
    campus.now += 1
    assert (await campus.start("dee", "slice")).refused
    assert not (await campus.start("bob", "slice")).refused


async def test_the_server_that_would_be_replaced_is_not_in_its_owners_way(campus):
    for user in ("u0", "u1", "u2", "ann", "u4"):
        await campus.start(user, "one")
    await campus.join("ann", "four")
    for user in ("u0", "u1", "u2"):
        campus.delete(user)
    await campus.tick()
    assert campus.holders() == ["ann"]
    assert (await campus.card("dee", "one")).free == 3
    await campus.parts.waitlist_actions.start(
        campus.people.named("ann"), replace=True, lose_home=True
    )
    await campus.tick()
    assert campus.parts.pods.by_key["hub/ann-"].stamp.template == "four"


async def test_nobody_gets_round_the_line_by_way_of_their_own_server(campus):
    await line_up(campus, "timed", "ann", "bob")
    await campus.join("ann", "slice")
    await campus.tick()
    assert campus.holders() == []


async def test_a_start_that_fails_late_and_on_its_node_costs_no_place_once(campus):
    await line_up(campus, "slice", "ann", "bob", "cy")
    campus.delete("ann")
    for holder in ("bob", "cy"):
        await campus.tick()
        await campus.start("bob", "slice", bind=False)
        campus.pods["hub/bob-"]["spec"]["nodeName"] = "mig-1"
        scheduled = {"type": "PodScheduled", "status": "True"}
        since = {"lastTransitionTime": timestamp(campus.now)}
        campus.pods["hub/bob-"]["status"]["conditions"] = [scheduled | since]
        campus.retell("MODIFIED", "bob")
        await campus.tick()
        await campus.tick(601)
        campus.delete("bob")
        await campus.tick()
        assert campus.holders() == [holder]


async def test_a_stale_page_does_not_stop_the_server_that_the_turn_brought(campus):
    await line_up(campus, "slice", "ann", "bob")
    campus.delete("ann")
    await campus.tick()
    await campus.start("bob", "slice")
    uid = campus.parts.pods.by_key["hub/bob-"].uid
    await campus.parts.waitlist_actions.start(
        campus.people.named("bob"), replace=True, lose_home=True
    )
    await campus.tick()
    assert campus.parts.pods.by_key["hub/bob-"].uid == uid


async def test_a_server_is_wanted_only_by_someone_who_could_use_its_node(campus):
    await recatalog(campus, templates={"huge": {"cpu": 60}})
    await campus.start("ann", "slice")
    for user in ("u0", "u1", "u2"):
        await campus.start(user, "huge")
    await campus.join("bob", "huge")
    line, servers = campus.parts.waitlist, campus.parts.pods.by_key
    assert line.waits_for(servers["hub/u0-"])
    assert not line.waits_for(servers["hub/ann-"])
    await campus.join("cy", "timed")
    assert line.waits_for(servers["hub/ann-"])


async def test_those_who_wait_for_the_same_claim_one_node_whatever_their_sizes(campus):
    await recatalog(campus, templates={"wide": CATALOG["templates"]["four"] | {"cpu": 2}})
    for number in range(8):
        await campus.start(f"u{number}", "one")
    await campus.join("big", "four")
    await campus.join("bigger", "wide")
    for user in ("u0", "u1", "u4"):
        campus.delete(user)
    assert (await campus.card("dee", "one")).free == 1


async def test_waiting_for_the_namespaces_gpus_leaves_its_cores_to_others(campus):
    hard = {f"requests.{CARD}": "1", "requests.cpu": "4"}
    await campus.start("ann", "one")
    campus.set_quota(hard, {f"requests.{CARD}": "1", "requests.cpu": "1"})
    for user in ("bob", "cy", "dee", "eve"):
        await campus.join(user, "one")
    await campus.tick()
    assert campus.holders() == []
    assert not (await campus.card("fay", "plain")).refused
    assert campus.parts.waitlist.waits_for(campus.parts.pods.by_key["hub/ann-"])
    campus.set_quota(hard | {f"requests.{CARD}": "3"}, {f"requests.{CARD}": "1"})
    assert (await campus.card("fay", "one")).refused
    await campus.tick()
    assert campus.holders() == ["bob", "cy"]


async def test_without_a_time_zone_an_offer_names_the_hubs(campus):
    await campus.parts.use(load_catalog(CATALOG | {"time_zone": None}))
    await line_up(campus, "slice", "ann", "bob")
    campus.delete("ann")
    await campus.tick()
    until = time.strftime("%H:%M %Z", time.localtime(campus.now + 600))
    assert campus.waitlist_notice("bob") == f"Your turn: slice is held for you until {until}."


async def test_a_server_that_answered_and_was_stopped_at_once_has_had_its_turn(campus):
    users = [f"u{number}" for number in range((await campus.card("ann", "slice")).free)]
    for user in users:
        await campus.start(user, "slice")
    for user in ("ann", "bob"):
        await campus.join(user, "slice")
    await campus.stop(users[0])
    await campus.start("ann", "slice")
    campus.parts.recorder.note_answer(campus.parts.pods.by_key["hub/ann-"].stamp.run)
    await campus.stop("ann")
    assert campus.holders() == ["bob"]
