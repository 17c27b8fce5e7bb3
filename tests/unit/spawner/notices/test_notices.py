"""What people are told holds now: it neither outlives its cause nor hides anything else."""

from contextlib import contextmanager, suppress

import pytest
from sqlalchemy.exc import OperationalError

from hubslice_config import load_catalog
from hubslice_config.quantities import GIB
from hubslice_spawner.notices.notice import plain
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.policy.idle import Span
from hubslice_spawner.policy.stops import Stop
from hubslice_spawner.store.events import Event
from hubslice_spawner.store.workloads import Restart, WorkloadKey
from hubslice_spawner.workloads.drivers import StartFailure
from hubslice_spawner.workloads.events import Topic
from tests.support.campus import Campus
from tests.support.simulation import HOUR

CATALOG = {
    "time_zone": "UTC",
    "pools": {"gpu": {"labels": {"pool": "gpu"}, "gpu": {"model": "A100-80GB"}}},
    "templates": {
        "timed": {"cpu": 1, "memory": "2Gi", "max_hours": 1, "extend_to_hours": 3},
        "plain": {"cpu": 1, "memory": "2Gi"},
        "card": {"pool": "gpu", "cpu": 1, "gpu": 1},
        "special": {"cpu": 1, "on_request": True},
    },
}
ANN = WorkloadKey("notebook", "1:ann", "")
DAY = 24 * HOUR


@pytest.fixture
async def hub(tmp_path):
    nodes = {"gpu-1": {"nvidia.com/gpu": 1}}
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", nodes) as hub:
        hub.people.groups["s0"] = ["class"]
        await hub.tick()
        yield hub


async def wait(hub, seconds=0):
    await hub.tick(seconds)
    for _ in range(3):
        await hub.tick()


async def start(hub, template, user="ann"):
    await hub.start(user, template)
    await wait(hub)


async def more_memory(hub, gib, hours, template="plain"):
    request = await hub.grant("ann", Wish(hours, template, memory=gib * GIB))
    await wait(hub)
    return request


async def codes(hub, user="ann"):
    return sorted(notice.code for notice in await hub.notices(user))


def run_of(hub):
    return hub.parts.ledger.runs[hub.parts.ledger.workload(ANN).last_run]


@contextmanager
def without_database(hub):
    async def away(work):
        raise OperationalError("", {}, OSError("locked"))

    hub.database.transact, usual = away, hub.database.transact
    with suppress(OperationalError):
        yield
    hub.database.transact = usual


async def use(hub, **templates):
    hub.catalog = load_catalog(CATALOG | {"templates": templates})
    await hub.parts.use(hub.catalog)


async def test_a_warning_stays_through_a_moment_without_the_node(hub):
    await start(hub, "timed")
    await wait(hub, HOUR - 600)
    (before,) = await hub.notices("ann")

    hub.set_ready("gpu-1", False)
    await wait(hub, 5)
    assert await codes(hub) == ["max_hours", "out_of_touch"]
    hub.set_ready("gpu-1", True)
    await wait(hub, 5)
    assert [notice.key for notice in await hub.notices("ann")] == [before.key]


async def test_a_shrink_just_before_the_time_limit_hides_neither(hub):
    await start(hub, "timed")
    await more_memory(hub, 4, 58 / 60, "timed")
    await wait(hub, HOUR - 22 * 60)

    assert sorted(await hub.told("ann")) == [
        "Your server will go back to 1 core and 2 GiB in 20 minutes, at 09:58 UTC, because the "
        "approved hours are over. Save your work, in case it must stop instead.",
        "Your server will stop in 22 minutes, at 10:00 UTC, because its time limit is reached. "
        "Save your work, or extend it.",
    ]
    assert sorted(body for _, body in hub.sent[-2:]) == sorted(await hub.told("ann"))
    await wait(hub, 17 * 60)
    await wait(hub, 5 * 60)
    assert hub.stopped == [("ann", run_of(hub).started_at + HOUR)], "the shrink delays nothing"


