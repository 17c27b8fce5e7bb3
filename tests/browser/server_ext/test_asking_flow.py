"""Asking from the widget in real JupyterLab, on the real hub, and the widget after a restart."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.hubs import SCREENSHOTS, log_in
from tests.support.server_ext.lab import (
    PANEL,
    SHOW_WIDGET,
    SUMMARY,
    WIDGET,
    command,
    run_cell,
    toast,
    wait_for_kernel,
)
from tests.support.sites.asking_hub import CATALOG, SLICE
from tests.support.sites.lab_hub import SLOW, cell, hub_with_lab

pytestmark = pytest.mark.cluster

WAIT = {"timeout": SLOW}
# Inside another widget it is drawn by anywidget, and not by the Lab extension.
NESTED = "import hubslice, ipywidgets; ipywidgets.VBox([hubslice.ResourceWidget()])"


@pytest.fixture
def hub(tmp_path):
    with hub_with_lab(tmp_path, CATALOG, SLICE) as hub:
        yield hub


def test_from_a_request_by_way_of_the_line_to_a_widget_that_is_live_again(hub, chromium):
    hub.run(hub.user("red", "blue", name="ann"), "timed", team="red")
    size = {"viewport": {"width": 1280, "height": 1400}}
    page = log_in(chromium, hub.url, "ann", hub.local.password, "/user/ann/lab", **size)
    page.locator(".jp-LauncherCard[data-category=Notebook]").first.click(**WAIT)
    wait_for_kernel(page)
    widget = page.locator(WIDGET)

    show(page, NESTED)
    check_a_slow_double_click_extends_once(widget, hub)
    show(page, SHOW_WIDGET)
    number = check_enter_sends_the_form_with_the_team_chosen(widget, hub)
    check_a_full_template_offers_its_line(widget, hub, number)
    check_the_widget_is_live_after_the_restart(widget)
    check_the_end_of_a_grant_offers_more_time(widget, hub)
    check_a_console_is_listed_by_its_name(page)


def show(page, code):
    command(page, "notebook:clear-all-cell-outputs")
    expect(page.locator(WIDGET)).to_have_count(0)
    cell(page).fill(code)
    run_cell(page, 0)
    expect(page.locator(WIDGET)).to_contain_text("Your quota", **WAIT)


def check_a_slow_double_click_extends_once(widget, hub):
    button = widget.get_by_role("button", name="Extend by 1 h")
    button.click(**WAIT)
    expect(widget).to_contain_text("Stops in 1 h", **WAIT)
    calls = []
    widget.page.on("request", lambda it: it.url.endswith("/extend") and calls.append(it))
    button.dispatch_event("click", {"detail": 2})
    with widget.page.expect_response("**/hubslice/usage", **WAIT):
        pass
    assert calls == []
    assert hub.client.get("/hubslice/users/ann/status").json()["run"]["extendable_hours"] == 1.6


def check_enter_sends_the_form_with_the_team_chosen(widget, hub):
    widget.get_by_role("button", name="Request upgrade").dblclick()
    widget.get_by_label("Ask for").select_option("train")
    expect(widget.get_by_label("Team that pays")).to_have_value("red")
    widget.get_by_label("Team that pays").select_option("blue")
    widget.get_by_label("Reason").press_sequentially("One\ntwo")
    widget.get_by_label("Hours").fill("8")
    widget.screenshot(path=SCREENSHOTS / "widget-form.png")
    widget.get_by_label("Hours").press("Enter")
    expect(widget).to_contain_text("Waiting for approval", **WAIT)
    (request,) = hub.client.get("/hubslice/requests").json()["requests"]
    assert (request["team"], request["reason"]) == ("blue", "One\ntwo")
    return request["id"]


def check_a_full_template_offers_its_line(widget, hub, number):
    hub.grant(rival := hub.user(), "train")
    hub.run(rival, "train")
    hub.client.post(f"/hubslice/requests/{number}/approve", json={"hours": 2}).raise_for_status()
    expect(widget).to_contain_text("Decided by local-admin. You asked for 8 hours.", **WAIT)
    line = widget.get_by_role("link", name="Wait in line")
    expect(line).to_have_attribute("href", re.compile("/hub/hubslice/line.*blue"))
    expect(widget.get_by_role("button", name="Save all and restart")).to_have_count(0)
    widget.screenshot(path=SCREENSHOTS / "widget-line.png")
    toast(widget.page, "You asked for 8 hours").get_by_title("Hide notification").click(**WAIT)
    hub.stop(rival)


def check_the_widget_is_live_after_the_restart(widget):
    widget.get_by_role("button", name="Save all and restart").click(**WAIT)
    widget.page.get_by_role("button", name="Restart now").click(**WAIT)
    expect(widget).to_contain_text("Your server has it.", timeout=2 * SLOW)
    widget.get_by_role("button", name="Dismiss").click()
    expect(widget.locator(".hubslice-request")).to_have_count(0, **WAIT)


def check_the_end_of_a_grant_offers_more_time(widget, hub):
    widget.get_by_role("button", name="Ask for more time").click(**WAIT)
    expect(widget.get_by_label("Ask for").locator(":checked")).to_contain_text("More time on")
    widget.screenshot(path=SCREENSHOTS / "widget-more-time.png")
    widget.get_by_role("button", name="Send request").dblclick()
    expect(widget).to_contain_text("Waiting for approval", **WAIT)
    (request,) = hub.client.get("/hubslice/requests").json()["requests"]
    assert (request["template"], request["team"]) == ("train", "blue")


def check_a_console_is_listed_by_its_name(page):
    command(page, "console:create", kernelPreference={"name": "python3"})
    page.locator(SUMMARY).click()
    kernels = page.locator(PANEL).get_by_role("group", name="Kernels")
    expect(kernels).to_contain_text("Console 1", **WAIT)
