"""Notices from end to end: what the real hub says, as real JupyterLab shows it."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.hubs import eventually, log_in
from tests.support.server_ext.lab import PANEL, SUMMARY, toast
from tests.support.sites.lab_hub import SLOW, hub_with_lab

pytestmark = pytest.mark.cluster

WAIT = {"timeout": SLOW}
BROWSERS_ZONE = "Asia/Tokyo"
TIMED = {"pool": "cpu", "cpu": 1, "memory": "2Gi", "max_hours": 0.4, "extend_to_hours": 3}
CATALOG = {
    "time_zone": "Europe/Berlin",
    "pools": {"cpu": {"labels": {"pool": "cpu"}}},
    "templates": {"timed": TIMED},
    "approvals": {"memory": {"memory": "4Gi", "max_hours": 4, "cap_hours": 8, "per": "week"}},
}


@pytest.fixture
def hub(tmp_path):
    with hub_with_lab(tmp_path, CATALOG, "nvidia.com/mig-3g.40gb") as hub:
        yield hub


def test_from_two_warnings_to_a_stop_and_back(hub, chromium):
    hub.run(hub.user(name="ann"), "timed")
    page = open_lab(chromium, hub)
    page.locator(SUMMARY).click(**WAIT)

    check_a_shrink_does_not_hide_the_time_limit(page, hub)
    check_a_new_browser_gets_only_what_stands(open_lab(chromium, hub))
    check_an_admins_stop_is_explained(page, hub)
    check_the_old_tab_gets_its_login_back(page, hub)

    hub.stop("ann")
    expect(page.locator(".jp-Dialog")).to_contain_text(["Your server was stopped."], **WAIT)


def open_lab(browser, hub):
    path = "/user/ann/lab"
    return log_in(browser, hub.url, "ann", hub.local.password, path, timezone_id=BROWSERS_ZONE)


def check_a_shrink_does_not_hide_the_time_limit(page, hub):
    hub.ask("ann", memory=4 * 2**30, hours=0.3).raise_for_status()
    expect(toast(page, "Approved: 4 GiB")).to_be_visible(**WAIT)
    expect(toast(page, "will go back to 1 core and 2 GiB")).to_be_visible(**WAIT)
    expect(page.locator(SUMMARY)).to_contain_text(re.compile("Shrinks in .* · Stops in"))

    stop = hub.client.get("/hubslice/users/ann/status").json()["run"]["stops"][1]
    at = datetime.fromisoformat(stop["at"]).astimezone(ZoneInfo(BROWSERS_ZONE))
    warning = toast(page, "its time limit is reached")
    expect(warning).to_contain_text(f"{at:%-I:%M %p}")
    warning.get_by_role("button", name="Extend by 1 h").click()
    expect(page.locator(PANEL)).to_contain_text("Stops in 1 h", **WAIT)
    expect(warning).to_have_count(0)


def check_a_new_browser_gets_only_what_stands(page):
    with page.expect_response("**/hubslice/shown", **WAIT):
        pass
    expect(toast(page, "will go back")).to_be_visible(**WAIT)
    assert page.locator(".Toastify__toast").count() == 1
    page.context.close()


def check_an_admins_stop_is_explained(page, hub):
    (server,) = hub.client.get("/hubslice/servers").json()["servers"]
    order = {"message": "The node needs repair"}
    hub.client.post(f"/hubslice/servers/{server['run']}/stop", json=order).raise_for_status()
    expect(page.locator(".jp-Dialog")).to_contain_text([order["message"]], **WAIT)
    for stale in ("will go back", "Shrinks in", "Stops in", "Your quota"):
        expect(page.locator("body")).not_to_contain_text(stale, use_inner_text=True)

    home = follow(page, "Open the hub in a new tab")
    expect(home.locator(".hs-notice")).to_contain_text(order["message"])
    home.close()


def check_the_old_tab_gets_its_login_back(page, hub):
    eventually(lambda: not hub.client.get("/users/ann").json()["servers"])
    hub.run("ann", "timed")
    expect(page.locator(SUMMARY)).to_have_text("This tab is logged out", **WAIT)
    lab = follow(page, "Log in again in a new tab")
    lab.wait_for_url("**/user/ann/lab**", **WAIT)
    lab.close()
    expect(page.locator(PANEL)).to_contain_text("Stops in", **WAIT)


def follow(page, label):
    with page.context.expect_page() as opened:
        page.locator(".jp-Dialog").get_by_role("button", name=label).click()
    return opened.value