async def test_a_restart_that_fails_is_told_beside_a_warning(hub):
    await hub.grant("ann", Wish(1, "special"))
    await start(hub, "special")
    await wait(hub, HOUR - 1200)
    hub.start_failures = [StartFailure("Card: Full.")]
    options = ({"profile": "card"}, {"profile": "special"})
    hub.parts.restarts.begin(ANN, Restart("upgrade", hub.now, run_of(hub).id, *options))
    await hub.settle()
    await wait(hub)

    assert await codes(hub) == ["grant", "rolled_back"]
    assert {notice.level for notice in await hub.notices("ann")} == {"warning", "error"}


async def test_a_bookings_notice_goes_with_the_booking(hub):
    await start(hub, "card")
    number = await hub.book("card", 1, "class", 48, 50)
    assert await hub.told("ann") == [
        "Your server can run until Wednesday at 08:45. It will be stopped then, if its place is "
        "still needed for class."
    ]

    await hub.parts.booking_actions.cancel(number, "admin")
    assert await hub.told("ann") == []


async def test_a_bookings_notice_does_not_pass_to_the_next_server(hub):
    await start(hub, "card")
    await hub.book("card", 1, "class", 48, 50)
    await hub.stop("ann")
    await start(hub, "plain")
    assert await hub.told("ann") == []


async def test_back_to_its_size_goes_once_it_has_grown_again(hub):
    await start(hub, "plain")
    await more_memory(hub, 4, 1)
    await wait(hub, HOUR - 300)
    await wait(hub, 300)
    assert await hub.told("ann") == [
        "Your server is back to 1 core and 2 GiB, since the approved hours are over."
    ]

    await more_memory(hub, 8, 4)
    assert await hub.told("ann") == []


async def test_was_started_for_you_goes_with_that_server(hub):
    await start(hub, "card", "bob")
    await hub.join("ann", "card", auto_start=True)
    await hub.stop("bob")
    await wait(hub)
    assert await hub.told("ann") == ["card was started for you."]

    await hub.stop("ann")
    assert await hub.told("ann") == []
    await start(hub, "card")
    assert await hub.told("ann") == []


@pytest.mark.parametrize("then", ["leaves", "starts"])
async def test_an_offer_goes_as_soon_as_it_is_answered(hub, then):
    await start(hub, "card", "bob")
    await hub.join("ann", "card")
    await hub.stop("bob")
    assert await hub.told("ann") == ["Your turn: card is held for you until 09:10."]

    if then == "leaves":
        await hub.parts.waitlist_actions.leave(hub.people.named("ann"))
    else:
        await hub.start("ann", "card")
    assert await hub.told("ann") == []


async def test_a_place_that_passed_on_is_not_told_again_after_the_next(hub):
    await start(hub, "card", "bob")
    await hub.join("ann", "card")
    await hub.stop("bob")
    await wait(hub, 601)
    assert await codes(hub) == ["passed_on"]

    await start(hub, "card", "bob")
    await hub.join("ann", "card")
    await hub.parts.waitlist_actions.leave(hub.people.named("ann"))
    assert await codes(hub) == []


@pytest.mark.parametrize("after", [0, 60, HOUR])
async def test_a_revoked_template_says_so_and_gives_five_minutes(hub, after):
    request = await hub.grant("ann", Wish(4, "special"))
    await start(hub, "special")
    await wait(hub, after)
    await hub.parts.grant_table.end(request.grant_id, "revoked", "admin")
    revoked_at = hub.now
    for _ in ("at once", "after a crash"):
        (told,) = await hub.told("ann")
        assert "will stop in 5 minutes" in told
        assert "because an admin revoked its grant" in told
        await hub.crash()
        await hub.boot()
        await wait(hub)

    await wait(hub, 299)
    await wait(hub, 1)
    assert hub.stopped[0] == ("ann", revoked_at + 300)
    assert run_of(hub).stop_reason == "an admin revoked its grant"


