"""What the views get of the hub's status, requests and quota."""

import pytest

from hubslice.display.requests import describe_requests
from hubslice.display.status import describe_status
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient
from hubslice.hub.remembered import Answer
from hubslice.in_kernel.values import Limit, Quota
from tests.support.server_ext.fake_hub import (
    ENDING_PATH,
    in_minutes,
    notice,
    request,
    run_of,
    stop_in,
)

HUB = "https://hub.example.org"
ANN = Account(HubClient("unused", "ann", "", HUB, "token"))


def status(*stops, notices=(), own=ANN, hub="connected"):
    body = {"run": run_of("small", stops=stops, started=None), "notices": notices}
    return describe_status(Answer(hub, body, 0), None, own)


def requests(*sent):
    return describe_requests(Answer("connected", {"requests": list(sent)}, 0), ANN)


def test_every_stop_is_listed_and_a_shrink_is_not_called_a_stop():
    shrink = stop_in(10.5, "It ends.", code="grant", shrinks=True, advice="Kernels keep running.")
    stops = status(shrink, shrink, stop_in(-1, "Time is up.", extendable_hours=0.5))["stops"]
    assert [(it["text"], it["reason"], it["extension"]) for it in stops[1:]] == [
        ("Shrinks in 10 min", "It ends. Kernels keep running.", None),
        ("Due to stop", "Time is up.", {"hours": 0.5, "text": "Extend by 30 min", "key": "run:0"}),
    ]
    assert len({it["id"] for it in stops}) == 3


@pytest.mark.parametrize(
    ("keeps_left", "own", "can_keep"),
    [(2, ANN, True), (0, ANN, False), (2, None, False), (None, ANN, False)],
)
def test_only_the_owner_can_keep_an_idle_server_up_to_the_cap(keeps_left, own, can_keep):
    assert status(stop_in(15, keeps_left=keeps_left), own=own)["stop"]["can_keep"] is can_keep


@pytest.mark.parametrize("hub", ["connected", "away"])
def test_every_notice_that_the_hub_sent_is_passed_on_however_old(hub):
    kinds = ["warning", "admin_warning", "offer", "stopped", "info"]
    sent = [notice(kind, "Old.", at=in_minutes(-9000)) for kind in kinds]
    shown = status(notices=sent, hub=hub)["notices"]
    assert [it.id for it in shown] == [it["key"] for it in sent]
    assert [it.standing for it in shown] == [True, True, True, False, False]


def test_the_views_leave_out_only_a_warning_whose_countdown_they_show():
    sent = [notice("warning", "."), notice("warning", ".", code="x"), notice("info", ".")]
    sent[2]["code"] = "max_hours"
    assert [it.pinned for it in status(stop_in(5), notices=sent)["notices"]] == [False, True, True]


def test_urls_are_on_the_hubs_host():
    shown = status(notices=[notice("offer", ".", url="/hub/spawn"), notice("info", ".")])
    assert [it.url for it in shown["notices"]] == [f"{HUB}/hub/spawn", None]
    assert shown["ending_url"] == HUB + ENDING_PATH


def test_old_closed_requests_give_way_but_a_grant_stays():
    statuses = ["pending", "denied", "expired", "approved"]
    rows = requests(*(request(number, status) for number, status in enumerate(statuses)))["rows"]
    assert [row["status_text"] for row in rows] == ["Waiting for approval", "Denied", "Approved"]


def test_only_this_servers_requests_restart_it_or_make_news():
    shown = requests(
        request(2, "approved", "needs_restart", news=notice("info", "Approved.")),
        request(1, "approved", "needs_restart", news=notice("info", "Approved."), server="other"),
        request(0, "approved", "applied"),
    )
    urls = [row["restart_url"] for row in shown["rows"]]
    assert urls == [f"{HUB}/hub/hubslice/requests/2/restart", None, None]
    assert shown["rows"][1]["progress"] == "For your server other"
    assert [(notice.request, notice.pinned) for notice in shown["notices"]] == [(2, True)]


def test_limits_without_the_hubs_words_do_not_print_as_no_limits():
    assert "limit=8" in repr(Quota((Limit("user", "cpu", 2, 8),), "connected", 0))
    assert repr(Quota((), "connected", 0)) == "Your quota has no limits."
