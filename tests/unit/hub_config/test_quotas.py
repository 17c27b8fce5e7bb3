from datetime import UTC, date, datetime
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest

from hubslice_config import load_catalog
from hubslice_config.charges import as_decimal, price
from hubslice_config.periods import Term, window
from hubslice_config.quantities import GIB
from hubslice_config.quotas import Allowance

QUOTAS = load_catalog(
    {
        "quotas": {
            "default": {"cpu": 8, "gpus": 1, "gpu_hours": 10, "per": "week", "when_spent": "stop"},
            "groups": {
                "staff": {"cpu": 32, "gpu_hours": 100, "per": "month"},
                "lab": {"cpu": 16, "gpu_hours": 5, "per": "day", "slices": {"1G.10GB": 2}},
                "past": {"gpu_hours": 900, "per": {"start": "2027-01-04", "end": "2027-01-08"}},
                "Ops": {"cpu": "unlimited", "gpu_hours": "unlimited"},
            },
            "users": {"ann": {"gpus": "3/7"}, "bob": {"cpu": 2, "gpu_hours": 1}},
        }
    }
).quotas


@pytest.mark.parametrize(
    ("user", "groups", "resource", "allowance"),
    [
        ("eve", [], "cpu", Allowance(8)),
        ("eve", [], "memory", Allowance(None)),
        ("eve", ["staff"], "gpus", Allowance(1)),
        ("eve", ["lab", "staff"], "cpu", Allowance(32)),
        ("eve", ["staff", "ops"], "cpu", Allowance(None)),
        ("ann", ["staff"], "gpus", Allowance(Fraction(3, 7))),
        ("bob", ["staff"], "cpu", Allowance(2)),
        ("bob", ["staff"], "gpu_hours", Allowance(1, "week", stops=True)),
        ("eve", ["lab", "staff"], "gpu_hours", Allowance(5, "day", stops=True)),
        ("eve", ["past", "staff"], "gpu_hours", Allowance(100, "month", stops=True)),
        ("eve", ["lab", "ops"], "gpu_hours", Allowance(None)),
        ("eve", ["lab"], "slices.1g.10gb", Allowance(2)),
    ],
)
def test_each_resource_resolves_by_itself(user, groups, resource, allowance):
    assert QUOTAS.allowances_for(user, groups, date(2027, 9, 1))[resource] == allowance


@pytest.mark.parametrize(
    ("zone", "period", "inside", "start", "hours"),
    [
        ("Europe/Berlin", "day", "2027-03-28T12:00", "2027-03-27T23:00", 23),
        ("Europe/Berlin", "day", "2027-10-31T22:59", "2027-10-30T22:00", 25),
        ("Europe/Berlin", "week", "2027-03-28T21:59", "2027-03-21T23:00", 167),
        ("Europe/Berlin", "week", "2027-03-28T22:00", "2027-03-28T22:00", 168),
        ("Pacific/Auckland", "month", "2028-01-31T12:00", "2028-01-31T11:00", 29 * 24),
        ("America/Havana", "day", "2027-03-14T12:00", "2027-03-14T05:00", 23),  # has no midnight
        ("UTC", Term(start=date(2027, 1, 4), end=date(2027, 1, 5)), "2030-01-01", "2027-01-04", 48),
    ],
)
def test_periods_follow_the_local_calendar(zone, period, inside, start, hours):
    now, begins = (
        datetime.fromisoformat(t).replace(tzinfo=UTC).timestamp() for t in (inside, start)
    )
    assert window(period, int(now), ZoneInfo(zone)) == (begins, begins + hours * 3600)


PRICED = load_catalog(
    {
        "currency": "EUR",
        "rates": {"cpu": 0.1, "memory": "0.01", "gpu": 1},
        "pools": {
            "a100": {
                "labels": {"pool": "a100"},
                "gpu": {"model": "A100-80GB", "mig": "mixed"},
                "rates": {"gpu": "2.50"},
            },
            "t4": {"labels": {"pool": "t4"}, "gpu": {"model": "T4", "replicas": 4}},
        },
        "templates": {"slice": {"pool": "a100", "gpu": {"mig": "3g.40gb"}}, "flat": {"rate": 0}},
    }
)


def test_a_slice_is_charged_by_pool_size_and_rate():
    requests = {"cpu": 1500, "memory": 8 * GIB, "nvidia.com/mig-3g.40gb": 1}
    charge = price(PRICED, "slice", requests, {}).charge

    assert charge["gpus"] == charge["gpus_by_pool.a100"] == Fraction(3, 7)
    assert (charge["slices.3g.40gb"], charge["servers"], charge["cpu_hours"]) == (1, 1, 1.5)
    assert as_decimal(charge["cost"]) == "1.301429"
    assert price(PRICED, "flat", requests, {}).charge["cost"] == 0


def test_a_hubs_own_profile_is_charged_to_the_pool_that_it_selects():
    priced = price(PRICED, "own", {"nvidia.com/gpu": 1}, {"pool": "t4", "zone": "a"})
    assert (priced.pool, priced.charge["gpus_by_pool.t4"]) == ("t4", Fraction(1, 4))