@pytest.mark.parametrize("after", [0, 60, HOUR])
async def test_a_revoked_size_says_so_and_gives_five_minutes(hub, after):
    await start(hub, "plain")
    request = await more_memory(hub, 4, 4)
    await wait(hub, after)
    await hub.parts.grant_table.end(request.grant_id, "revoked", "admin")
    await wait(hub)
    (told,) = await hub.told("ann")
    assert "go back to 1 core and 2 GiB in 5 minutes" in told
    assert "because an admin revoked its grant" in told

    await wait(hub, 299)
    assert hub.parts.pods.by_key["hub/ann-"].size.memory == 4 * GIB
    await wait(hub, 1)
    assert await hub.told("ann") == [
        "Your server is back to 1 core and 2 GiB, since an admin revoked its grant."
    ]


async def test_a_later_grant_that_runs_out_is_not_called_revoked(hub):
    await start(hub, "plain")
    request = await more_memory(hub, 4, 4)
    await hub.parts.grant_table.end(request.grant_id, "revoked", "admin")
    await wait(hub, 61)
    await more_memory(hub, 4, 1)
    await wait(hub, HOUR - 300)
    await wait(hub, 300)
    assert (await hub.told("ann"))[0].endswith("since the approved hours are over.")


async def test_a_second_cause_gets_five_minutes_of_its_own(hub):
    await start(hub, "timed")
    await wait(hub, HOUR - 240)
    await hub.parts.ledger.amend(run_of(hub).id, extended_hours=1)
    hours = {"timed": CATALOG["templates"]["timed"] | {"hours": {"open": "12:00-13:00"}}}
    await hub.parts.use(load_catalog(CATALOG | {"templates": hours}))
    await wait(hub)
    assert hub.stopped == []
    assert "in 5 minutes, at 10:01 UTC, because its opening" in (await hub.told("ann"))[0]


@pytest.mark.parametrize("kind", ["template", "size"])
async def test_more_time_is_good_until_its_real_end(hub, kind):
    wish = Wish(2, "special") if kind == "template" else Wish(2, "plain", memory=4 * GIB)
    began, states = hub.now, hub.parts.request_states
    if kind == "template":
        first = await hub.grant("ann", wish)
        assert states.of(first).end == (began + 14 * DAY, True), "unused, it is to be used by then"
    await start(hub, wish.template)
    first = first if kind == "template" else await more_memory(hub, 4, 2)
    await wait(hub, 600)
    more = [await hub.grant("ann", Wish(n, wish.template, memory=wish.memory)) for n in (1, 3)]

    ends = [states.of(request).end for request in (first, *more)]
    assert ends == [(began + hours * HOUR, False) for hours in (2, 3, 6)]
    (coming,) = await hub.parts.stop_planner.coming(run_of(hub))
    assert coming.stop.at == began + 6 * HOUR


async def test_a_decision_is_news_for_an_hour_and_so_is_its_revocation(hub):
    async def news():
        request = await hub.parts.request_table.get(number)
        notice = states.news_of(request, states.of(request))
        return notice and notice.message

    request, states = await hub.grant("ann", Wish(84, "special")), hub.parts.request_states
    number = request.id
    assert await news() == (
        "Approved by admin: special for 84 hours. Pick it when you start your server."
    )
    await wait(hub, HOUR)
    assert await news() is None
    await hub.parts.grant_table.end(request.grant_id, "revoked", "admin")
    assert await news() == "Revoked: special for 84 hours."


@pytest.mark.parametrize(
    ("hours", "words"),
    [
        (0.33, "0.33 hours"),
        (84, "84 hours"),
        (180, "180 hours"),
        (96, "4 days"),
        (1.25, "1.25 hours"),
        (5 / 3, "100 minutes"),
    ],
)
async def test_a_grants_length_is_exact_in_the_audit_log(hub, hours, words):
    await hub.grant("ann", Wish(hours, "special"))
    details = {step["action"]: step["detail"] for step in await hub.parts.journal.audit(9)}
    assert details["requested"] == details["granted"] == f"special for {words}"


async def test_a_withdrawn_warning_stays_away_whatever_could_not_be_written(hub):
    await start(hub, "timed")
    await wait(hub, HOUR - 600)
    await hub.parts.ledger.amend(run_of(hub).id, extended_hours=1)
    with without_database(hub):
        await hub.parts.stop_controller.reconcile()
    await hub.crash()
    await hub.boot()

    assert run_of(hub).warnings, "the database still has it"
    assert await hub.told("ann") == []


