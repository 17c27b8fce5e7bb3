"""Opening hours, and the rules of a handover, with no cluster."""

import itertools
import random
from datetime import datetime
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest

from hubslice_config import CatalogError, load_catalog
from hubslice_spawner.policy.handover import (
    Marks,
    Progress,
    Shift,
    Stage,
    count_to_keep,
    next_marks,
    nodes_to_keep,
)
from hubslice_spawner.policy.hours import hours_of, open_spans, spell_at
from tests.support.simulation import HOUR, Simulation, epoch

BERLIN = ZoneInfo("Europe/Berlin")


def catalog(pool=None, template=None, **more):
    return {
        "time_zone": "Europe/Berlin",
        "pools": {"cpu": {"labels": {"pool": "cpu"}, "hours": pool}},
        "templates": {"small": {"pool": "cpu", "cpu": 1, "hours": template}},
    } | more


def spans(first, after, pool=None, template=None):
    hours = hours_of(load_catalog(catalog(pool, template)), template="small")
    ends = (
        int(datetime.fromisoformat(day).replace(tzinfo=BERLIN).timestamp())
        for day in (first, after)
    )
    return open_spans(hours, *ends)


def week(pool=None, template=None):
    return [
        " - ".join(f"{datetime.fromtimestamp(moment, BERLIN):%a %H:%M}" for moment in span)
        for span in spans("2026-12-21", "2026-12-28", pool, template)
    ]


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        (None, ["Mon 00:00 - Mon 00:00"]),
        ({"days": "mon-fri"}, ["Mon 00:00 - Sat 00:00"]),
        ({"days": "sat-mon"}, ["Mon 00:00 - Tue 00:00", "Sat 00:00 - Mon 00:00"]),
        ("sun 20:00-02:00", ["Mon 00:00 - Mon 02:00", "Sun 20:00 - Mon 00:00"]),
        (
            {"open": ["08:00-12:00", "11:00-18:00", "sat 10:00-noon"], "days": "tue"},
            ["Tue 08:00 - Tue 18:00", "Sat 10:00 - Sat 12:00"],
        ),
        (
            {"holidays": ["2026-12-22", "12-24..01-01"]},
            ["Mon 00:00 - Tue 00:00", "Wed 00:00 - Thu 00:00"],
        ),
        ({"open": "thu-fri 20:00-02:00", "holidays": "12-25"}, ["Thu 20:00 - Fri 02:00"]),
        ({"open": "mon 09:00-17:00", "time_zone": "Asia/Kolkata"}, ["Mon 04:30 - Mon 12:30"]),
    ],
)
def test_open_spans(hours, expected):
    assert week(hours) == expected


def test_a_template_is_open_within_its_pools_hours_and_zone():
    pool = {"open": "mon 08:00-18:00", "time_zone": "UTC"}
    assert week(pool, "12:00-24:00") == ["Mon 13:00 - Mon 19:00"]


@pytest.mark.parametrize(
    "typed",
    [
        "{open: 6:00-24:00, days: Mon-Fri}",
        "{open: 06:00 \u2013 midnight, days: monday to friday}",
        "{open: 06.00-00:00, days: [mon, tues, wed-fri]}",
        "{open: 'mon, tue, wed-fri 06:00-24:00', holidays: 2020-02-29}",
    ],
)
def test_hours_as_people_type_them(tmp_path, typed):
    (tmp_path / "hubslice.yaml").write_text(f"pools: {{cpu: {{hours: {typed}}}}}", "utf-8")
    hours = load_catalog(tmp_path / "hubslice.yaml").pools["cpu"].hours
    assert hours.week.spans == tuple((day, 360, 1440) for day in range(5))


