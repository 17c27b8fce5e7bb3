"""Upgrades from end to end: a user in real JupyterLab, and their lead on the real hub's page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import log_in, screenshot
from tests.support.server_ext.lab import (
    MARKUP,
    command,
    run_cell,
    set_theme,
    toast,
    wait_for_kernel,
)
from tests.support.sites.lab_hub import SLOW, cell, hub_with_lab

pytestmark = pytest.mark.cluster

PANEL = "#hubslice-panel"
SLICE = "nvidia.com/mig-3g.40gb"
TRAIN = {"pool": "a100", "cpu": 2, "memory": "8Gi", "gpu": {"mig": "3g.40gb"}, "on_request": True}
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 1, "memory": "2Gi"},
        "train": TRAIN | {"display_name": "A100 training"},
    },
    "teams": {"vision": {"gpus": 1, "leads": ["lea"]}},
    "approvals": {"memory": {"memory": "4Gi", "max_hours": 4, "cap_hours": 8, "per": "week"}},
}


@pytest.fixture
def hub(tmp_path):
    with hub_with_lab(tmp_path, CATALOG, SLICE) as hub:
        yield hub


def test_a_variable_outlives_a_resize_and_an_unsaved_edit_a_restart(hub):
    hub.start(hub.user("vision", name="ann"), "small").raise_for_status()
    with launch_chromium() as browser:
        lead = log_in(browser, hub.url, "lea", hub.local.password, "/hub/hubslice/requests")
        assert hub.progress("ann")[-1]["ready"]
        page = log_in(browser, hub.url, "ann", hub.local.password, "/user/ann/lab")
        page.locator(".jp-LauncherCard[data-category=Notebook]").first.click(timeout=SLOW)
        wait_for_kernel(page)
        evaluate(page, "kept = 6 * 7; print('set')", "set")

        check_memory_grows_in_place(page, hub)
        check_more_time_puts_off_the_shrink(page)
        check_the_lead_approves_a_gpu(page, lead)
        check_accessible_in_both_themes(page)
        check_a_restart_saves_first(page, hub)


def evaluate(page, code, printed):
    cell(page).fill(code)
    run_cell(page, 0)
    expect(page.locator(".jp-OutputArea-output")).to_have_text(printed, timeout=SLOW)


def check_memory_grows_in_place(page, hub):
    uid, panel = hub.pod("ann")["metadata"]["uid"], page.locator(PANEL)
    page.get_by_title("Show resources and quota").click()
    memory = panel.get_by_role("group", name="This server").get_by_role("meter", name="Memory")
    expect(memory).to_have_attribute("aria-valuetext", re.compile("of 2 GiB"))
    panel.get_by_role("button", name="Request upgrade").click()
    panel.get_by_label("Memory (GiB)").fill("4000")
    expect(panel.get_by_role("status")).to_contain_text("This can never fit.")
    panel.get_by_label("Memory (GiB)").fill("4")
    panel.get_by_label("Hours").fill("1")
    expect(panel.get_by_role("status")).to_contain_text("It will be approved at once.")
    panel.get_by_role("button", name="Send request").click()

    toast(page, "Your server has it.").get_by_title("Hide notification").click()
    expect(memory).to_have_attribute("aria-valuetext", re.compile("of 4 GiB"), timeout=10_000)
    expect(panel).to_contain_text("Shrinks in 59 min")
    assert hub.pod("ann")["metadata"]["uid"] == uid
    evaluate(page, "import hubslice; print(kept, hubslice.usage().memory.limit >> 30)", "42 4")


def check_more_time_puts_off_the_shrink(page):
    panel = page.locator(PANEL)
    panel.get_by_role("button", name="Request upgrade").click()
    panel.get_by_label("Ask for").select_option(label="More time at this size")
    panel.get_by_role("button", name="Send request").click()
    toast(page, "4 GiB for 4 hours. Your server has it.").get_by_title("Hide notification").click()
    expect(panel).to_contain_text(re.compile("Shrinks in [34] h"), timeout=10_000)


def check_the_lead_approves_a_gpu(page, lead):
    panel = page.locator(PANEL)
    evaluate(page, "print(hubslice.request_upgrade(cpu=3).status)", "pending")
    panel.get_by_role("button", name="Withdraw").click()
    expect(panel).to_contain_text("Withdrawn")

    panel.get_by_role("button", name="Request upgrade").click()
    panel.get_by_label("Ask for").select_option("train")
    panel.get_by_label("Hours").fill("2")
    panel.get_by_label("Reason").fill(MARKUP)
    expect(panel.get_by_role("status")).to_have_text("It needs approval. 1 free now.")
    panel.get_by_role("button", name="Send request").click()
    expect(panel.get_by_text("Waiting for approval")).to_be_in_viewport()
    expect(panel).to_contain_text(MARKUP)
    command(page, "application:toggle-right-area")
    expect(panel).to_be_hidden()

    lead.reload()
    inbox = lead.get_by_role("form")
    expect(inbox).to_contain_text(MARKUP)
    expect(inbox).to_contain_text(re.compile(r"Recent peak.*\d+ MiB of memory", re.DOTALL))
    inbox.get_by_role("button", name="Approve").click(no_wait_after=True)
    news = toast(page, "Approved by lea: A100 training for 2 hours.")
    expect(news).to_be_visible(timeout=10_000)
    news.get_by_role("button", name="Details").click()
    expect(panel.get_by_role("button", name="Save all and restart")).to_be_in_viewport()


def check_accessible_in_both_themes(page):
    panel = page.locator(PANEL)
    panel.get_by_role("button", name="Request upgrade").click()
    expect(panel.get_by_role("status")).to_contain_text("It needs approval.")
    assert panel.bounding_box()["width"] == pytest.approx(250, abs=2)
    assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    for theme in ("Light", "Dark"):
        set_theme(page, f"JupyterLab {theme}")
        panel.evaluate("panel => { panel.scrollTop = panel.scrollHeight }")
        screenshot(page, f"panel-{theme.lower()}")
        assert axe_violations(page, PANEL) == []


def check_a_restart_saves_first(page, hub):
    edit = "# typed just before the restart"
    cell(page).fill(edit)
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_be_visible()
    page.locator(PANEL).get_by_role("button", name="Save all and restart").click()
    page.get_by_role("button", name="Restart now").click()

    expect(cell(page)).to_have_text(edit, timeout=SLOW)
    pod = hub.pod("ann")["spec"]
    assert (pod["nodeName"], pod["containers"][0]["resources"]["limits"][SLICE]) == ("a100", "1")
    expect(toast(page, "A100 training for 2 hours. Your server has it.")).to_be_visible()
    expect(page.locator(".hubslice-summary")).to_contain_text("/8 GiB")