async def test_an_event_that_cannot_be_written_is_shown_and_saved_later(hub):
    await start(hub, "plain")
    event = Event("admin_warning", hub.now, run_of(hub).id, {"by": "ada", "words": "{hm}"})
    with without_database(hub):
        await hub.parts.events.record(ANN, Topic.ADMIN_WARNING, event)
    for _ in ("at once", "after a crash"):
        assert await hub.told("ann") == ["Your server has a warning from an admin, ada: {hm}."]
        await hub.parts._store.events.reconcile()
        await hub.crash()
        await hub.boot()

    await hub.stop("ann")
    assert await hub.told("ann") == []


async def test_why_it_stopped_is_told_until_the_next_start_and_then_only_inside(hub):
    async def inside():
        notices = await hub.parts.notices.for_workload(hub.people.named("ann"), ANN, running=True)
        return [notice.message for notice in notices]

    await start(hub, "plain")
    run, why = run_of(hub), "4 Jan, 09:00 UTC: Your server was stopped because it was ordered."
    assert hub.parts.workload_notices.ending_of(ANN, run.id) is None
    for _ in range(2):  # twice is once
        await hub.parts.stopper.force(run, Stop(hub.now, "admin", "it was ordered"), "ada")
    assert hub.parts.workload_notices.ending_of(ANN, run.id)[-1] in why
    assert len(await hub.parts.journal.interventions(9)) == 1
    await hub.stop("ann")
    assert await hub.told("ann") == [why]

    await start(hub, "plain")
    assert (await hub.told("ann"), await inside()) == ([], [f"About your last run. {why}"])
    await wait(hub, HOUR)
    assert await inside() == []
    await hub.stop("ann")
    assert await hub.told("ann") == []


async def test_a_second_round_of_warnings_is_new_and_each_stays_the_same_meanwhile(hub):
    async def key():
        (notice,) = await hub.notices("ann")
        return notice.key

    await start(hub, "timed")
    hub.now += HOUR - 200
    first = await key()  # before the controller has recorded it
    hub.now += 8
    assert await key() == first
    await wait(hub, 8)
    assert await key() == first

    await hub.parts.run_actions.extend(run_of(hub), 1, "ann")
    await wait(hub)
    await wait(hub, HOUR)
    assert await key() != first


async def test_no_warning_promises_time_beyond_the_first_stop(hub):
    timed = CATALOG["templates"]["timed"] | {"hours": {"open": "08:00-10:28"}}
    await use(hub, timed=timed)
    await start(hub, "timed")
    await wait(hub, HOUR - 300)
    await wait(hub, 240)
    coming = await hub.parts.stop_planner.coming(run_of(hub))
    assert [each.stop.code for each in coming] == ["max_hours", "closing"]
    (later,) = [text for text in await hub.told("ann") if "10:28" in text]
    assert later.startswith("If your server runs on past 10:00 UTC, it will stop at 10:28 UTC")
    assert [body for _, body in hub.sent if "10:28" in body] == [later]

    await hub.parts.run_actions.extend(run_of(hub), 1, "ann")
    (warning,) = await hub.told("ann")
    assert warning.startswith("Your server will stop in 29 minutes, at 10:28")


async def test_a_late_revocation_promises_no_time_beyond_the_time_limit(hub):
    await use(hub, special={"cpu": 1, "on_request": True, "max_hours": 1})
    request = await hub.grant("ann", Wish(4, "special"))
    await start(hub, "special")
    for seconds in (1800, 1500, 240):
        await wait(hub, seconds)
    await hub.parts.granting.revoke(request.grant_id, "admin")
    await wait(hub)
    assert hub.sent[-1][1].startswith(
        "If your server runs on past 10:00 UTC, it will stop at 10:04"
    )


async def test_a_stop_just_behind_another_keeps_its_time(hub):
    await use(hub, timed=CATALOG["templates"]["timed"] | {"hours": {"open": "08:00-10:01"}})
    await start(hub, "timed")
    closes_at = hub.now + HOUR + 60
    for seconds in (1800, 1500, 70, 70, 70, 70):
        await wait(hub, seconds)
        assert (await hub.parts.stop_planner.coming(run_of(hub)))[1].stop.at == closes_at


