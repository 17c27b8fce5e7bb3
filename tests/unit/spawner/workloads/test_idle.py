"""Servers' reports and idle reclaim, on an injected clock."""

import itertools
import random

import pytest

from hubslice_config import CatalogError, load_catalog
from hubslice_spawner.policy.idle import IdleTerms, Span
from hubslice_spawner.policy.stamp import Stamp
from hubslice_spawner.workloads.usage import Reading
from tests.support.simulation import Simulation

GPU = {"cpu": 1, "gpu": {"mig": "1g.10gb"}}
CATALOG = {
    "time_zone": "UTC",
    "templates": {
        "plain": GPU,
        "watched": GPU | {"idle": {"after_minutes": 20, "max_keeps": 1}},
        "polite": GPU | {"idle": {"after_minutes": 20, "only_when_waiting": True}},
    },
}
IDLE = Span(60, cpu=0.02, memory=1000, gpu=0, gpu_memory=500, gpu_peak=0.01, input=False)


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        hub.began = hub.now
        yield hub


async def start(hub, template):
    await hub.start("ann", template)
    await hub.tick()


def the_run(hub):
    (run,) = hub.parts.ledger.runs.values()
    return run


async def live(hub, minutes, span=IDLE):
    """With a report each minute, or none if `span` is None."""
    for _ in range(minutes):
        if hub.stopped:
            return
        hub.now += 60
        if span:
            hub.parts.usage.record(the_run(hub), [span], hub.now)
        await hub.tick()


def stopped_after(hub):
    return (hub.stopped[0][1] - hub.began) / 60 if hub.stopped else None


def warned_after(hub):
    return [(at - hub.began) / 60 for at, text in hub.sent if "will stop" in text]


async def test_an_idle_gpu_is_warned_about_and_then_released(hub):
    await start(hub, "watched")
    await live(hub, 19)
    assert await hub.parts.stop_planner.earliest(the_run(hub)) is None
    await live(hub, 30)

    assert (warned_after(hub), stopped_after(hub)) == ([20, 30], 35)
    assert hub.sent[0][1] == (
        "Your server will stop in 15 minutes, at 09:35 UTC, because its GPU has been idle for over "
        '20 minutes. Use it, or press "Keep it".'
    )
    hub.delete("ann")
    await hub.tick()
    assert [row["end_reason"] for row in await hub.rows()] == ["idle"]


async def test_a_template_that_does_not_opt_in_keeps_its_gpu(hub):
    await start(hub, "plain")
    await live(hub, 120)
    assert (hub.sent, hub.stopped) == ([], [])


@pytest.mark.parametrize(
    "change",
    [
        {"cpu": 0.1},
        {"gpu_peak": 0.05},
        {"input": True},
        {"cpu": None},
        {"gpu": None, "gpu_peak": None},
        {"input": None},
    ],
    ids=str,
)
async def test_work_input_or_a_missing_figure_takes_the_warning_back(hub, change):
    await start(hub, "watched")
    await live(hub, 33)
    await live(hub, 1, IDLE._replace(**change))
    assert await hub.told("ann") == []
    await live(hub, 60)
    assert stopped_after(hub) == 34 + 35


async def test_a_gap_in_the_reports_is_not_idle(hub):
    await start(hub, "watched")
    await live(hub, 19)
    await live(hub, 1, None)
    await live(hub, 60)
    assert stopped_after(hub) == 20 + 35


async def test_a_server_that_falls_silent_under_a_warning_is_not_stopped(hub):
    await start(hub, "watched")
    await live(hub, 34)
    await live(hub, 120, None)
    assert (hub.stopped, await hub.told("ann")) == ([], [])


async def test_input_just_before_the_deadline_is_waited_for(hub):
    await start(hub, "watched")
    await live(hub, 34)
    await hub.tick(70)
    assert not hub.stopped
    hub.parts.usage.record(the_run(hub), [IDLE._replace(seconds=70, input=True)], hub.now)
    await live(hub, 5)
    assert (hub.stopped, await hub.told("ann")) == ([], [])


async def test_after_a_restart_of_the_hub_idleness_is_shown_anew(hub):
    await start(hub, "watched")
    await live(hub, 33)
    await hub.crash()
    await hub.tick(600)
    await hub.boot()
    await hub.tick()
    assert await hub.told("ann") == []
    await live(hub, 60)
    assert stopped_after(hub) == 43 + 35


async def test_keeping_starts_the_time_again_up_to_the_cap(hub):
    await start(hub, "watched")
    book = hub.parts.usage
    await live(hub, 10)
    assert book.keeps_left(the_run(hub), hub.now) is None
    await live(hub, 15)
    assert book.keeps_left(the_run(hub), hub.now) == 1
    await hub.parts.ledger.amend(the_run(hub).stamp.run, kept_at=hub.now, times_kept=1)
    await hub.tick()
    assert await hub.told("ann") == []

    await live(hub, 20)
    assert book.keeps_left(the_run(hub), hub.now) == 0
    assert hub.sent[-1][1].endswith("Use it to keep it, or save your work.")
    await live(hub, 60)
    assert stopped_after(hub) == 25 + 35


