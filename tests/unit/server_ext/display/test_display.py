import pytest

from hubslice.display import quantities
from hubslice.display.meters import as_text
from hubslice.display.quota import describe_quota, quota_groups
from hubslice.display.status import describe_status
from hubslice.display.usage import usage_groups
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient
from hubslice.hub.remembered import Answer
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.history import History
from tests.support.server_ext.fake_hub import in_minutes, notice, run_of, stop_in

ANN = Account(HubClient("unused", "ann", "", "https://hub.example.org", "token"))


@pytest.mark.parametrize(
    ("spell", "value", "text"),
    [
        (quantities.cards, 0.142857, "1/7 GPU"),
        (quantities.cards, 1 + 3 / 7, "1 3/7 GPUs"),
        (quantities.cards, 1 / 7 + 1 / 4, "11/28 GPU"),
        (quantities.cards, 0.31, "0.31 GPUs"),
        (quantities.cards, 0.999999, "1 GPU"),
        (quantities.cards, 0, "0 GPUs"),
        (quantities.cores, 0.001, "<0.01 cores"),
        (quantities.cores, 1200, "1,200 cores"),
        (quantities.size, 8 * 2**30, "8 GiB"),
        (quantities.size, 2**30 - 1, "1 GiB"),
        (quantities.size, 9984 * 2**20, "9.75 GiB"),
        (quantities.duration, 119, "1 minute"),
        (quantities.countdown, 59, "under a minute"),
        (quantities.countdown, 85 * 60 + 59, "1 h 25 min"),
        (quantities.countdown, 49 * 3600 + 60, "2 d 1 h"),
    ],
)
def test_spelling(spell, value, text):
    assert spell(value) == text


def groups_after(*samples):
    history = History()
    for index, sample in enumerate(samples):
        history.add(2 * index, sample)
    return usage_groups(samples[-1], history)


def test_unknown_is_a_gap_and_zero_is_a_figure():
    [group] = groups_after(*(Sample(cpu=Gauge(used, 2)) for used in (1, None, 0)))
    cpu, memory, *_ = group.meters
    assert (cpu.value, cpu.fraction, cpu.lines["recent"].heights[1:]) == ("0 cores", 0, [None, 0])
    assert (memory.value, memory.fraction, memory.lines) == (None, None, {})


@pytest.mark.parametrize(("throttled", "warning"), [(None, None), (0.1, None), (0.4, "Throttled")])
def test_full_memory_warns_and_a_full_processor_only_if_held_back(throttled, warning):
    [group] = groups_after(Sample(Gauge(2, 2), Gauge(95, 100), throttled))
    assert [meter.warning for meter in group.meters[:2]] == [warning, "Nearly full"]


def test_history_follows_a_gpu_when_another_goes():
    first, second = (Gpu(name, name, "card", utilization=n) for name, n in [("a", 90), ("b", 10)])
    _, group = groups_after(Sample(gpus=(first, second)), Sample(gpus=(second,)))
    assert (group.subtitle, group.meters[1].lines["recent"].caption) == ("b", "Recent peak 10%")


@pytest.mark.parametrize(
    ("resource", "used", "limit", "per", "text"),
    [
        ("gpu_hours", 39, 100, "week", "61 of 100 GPU-hours left, resets Monday"),
        ("cpu_hours", 9.5, 10, "day", "0.5 of 10 core-hours left, resets tomorrow (Running low)"),
        ("cost", 12.5, 500, "month", "487.50 of 500 USD left, resets 1 April"),
        ("gpu_hours", 101, 100, "term", "0 of 100 GPU-hours left, ends 1 April (Used up)"),
        ("gpu_hours", 3, None, "week", "3 GPU-hours used, no limit"),
        ("gpu_hours", None, 100, "week", "GPU time  unavailable"),
        ("slices.1g.10gb", 1, 2, None, "1g.10gb slices  1 of 2"),
        ("gpus_by_pool.a100", 3 / 7, 1, None, "GPUs in a100  3/7 GPU of 1 GPU"),
    ],
)
def test_budgets_and_named_limits(resource, used, limit, per, text):
    # In UTC this is still Sunday, 31 March.
    period = {"per": per, "resets": per and "2030-04-01T00:00:00+09:00"}
    amounts = {"used": used, "limit": limit, "currency": "USD" if resource == "cost" else None}
    groups = quota_groups([{"scope": "user", "resource": resource} | amounts | period])
    assert as_text(groups, None).endswith(text)


