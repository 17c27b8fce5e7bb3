"""What the form offers, the peak that goes with a request, and what is told of it afterwards."""

import pytest

from hubslice.display.choices import describe_choices
from hubslice.display.requests import describe_requests
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient
from hubslice.hub.remembered import Answer
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.history import History
from hubslice.peak import recent_peak
from tests.support.server_ext.fake_hub import (
    GIB,
    TEMPLATES,
    in_minutes,
    request,
    run_of,
    size_of,
    stop_in,
)

SLICE_GRANT = request(1, "approved", template="slice", expires=in_minutes(9))


@pytest.fixture
def show():
    """Passes the hub's list of requests through one server, time after time."""
    account = Account(HubClient("unused", "ann", "", "https://hub.example.org", "unused"))

    def show(*requests):
        account.request_news.update(requests)
        return describe_requests(Answer("connected", {"requests": list(requests)}, 0), account)

    return show


@pytest.mark.parametrize(
    ("run", "requests", "offered"),
    [
        (run_of("train"), [], []),
        (run_of("slice", stop=stop_in(9)), [], []),
        (run_of("train", stop=stop_in(9)), [], [{"template": "train"}]),
        (run_of("slice", stop=stop_in(9)), [SLICE_GRANT], [{"template": "slice"}]),
        (
            run_of("slice", stop=stop_in(9, shrinks=True), memory=size_of(12 * GIB)),
            [],
            [{"memory": 12 * GIB}],
        ),
    ],
)
def test_more_time_is_offered_only_of_what_was_granted(run, requests, offered):
    choices = describe_choices(run, TEMPLATES, [], requests)
    assert [choice.fields for choice in choices if choice.kind == "hours"] == offered
    others = {choice.key for choice in choices if choice.kind == "template"}
    assert others == {"small", "slice", "train"} - {run["template"]}


def test_a_closed_template_says_so_and_comes_last():
    small, part, train = TEMPLATES
    closed = train | {"state": "closed", "reason": "It opens at 06:00."}
    choices = describe_choices(None, [closed, small, part], [], [])
    assert [it.label for it in choices] == ["Small", "GPU slice", "Training (closed now)"]
    assert choices[-1].hint == "16 cores, 64 GiB. It opens at 06:00."


def test_what_needs_approval_comes_before_what_is_only_over_the_quota():
    small, part, train = TEMPLATES
    over = part | {"state": "over_quota", "requestable": True}
    choices = describe_choices(None, [small, over, train | {"state": "on_request"}], [], [])
    assert [it.key for it in choices] == ["train", "slice", "small"]


def test_a_server_without_a_size_gets_no_suggested_one():
    run = run_of("small", cpu=size_of(None), memory=size_of(None))
    [size] = describe_choices(run, [], [], [])
    assert [amount.suggested for amount in size.amounts] == [None, None]


@pytest.mark.parametrize(
    ("gpu", "sent"),
    [
        (Gpu("a", "A100", "card", Gauge(5, 9)), {"gpu_memory": 5}),
        (Gpu("a", "A100", "card", Gauge(None, 9)), {}),
        (Gpu("a", "A100", "card", Gauge(5, 9), shared=True), {}),
        (Gpu("a", "A100 (simulated)", "card", Gauge(5, 9)), {}),
    ],
)
def test_the_peak_is_of_the_last_hour_and_leaves_out_what_is_not_known(gpu, sent):
    history = History()
    for minute, used in [(0, 99), (70, 7), (71, None), (72, 3)]:
        history.add(60 * minute, Sample(memory=Gauge(used), gpus=(gpu,)))
    assert recent_peak(history, [gpu]) == {"memory": 7} | sent


def test_old_closed_requests_give_way_but_a_grant_stays(show):
    statuses = ["pending", "denied", "expired", "approved"]
    rows = show(*(request(number, status) for number, status in enumerate(statuses)))["rows"]
    assert [row["status_text"] for row in rows] == ["Waiting for approval", "Denied", "Approved"]


def test_only_this_servers_requests_restart_it_or_make_news(show):
    shown = show(
        request(2, "approved", "needs_restart"),
        request(1, "approved", "needs_restart", server="other"),
    )
    urls = [row["restart_url"] for row in shown["rows"]]
    assert urls == ["https://hub.example.org/hub/hubslice/requests/2/restart", None]
    assert shown["rows"][1]["progress"] == "For your server other"
    assert [(notice.request, notice.pinned) for notice in shown["notices"]] == [(2, True)]


def test_each_step_is_news_once_and_what_was_over_before_the_start_is_none(show):
    old = request(1, "denied")
    assert show(request(2), old)["notices"] == []
    steps = [request(2, "approved", state) for state in ("applying", "applying", "applied")]
    first, again, last = (show(step, old)["notices"] for step in steps)
    assert (len(first), first) == (1, again)
    assert first[0].id != last[0].id
    [denial] = show(request(3, "denied", message="Not now."), old)["notices"]
    assert denial.message == "Denied: Training for 4 hours. \u201cNot now.\u201d"
