import pytest

from hubslice.display import quantities
from hubslice.display.quota import describe_quota
from hubslice.display.requests import describe_requests
from hubslice.display.usage import describe_usage
from hubslice.hub.account import Answer
from hubslice.usage.figures import Gauge, Gpu, Host, Sample


@pytest.mark.parametrize(
    ("spell", "value", "text"),
    [
        (quantities.cards, 0.142857, "1/7 card"),
        (quantities.cards, 1 + 3 / 7, "1 3/7 cards"),
        (quantities.cards, 1 / 7 + 1 / 4, "11/28 card"),
        (quantities.cards, 0.31, "0.31 cards"),
        (quantities.cards, 0.999999, "1 card"),
        (quantities.cards, 0, "0 cards"),
        (quantities.cores, 0.001, "<0.01 cores"),
        (quantities.cores, 1200, "1,200 cores"),
        (quantities.size, 8 * 2**30, "8 GiB"),
        (quantities.size, 2**30 - 1, "1 GiB"),
        (quantities.size, 9984 * 2**20, "9.75 GiB"),
        (quantities.duration, 119, "1 minute"),
    ],
)
def test_spelling(spell, value, text):
    assert spell(value) == text


def test_unknown_is_a_gap_and_zero_is_a_figure():
    samples = [Sample(Host(cpu=Gauge(used, 2))) for used in (1, None, 0)]
    cpu, memory = describe_usage(samples, 2)["groups"][0].meters
    assert (cpu.value, cpu.fraction, cpu.history[1:]) == ("0 cores", 0, [None, 0])
    assert (memory.value, memory.fraction, memory.history) == (None, None, None)


def test_only_full_memory_warns():
    sample = Sample(Host(cpu=Gauge(2, 2), memory=Gauge(95, 100)))
    cpu, memory = describe_usage([sample], 2)["groups"][0].meters
    assert (cpu.warning, memory.warning) == (None, "Nearly full")


def test_history_follows_a_gpu_when_another_goes():
    first, second = (Gpu(name, name, "card", utilization=n) for name, n in [("a", 90), ("b", 10)])
    _, group = describe_usage([Sample(gpus=(first, second)), Sample(gpus=(second,))], 2)["groups"]
    assert (group.subtitle, group.meters[1].caption) == ("b", "Recent peak 10%")


def test_any_scope_and_resource_is_drawn():
    limits = [
        {"scope": "user", "resource": "cpu", "used": 2, "limit": None},
        {"scope": "user", "resource": "gpus", "used": 1, "limit": 0},
        {"scope": "team:vision", "resource": "fpgas", "used": 1, "limit": 4},
    ]
    groups = describe_quota(Answer("connected", {"limits": limits}, 0))["groups"]
    assert [
        (group.title, m.label, m.value, m.detail, m.fraction, m.warning)
        for group in groups
        for m in group.meters
    ] == [
        ("Your quota", "CPU", "2 cores", "no limit", None, None),
        ("Your quota", "GPUs", "1 card", "of 0 cards", 1, "Over quota"),
        ("Team vision", "fpgas", "1", "of 4", 0.25, None),
    ]


def test_old_closed_requests_give_way_but_a_grant_stays():
    rest = {"template": "t", "display_name": "T", "hours": 1, "message": "", "expires": None}
    statuses = ["pending", "denied", "expired", "approved"]
    answer = Answer("connected", {"requests": [rest | {"status": s} for s in statuses]}, 0)
    rows = describe_requests(answer, "/hub/home")["rows"]
    assert [(row["status_text"], bool(row["next_step"])) for row in rows] == [
        ("Waiting for approval", False),
        ("Denied", False),
        ("Approved", True),
    ]
