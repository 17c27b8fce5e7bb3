"""What JupyterLab shows is what the hub sends now, with times in the browser's zone."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import SCREENSHOTS
from tests.support.server_ext.cgroup_files import write
from tests.support.server_ext.fake_hub import (
    CHOICES,
    GIB,
    choice,
    group,
    in_minutes,
    meter,
    notice,
    request,
    stop_in,
)
from tests.support.server_ext.lab import (
    PANEL,
    SHOW_WIDGET,
    SUMMARY,
    WIDGET,
    command,
    open_notebook,
    toast,
)
from tests.support.server_ext.servers import answer, cgroup_server

# The hub speaks UTC. This zone differs from it in the minutes too.
BROWSER = {"timezone_id": "Asia/Kathmandu", "locale": "en-GB"}
LATER = {"at": "2040-03-21T09:00:00+00:00"}
LATER_IN_BROWSER = re.compile(r"Wed,? 21 Mar 2040, 14:45")
SHRINK = {"code": "grant", "shrinks": True, "advice": "Kernels keep running."}
WAIT = {"timeout": 20_000}


@pytest.fixture(scope="module")
def server(tmp_path_factory, running_hub):
    with cgroup_server(tmp_path_factory.mktemp("ann"), running_hub, {}) as client:
        yield client


@pytest.fixture(scope="module")
def lab(server, running_hub):
    running_hub.in_line = True
    with launch_chromium() as browser:
        page, _ = open_notebook(browser, server, SHOW_WIDGET, **BROWSER)
        command(page, "hubslice:open")
        yield page


@pytest.fixture
def hub(fake_hub):
    """In line and with a request waiting, the hub is polled briskly."""
    fake_hub.in_line, fake_hub.requests = True, [request(0)]
    return fake_hub


@pytest.fixture
def page(lab, hub):
    """Nothing of the test before is left, since the hub no longer sends it."""
    expect(our_toasts(lab)).to_have_text([], **WAIT)
    expect(lab.locator(".hubslice-stop")).to_have_count(0, **WAIT)
    return lab


def our_toasts(page):
    return toast(page, "Details").locator(".jp-toast-message")


def views(page):
    return page.locator(PANEL), page.locator(WIDGET)


def expect_shown(page, text):
    for place in (*views(page), page.locator(".Toastify")):
        expect(place).to_contain_text(text, **WAIT)


def expect_gone(page, text):
    expect(page.locator("body")).not_to_contain_text(text, **WAIT)
    command(page, "apputils:display-notifications")
    expect(page.locator(".jp-Notification-Center")).to_be_visible()
    expect(page.locator(".jp-Notification-Center")).not_to_contain_text(text)
    page.get_by_title("Hide notifications").click()


def let_polls_pass(page, route="status"):
    for _ in range(2):
        with page.expect_response(f"**/hubslice/{route}"):
            pass


def in_browser(timestamp):
    return datetime.fromisoformat(timestamp).astimezone(ZoneInfo(BROWSER["timezone_id"]))


def clock(timestamp):
    return f"{in_browser(timestamp):%-H:%M}"


def test_a_stop_warning_stays_through_a_lost_node_a_failed_restart_and_a_hub_away(
    page, server, hub
):
    warning = notice("warning", "Your server will stop soon.")
    hub.run["stops"], hub.notices = [stop_in(20)], [warning]
    expect(toast(page, "will stop soon")).to_be_visible(**WAIT)
    for other in ("Its node is not answering.", "The restart failed."):
        hub.notices = [notice("info", other, level="error"), warning]
        expect_shown(page, other)
        expect(toast(page, "will stop soon")).to_have_count(1)
    expect(page.locator("body")).not_to_contain_text("Its node is not answering.")

    hub.failure = 503, "No upstream"
    answer(server, "status", lambda it: it["hub"] == "away")
    let_polls_pass(page)
    expect_shown(page, "The restart failed.")
    expect(toast(page, "will stop soon")).to_have_count(1)
    expect(page.locator(PANEL)).to_contain_text("Stops in 1")


def test_a_shrink_just_before_the_time_limit_shows_both_with_extend(page, hub):
    shrink = stop_in(20, "The approved hours are over.", **SHRINK)
    limit = stop_in(22, extendable_hours=1)
    hub.run["stops"] = [shrink, limit]
    hub.notices = [
        notice("warning", "Your server will stop at ", {"at": limit["at"]}, "."),
        notice("warning", "It goes back to 2 GiB.", code="grant", upgrade="hours"),
    ]
    for view in views(page):
        rows = view.locator(".hubslice-stop")
        expect(rows).to_contain_text(["Shrinks in 19 min", "Stops in 21 min"], **WAIT)
        expect(rows.first).to_contain_text("The approved hours are over. Kernels keep running.")
        expect(rows.last).to_contain_text(clock(limit["at"]))
        assert [row.get_by_role("button").count() for row in rows.all()] == [0, 1]
    expect(page.locator(SUMMARY)).to_contain_text("Shrinks in 19 min · Stops in 21 min")
    expect(toast(page, "2 GiB").get_by_role("button", name="Ask for more time")).to_be_visible()
    expect(toast(page, "will stop at")).to_contain_text(clock(limit["at"]))
    page.screenshot(path=SCREENSHOTS / "shrink-and-stop.png", animations="disabled")
    assert axe_violations(page, PANEL) == []

    toast(page, "will stop at").get_by_role("button", name="Extend by 1 h").click()
    expect(page.locator(PANEL)).to_contain_text("Stops in 1 h 2", **WAIT)
    expect(page.locator(PANEL)).to_contain_text("Shrinks in 1")


def test_a_cancelled_booking_takes_its_countdown_and_warning_away(page, hub):
    hub.run["stops"] = [stop_in(0, "Its GPU is booked.", code="booking", **LATER)]
    hub.notices = [notice("warning", "It will be stopped: ", LATER, ".", code="booking")]
    expect_shown(page, LATER_IN_BROWSER)
    hub.run["stops"], hub.notices = [], []
    expect_gone(page, re.compile("will be stopped|Stops in|is booked"))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("info", "Your server is back to 2 GiB."),
        ("info", "A slice was started for you."),
        ("admin_warning", "Please free this GPU."),
        ("offer", "A slice is held for you."),
        ("stopped", "It was killed for lack of memory."),
    ],
)
def test_a_notice_that_is_no_longer_sent_goes(page, hub, kind, text):
    hub.notices = [notice(kind, text)]
    expect_shown(page, text)
    hub.notices = []
    expect_gone(page, text)


def test_more_memory_ends_the_warning_that_it_is_running_out(page, server):
    files = server.home / "proc/fs"
    write(files, {"memory.current": 15 * GIB // 2})
    expect(toast(page, "Memory is running out: 7.5 GiB of 8 GiB")).to_be_visible(**WAIT)
    write(files, {"memory.max": 9 * GIB})
    expect_gone(page, re.compile("Memory is running out|Nearly full"))
    write(files, {"memory.current": GIB, "memory.max": 8 * GIB})


def test_new_words_replace_the_old_but_do_not_bring_back_a_hidden_notification(page, hub):
    first = notice("admin_warning", "First words.")
    hub.notices = [first]
    expect_shown(page, "First words.")
    hub.notices = [first | {"parts": ["Second words."]}]
    toast(page, "Second words.").get_by_title("Hide notification").click(**WAIT)
    hub.notices = [first | {"parts": ["Third words."]}]
    expect(page.locator(PANEL)).to_contain_text("Third words.", **WAIT)
    let_polls_pass(page)
    expect(toast(page, "words.")).to_have_count(0)


def test_a_revocation_replaces_the_approval_and_gives_notice(page, hub):
    approval = notice("info", "Approved: 4 GiB for 84 hours.", level="success")
    hub.requests.insert(0, request(1, "approved", "needs_restart", news=approval))
    expect(toast(page, "Approved: 4 GiB for 84 hours.")).to_be_visible(**WAIT)
    hub.requests[0] = request(1, "revoked", news=notice("info", "Revoked: 4 GiB.", level="warning"))
    hub.run["stops"] = [stop_in(5, "An admin revoked the grant.", **SHRINK)]
    expect(toast(page, "Revoked: 4 GiB.")).to_be_visible(**WAIT)
    expect(page.locator(f"{PANEL} .hubslice-stop")).to_contain_text(
        re.compile("Shrinks in 4 min.*An admin revoked the grant."), **WAIT
    )
    expect_gone(page, "Approved")


def test_a_grant_shows_its_real_end_or_when_to_use_it_by(page, hub):
    end = in_minutes(0)
    hub.requests[:0] = [
        request(3, "approved", "applied", expires=end, expires_label="Good until"),
        request(2, "approved", "ready", expires=LATER["at"], expires_label="Use it by"),
        request(1, "approved", expires=LATER["at"], summary="Without a label"),
    ]
    is_today = in_browser(end).date() == in_browser(datetime.now(UTC).isoformat()).date()
    for view in views(page):
        expect(view).to_contain_text(f"Good until {clock(end) * is_today}", **WAIT)
        expect(view).to_contain_text(re.compile(f"Use it by {LATER_IN_BROWSER.pattern}"))
        expect(view.locator(".hubslice-request", has_text="a label")).not_to_contain_text("2040")


def test_quota_and_choices_are_in_the_hubs_words(page, hub):
    meters = [
        meter("GPU time", "61 of 100 GPU-hours left, ends 23 Mar", percent=39),
        meter("Spending", "Begins 1 Apr", percent=0, set_by="Set for group course"),
        meter("CPU time", "1 of 10 core-hours left until ", LATER, warning="Running low"),
        meter("Servers", "1 in use, no limit", percent=None),
    ]
    hub.groups = [group("user", "Your quota", *meters)]
    hub.choices = [choice("x", "template", "X (closed now)", "It opens: ", LATER), *CHOICES]
    for view in views(page):
        quota = view.get_by_role("group", name="Your quota")
        shown = ["ends 23 Mar", "Begins 1 Apr", LATER_IN_BROWSER, "no limit"]
        expect(quota.locator(".hubslice-value")).to_contain_text(shown, **WAIT)
        expect(quota.locator(".hubslice-warning:visible")).to_have_text("Running low")
        expect(quota.get_by_role("meter")).to_have_count(3)
        expect(quota).to_contain_text("Set for group course")
        view.get_by_role("button", name="Request upgrade").click()
        expect(view.get_by_role("form")).to_contain_text(LATER_IN_BROWSER)
        page.screenshot(path=SCREENSHOTS / "quota-words.png", animations="disabled")
        view.get_by_role("button", name="Cancel").click()


def test_a_new_browser_shows_what_stands_and_only_news_that_none_has_shown(page, server, hub):
    hub.requests += [request(number, "approved", "applied") for number in range(1, 8)]
    hub.requests[1]["news"] = notice("info", "Approved lately.", level="success")
    hub.notices = [
        notice("warning", "It will stop."),
        notice("offer", "A slice is held."),
        notice("stopped", "It was killed."),
    ]
    expect(our_toasts(page)).to_have_count(4, **WAIT)
    # From here on the first browser hears nothing.
    page.route("**/hubslice/status", lambda route: route.abort())
    let_polls_pass(page, "requests")
    hub.notices = [notice("info", "Nobody has seen this.", level="error"), *hub.notices]

    other, _ = open_notebook(page.context.browser, server, SHOW_WIDGET)
    expect(toast(other, "Nobody has seen this.")).to_be_visible(**WAIT)
    let_polls_pass(other, "requests")
    shown = our_toasts(other).all_inner_texts()
    assert sorted(shown) == ["A slice is held.", "It will stop.", "Nobody has seen this."]
    expect(other.locator(WIDGET)).to_contain_text("It was killed.")
    other.context.close()
    page.unroute_all()
