"""The one wording of quota meters."""

from fractions import Fraction

import pytest

from hubslice_config import load_catalog
from hubslice_config.periods import Term, seconds, window
from hubslice_config.quotas import Allowance
from hubslice_spawner.policy.quota import Limit, limits_of
from hubslice_spawner.web.answers.common import Moment
from hubslice_spawner.web.sizes import meter, quota_groups

CATALOG = load_catalog({"time_zone": "Europe/Berlin"})
NOW = seconds("2027-03-10T12:00+01:00")


def term(start, end):
    return Term(start=f"2027-{start}", end=f"2027-{end}")


def budget_meter(used, most, per):
    allowances = {"gpu_hours": Allowance(most and Fraction(most), per, False)}
    spent = {"gpu_hours": (window(per, NOW, CATALOG.time_zone), Fraction(used))}
    (limit,) = limits_of("user", allowances, {}, spent, [], None, NOW)
    return meter(limit, NOW, CATALOG)


@pytest.mark.parametrize(
    ("resource", "used", "most", "expected"),
    [
        ("cpu", 2, 8, ("CPU", "2 of 8 cores in use", 25, None)),
        ("cpu", 8, 8, ("CPU", "8 of 8 cores in use", 100, None)),
        ("servers", 3, 2, ("Servers", "3 of 2 servers in use", 100, "Over quota")),
        ("gpus", "1/7", None, ("GPU", "1/7 GPU in use, no limit", None, None)),
    ],
)
def test_what_is_held(resource, used, most, expected):
    found = meter(Limit("user", resource, Fraction(used), most and Fraction(most)), NOW, CATALOG)
    assert (found.name, found.text, found.percent, found.warning) == expected
    assert found.parts == (found.text,)


@pytest.mark.parametrize(
    ("used", "most", "per", "expected"),
    [
        (39, 100, "week", ("61 of 100 GPU-hours left, resets Monday", 39, None)),
        (90, 100, "month", ("10 of 100 GPU-hours left, resets 1 Apr", 90, "Running low")),
        (120, 100, "week", ("0 of 100 GPU-hours left, resets Monday", 100, "Used up")),
        (5, None, "week", ("5 GPU-hours used, no limit", None, None)),
        (1, 10, term("03-01", "03-23"), ("9 of 10 GPU-hours left, ends 23 Mar", 10, None)),
        (0, 10, term("04-12", "07-23"), ("Begins 12 Apr", 0, None)),
        (1, 10, term("01-04", "03-09"), ("Ended 9 Mar", 100, None)),
    ],
)
def test_a_budget(used, most, per, expected):
    found = budget_meter(used, most, per)
    assert (found.text, found.percent, found.warning) == expected
    assert found.parts == (found.text,)


def test_a_daily_reset_is_a_time_that_the_reader_can_word():
    found = budget_meter(1, 4, "day")
    assert found.text == "3 of 4 GPU-hours left, resets at midnight"
    assert found.parts == ("3 of 4 GPU-hours left, resets ", Moment("2027-03-11T00:00:00+01:00"))


def test_meters_are_grouped_by_whose_they_are():
    named = [("user", "cpu"), ("user", "memory"), ("team:vision", "gpus")]
    groups = quota_groups([Limit(*each, Fraction(0), None) for each in named], NOW, CATALOG)
    assert [(it.scope, it.title, [each.resource for each in it.meters]) for it in groups] == [
        ("user", "Your quota", ["cpu", "memory"]),
        ("team:vision", "Team vision", ["gpus"]),
    ]