def test_of_the_hubs_notices_stale_warnings_are_dropped_and_old_news_is_not_pinned():
    run = run_of("small", started=in_minutes(-10), last_oom=in_minutes(-1), stop=stop_in(4))
    sent = [
        notice(4, "warning", "Stops in 5 minutes.", 1),
        notice(3, "warning", "Of the former run.", 11),
        notice(2, "stopped", "Ran out of memory.", 12),
        notice(1, "info", "Last week's.", 10_000),
    ]
    shown = describe_status(Answer("connected", {"run": run, "notices": sent}, 0), None, ANN)
    assert [(it.level, it.message[:29], it.pinned) for it in shown["notices"]] == [
        ("error", "This server ran out of memory", True),
        ("warning", "Stops in 5 minutes.", False),
        ("info", "About your last run. Ran out ", True),
        ("info", "Last week's.", False),
    ]


def test_the_warning_of_a_stop_that_is_off_is_dropped():
    body = {"run": run_of("small"), "notices": [notice(1, "warning", "Stops in 5 minutes.")]}
    assert describe_status(Answer("connected", body, 0), None, ANN)["notices"] == []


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
        ("Your quota", "GPUs", "1 GPU", "of 0 GPUs", 1, "Over quota"),
        ("Team vision", "fpgas", "1", "of 4", 0.25, None),
    ]


def test_a_shrink_is_not_called_a_stop():
    run = run_of("small", stop=stop_in(10.5, "The approved hours are over.", shrinks=True))
    body = {"run": run, "notices": [notice(1, "warning", "It will go back to 2 GiB.")]}
    shown = describe_status(Answer("connected", body, 0), None, ANN)
    assert shown["stop"]["text"] == "Shrinks in 10 min"
    assert shown["stop"]["reason"].startswith("The approved hours are over. Kernels keep running")
    assert shown["notices"][0].upgrade == "hours"


@pytest.mark.parametrize(
    ("keeps_left", "own", "can_keep", "advice"),
    [
        (2, ANN, True, " Work in the server, or keep it idle 2 more times."),
        (1, ANN, True, " Work in the server, or keep it idle once more."),
        (0, ANN, False, " Work in the server to keep it."),
        (2, None, False, " Work in the server to keep it."),
        (None, ANN, False, ""),
    ],
)
def test_only_the_owner_can_keep_an_idle_server_up_to_the_cap(keeps_left, own, can_keep, advice):
    run = run_of("slice", stop=stop_in(15, "It is idle."), keeps_left=keeps_left)
    stop = describe_status(Answer("connected", {"run": run}, 0), None, own)["stop"]
    assert (stop["can_keep"], stop["reason"]) == (can_keep, f"It is idle.{advice}")


def test_an_offer_and_an_admins_warning_stay_for_as_long_as_the_hub_sends_them():
    sent = [
        notice(2, "offer", "A slice is held for you.", 100) | {"url": "/hub/spawn"},
        notice(1, "admin_warning", "Please free this GPU.", 100),
    ]
    shown = describe_status(Answer("connected", {"notices": sent, "in_line": True}, 0), None, ANN)
    assert [(it.level, it.pinned, it.url, it.warns_of_stop) for it in shown["notices"]] == [
        ("success", True, "https://hub.example.org/hub/spawn", False),
        ("warning", True, None, False),
    ]
    assert shown["poll_seconds"] == 2


def test_an_offer_and_a_warning_of_the_same_second_are_both_shown():
    offer = notice(1, "offer", "A slice is held for you.", 1)
    sent = [offer, offer | {"kind": "admin_warning"}]
    shown = describe_status(Answer("connected", {"notices": sent}, 0), None, ANN)
    assert len({it.id for it in shown["notices"]}) == 2