async def test_an_idle_warning_leaves_that_of_the_time_limit_standing(hub):
    idle = {"after_minutes": 35, "grace_minutes": 15, "only_when_waiting": False}
    await use(hub, card=CATALOG["templates"]["card"] | {"max_hours": 1, "idle": idle})
    await start(hub, "card")
    seen, keys = set(), set()
    for minute in range(1, 50):
        hub.now += 60
        hub.parts.usage.record(run_of(hub), [Span(60, 0, 1, 0, 0, 0, minute == 45)], hub.now)
        await wait(hub)
        notices = {notice.code: notice.key for notice in await hub.notices("ann")}
        seen |= notices.keys()
        keys |= {notices["max_hours"]} if minute >= 30 else set()
    assert (seen, len(keys)) == ({"idle", "max_hours"}, 1)
    assert sum("time limit" in body for _, body in hub.sent) == 1


async def test_a_run_that_outlasts_a_failed_restart_ends_for_its_own_reason(hub, monkeypatch):
    async def fails(key):
        raise RuntimeError

    await start(hub, "timed")
    run_id = run_of(hub).id
    with monkeypatch.context() as patch:
        patch.setattr(hub.drivers["notebook"], "stop", fails)
        hub.parts.restarts.begin(ANN, Restart("upgrade", hub.now, run_id, {"profile": "card"}, {}))
        await hub.settle()
    assert await codes(hub) == ["restart_failed"]
    for seconds in (1800, 1500, 300):
        await wait(hub, seconds)
    hub.delete("ann")
    await hub.settle()
    reason = "4 Jan, 10:00 UTC: Your server was stopped because its time limit is reached."
    assert plain(hub.parts.workload_notices.ending_of(ANN, run_id)) == reason
    assert await hub.told("ann") == [reason]


async def test_a_booking_that_returns_late_spares_a_run_whose_notice_had_gone(hub):
    await start(hub, "card")
    await hub.book("card", 1, "class", 48, 50)
    await use(hub, plain=CATALOG["templates"]["plain"])
    await wait(hub)
    await wait(hub, 47 * HOUR)
    await use(hub, **CATALOG["templates"])
    for _ in range(12):
        await wait(hub, 600)
    assert (hub.stopped, await hub.told("ann")) == ([], [])


async def test_small_extensions_do_not_put_off_another_stop(hub):
    timed = CATALOG["templates"]["timed"] | {"hours": {"open": "08:00-10:03"}}
    await use(hub, timed=timed)
    await start(hub, "timed")
    await wait(hub, HOUR - 300)
    await wait(hub, 240)
    for _ in range(10):
        if not hub.stopped:
            await hub.parts.run_actions.extend(run_of(hub), 1 / 60, "ann")
            await wait(hub, 60)
    assert run_of(hub).stop_code == "closing"


@pytest.mark.parametrize(("longest", "told"), [(96, 1), (40, 0)])
async def test_a_booking_is_told_of_if_an_extension_could_reach_it(hub, longest, told):
    await use(
        hub, card=CATALOG["templates"]["card"] | {"max_hours": 24, "extend_to_hours": longest}
    )
    await start(hub, "card")
    await hub.book("card", 1, "class", 48, 50)
    assert (await codes(hub), len(hub.sent)) == (["booking"] * told, told)


async def test_an_automatic_start_that_fails_late_is_told_until_the_next_start(hub, monkeypatch):
    async def fails_once_ready(key, options):
        await hub.start("ann", "card")
        await hub.parts.waitlist_controller.reconcile()
        hub.parts.recorder.note_stop(run_of(hub).id)
        hub.delete("ann")
        return StartFailure("Jupyter did not answer.")

    await start(hub, "card", "bob")
    await hub.join("ann", "card", auto_start=True)
    monkeypatch.setattr(hub.drivers["notebook"], "start", fails_once_ready)
    await hub.stop("bob")
    assert await hub.told("ann") == [
        "card did not start, so try it yourself. Jupyter did not answer."
    ]
    await start(hub, "plain")
    assert await hub.told("ann") == []