@pytest.mark.parametrize(
    ("hours", "message"),
    [
        ("9-17", "not a span such as 06:00-24:00"),
        ("06:00-24:01", "not a time from 00:00 to 24:00"),
        ("24:00-06:00", "cannot begin at 24:00"),
        ("06:00-06:00", "the whole day is 00:00-24:00"),
        ("6" * 200, "longer than 100"),
        ({"open": []}, "at least 1 item"),
        ({"days": "mon-fryday"}, "did you mean 'friday'"),
        ({"holidays": "24.12.2027"}, "not a date such as"),
        ({"holidays": "2027-02-29"}, "not in the calendar"),
        ({"holidays": "2027-03-02..2027-03-01"}, "ends before it begins"),
        ({"keep": 0.2}, "such as 20%"),
        ({"keep": "101%"}, "up to 100%"),
        ({"batch": {"notice_minutes": 5}}, "say which work is batch"),
        ({"batch": {"namespace": "jobs"}}, "did you mean 'namespaces'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_hours_are_explained(hours, message):
    with pytest.raises(CatalogError, match=message):
        load_catalog(catalog(hours))


@pytest.mark.parametrize(
    ("day", "after", "hours", "lengths"),
    [
        ("2027-03-28", "2027-03-29", "00:00-06:00", [5]),
        ("2027-10-31", "2027-11-01", "00:00-06:00", [7]),
        ("2027-03-28", "2027-03-29", "02:30-06:00", [2.5]),
        ("2027-03-28", "2027-03-29", "02:30-03:00", []),
        ("2027-10-31", "2027-11-01", "00:00-02:30", [2.5]),
        ("2027-10-30", "2027-11-02", "00:00-24:00", [73]),
    ],
)
def test_daylight_saving_time(day, after, hours, lengths):
    assert [(end - start) / HOUR for start, end in spans(day, after, hours)] == lengths


def test_a_spell_agrees_with_the_wall_clock():
    chance = random.Random(1)
    hours = {"open": "09:00-01:00", "days": "wed-sat", "holidays": "10-29"}
    hours = hours_of(load_catalog(catalog(hours)), pool="cpu")
    for _ in range(100):
        now = epoch("2027-10-20T00:00Z") + chance.randrange(20 * 24) * HOUR + chance.choice([-1, 0])
        local, spell = datetime.fromtimestamp(now, BERLIN), spell_at(hours, now)
        began = datetime.fromtimestamp(now - 2 * HOUR, BERLIN)
        is_day = 2 <= began.weekday() <= 5 and (began.month, began.day) != (10, 29)
        assert spell.open == (is_day and not 1 <= local.hour < 9), local
        assert spell_at(hours, spell.until - 1) == spell
        assert spell_at(hours, spell.until).open != spell.open


@pytest.mark.parametrize(
    ("pool", "template", "now", "state", "words"),
    [
        ("06:00-24:00", None, "04T10:00", "unknown", "Closes at midnight"),
        ("06:00-22:00", None, "04T23:00", "closed", "Opens at 06:00"),
        ("06:00-17:00", None, "04T17:00", "closed", "Opens tomorrow at 06:00"),
        ("06:00-24:00", "08:00-18:00", "04T07:00", "closed", "Opens at 08:00"),
        ("06:00-24:00", "08:00-18:00", "04T17:59", "unknown", "Closes at 18:00"),
        ({"days": "mon-fri"}, None, "04T10:00", "unknown", "Closes on Friday at midnight"),
        (None, "mon 06:00-12:00", "06T10:00", "closed", "Opens on Monday at 06:00"),
        ({"holidays": "01-01..01-20"}, None, "04T10:00", "closed", "Opens on 21 Jan at 00:00"),
        (
            {"open": "09:00-17:00", "time_zone": "UTC"},
            None,
            "04T09:00",
            "closed",
            "Opens at 09:00 UTC",
        ),
        ("06:00-12:00", "13:00-18:00", "04T10:00", "closed", "Closed"),
        ("00:00-24:00", None, "04T10:00", "unknown", ""),
    ],
)
async def test_what_a_card_says(tmp_path, pool, template, now, state, words):
    url = f"sqlite:///{tmp_path}/store.sqlite"
    async with Simulation(catalog(pool, template), url, f"2100-01-{now}+01") as hub:
        decision = await hub.start("ann", "small")
    assert (decision.state, decision.refused) == (state, state == "closed")
    assert (decision.status if decision.refused else decision.note) == words


async def test_a_template_closes_while_its_pool_stays_open(tmp_path):
    url = f"sqlite:///{tmp_path}/store.sqlite"
    async with Simulation(catalog(None, "08:00-18:00"), url, "2100-01-04T17:00+01") as hub:
        closing = hub.now + HOUR
        assert (await hub.start("ann", "small")).stop.at == closing
        for _ in range(12):
            await hub.tick(300)
        await hub.tick()
        assert [closing - at for at, _ in hub.sent] == [1800, 300]
        assert "because its opening hours end" in hub.sent[0][1]
        await hub.parts.changes.until(lambda: hub.stopped, None, 0.01)
        assert hub.stopped[0] == ("ann", closing)


async def test_observing_refuses_and_stops_nothing(tmp_path):
    url, observed = f"sqlite:///{tmp_path}/store.sqlite", catalog("08:00-18:00", mode="observe")
    async with Simulation(observed, url, "2100-01-04T19:00+01") as hub:
        assert (await hub.start("ann", "small")).observed
        await hub.tick(HOUR)
        await hub.tick(HOUR)
        (run,) = hub.parts.ledger.runs.values()
        assert (run.observed_stop, hub.stopped, hub.sent) == (True, [], [])


@pytest.mark.parametrize(("nodes", "kept"), [(0, 0), (1, 1), (5, 1), (6, 2), (15, 3)])
def test_a_fifth_is_rounded_up(nodes, kept):
    assert count_to_keep(Fraction(1, 5), nodes) == kept


def test_no_other_choice_of_nodes_stops_fewer_people():
    chance = random.Random(2)
    for _ in range(300):
        names = "abcdefg"[: chance.randint(1, 7)]
        people = {name: chance.choices("stuvwxyz", k=chance.randint(0, 3)) for name in names}
        count = chance.randint(1, len(names))

        def stopped(kept, people=people):
            return len({person for name in people if name not in kept for person in people[name]})

        kept = nodes_to_keep(people, count)
        assert len(kept) == count
        assert stopped(kept) == min(map(stopped, itertools.combinations(names, count)))
        assert nodes_to_keep(people, count, former=kept) == kept


@pytest.mark.parametrize(
    ("people", "count", "known", "kept"),
    [
        ({"a": "xxx", "b": "yz"}, 1, {}, "b"),
        ({"a": "x", "b": "yz"}, 1, {"former": "a"}, "a"),
        ({"a": "", "b": "y"}, 1, {"former": "a"}, "b"),
        ({"a": "", "b": ""}, 1, {"former": "b"}, "b"),
        ({"a": "", "b": ""}, 1, {"lent": "a"}, "b"),
        ({"a": "x", "b": "y", "c": ""}, 1, {"former": "abc"}, "ab"),
        ({"a": "x", "b": ""}, 1, {"former": "a", "unfit": "a"}, "ab"),
        ({"a": "", "b": ""}, 1, {"former": "b", "unfit": "ab"}, "b"),
        ({"a": "x"}, 0, {"former": "a"}, ""),
    ],
)
def test_who_was_told_to_stay_does(people, count, known, kept):
    assert nodes_to_keep(people, count, **known) == set(kept)


@pytest.mark.parametrize(
    ("shift", "kept", "goal"),
    [
        (Shift.DAY, False, Marks()),
        (Shift.EVENING, True, Marks(kept=True)),
        (Shift.NIGHT, False, Marks(closed=True, stage=Stage.LENT)),
        (Shift.NIGHT, True, Marks(kept=True)),
        (Shift.MORNING, False, Marks()),
    ],
)
def test_every_state_leads_to_the_desired_one_and_skips_no_hook(shift, kept, goal):
    terms = {"kept": kept, "keeps": True, "lends": True}
    for marks in itertools.starmap(Marks, itertools.product([False, True], [False, True], Stage)):
        for _ in range(5):
            waiting = next_marks(marks, shift, Progress(False, False, False), **terms)
            assert waiting.is_away == marks.is_away
            assert waiting.closed or not waiting.is_away
            marks = next_marks(marks, shift, Progress(), **terms)
        assert marks == goal