async def test_set_to_wait_for_demand_it_gives_a_whole_grace_from_then(hub):
    await start(hub, "polite")
    await live(hub, 120)
    assert hub.sent == []

    def stop_in(minutes_later, someone_waits):
        hub.now += 60 * minutes_later
        hub.parts.usage.record(the_run(hub), [IDLE] * minutes_later, hub.now)
        stop = hub.parts.usage.stop_of(the_run(hub), hub.now, someone_waits)
        return stop and (stop.at - hub.now) / 60

    course = [(1, True), (10, True), (1, False), (1, True), (15, True)]
    assert [stop_in(*step) for step in course] == [15, 5, None, 15, 0]


async def test_a_server_cannot_claim_more_time_than_has_passed(hub):
    await start(hub, "watched")
    for _ in range(10):
        hub.now += 60
        hub.parts.usage.record(the_run(hub), [IDLE._replace(seconds=900)] * 15, hub.now)
    assert hub.parts.usage.stop_of(the_run(hub), hub.now, True) is None
    assert hub.parts.usage.recent(the_run(hub).stamp.run, hub.now).seconds == 600


async def test_readings_never_overlap_whatever_is_sent(hub):
    await start(hub, "plain")
    heard, dice = [], random.Random(1)
    hub.parts.usage.listeners.append(lambda _, reading: heard.append(reading))
    for _ in range(300):
        hub.now += dice.choice([-30, 0, 1, 60, 61, 500, 4000])
        spans = [Span(dice.choice([0.2, 59.7, 60, 900])) for _ in range(dice.randint(1, 15))]
        hub.parts.usage.record(the_run(hub), spans, hub.now)
    assert len(heard) > 300
    assert heard[0].at - heard[0].seconds >= hub.began
    for one, following in itertools.pairwise(heard):
        assert one.at <= following.at - following.seconds < following.at


async def test_recent_use_is_the_mean_of_what_was_measured_while_it_is_fresh(hub):
    await start(hub, "plain")
    book, run = hub.parts.usage, the_run(hub).stamp.run
    assert book.recent(run, hub.now) is None
    await live(hub, 30, Span(60, cpu=8, gpu=1))
    await live(hub, 5, Span(60, cpu=1, memory=100))
    await live(hub, 10, Span(60, cpu=4))
    assert book.recent(run, hub.now + 600) == Reading(hub.now, 900, 3, 100, None, None)
    assert book.recent(run, hub.now + 601) is None


async def test_reports_never_affect_a_charge(hub):
    await start(hub, "plain")
    await live(hub, 60, Span(60, cpu=64, memory=2**40, gpu=1))
    hub.delete("ann")
    await hub.tick()
    (row,) = await hub.rows()
    assert (row["ended_at"] - row["started_at"], float(row["cpu"]), row["gpus"]) == (3600, 1, "1/7")


async def test_the_rate_is_limited_and_the_pace_slows_on_a_large_hub(hub):
    await start(hub, "plain")
    book, now = hub.parts.usage, hub.now
    assert sum(book.allows_report("a", now) for _ in range(50)) == 10
    assert [book.allows_report("a", now + 10) for _ in range(2)] == [True, False]
    assert book.pace(the_run(hub)) == 60
    assert all(book.allows_report(str(number), now) for number in range(2000))
    assert book.pace(the_run(hub)) == 200
    book.allows_report("a", now + 3600)  # The others have ended, and are forgotten.
    assert book.pace(the_run(hub)) == 60


async def test_the_terms_are_stamped_on_the_pod(hub):
    await start(hub, "watched")
    stamp = Stamp.decode(the_run(hub).stamp.encode())
    assert stamp.idle == IdleTerms(1200, 900, 1, False, 0.05, 0.1)


def idle_of(section):
    return load_catalog({"templates": {"it": GPU | {"idle": section}}}).templates["it"].idle


@pytest.mark.parametrize(("typed", "minutes"), [("true", 60), ("Yes", 60), ("90", 90)])
def test_the_short_forms_are_read_from_a_file(tmp_path, typed, minutes):
    file = tmp_path / "hubslice.yaml"
    file.write_text(f"templates:\n  it: {{cpu: 1, gpu: 1, idle: {typed}}}\n")
    assert load_catalog(file).templates["it"].idle.after_minutes == minutes


def test_the_section_has_short_forms():
    assert [idle_of(each).after_minutes for each in (True, {}, 90)] == [60, 60, 90]
    assert IdleTerms.of(idle_of({"cpu": "250m"})).cpu == 0.25


@pytest.mark.parametrize(
    ("section", "named"),
    [
        (False, "leave idle out"),
        (0, "greater than 0"),
        ({"grace_minutes": 1}, "grace_minutes"),
        ({"cpu": 0}, "above 0"),
        ({"gpu_percent": 150}, "gpu_percent"),
    ],
)
def test_terms_that_could_not_be_kept_are_refused(section, named):
    with pytest.raises(CatalogError, match=named):
        idle_of(section)
