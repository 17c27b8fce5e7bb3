"""An offer from end to end: from the real line into real JupyterLab, and on to the slice."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import launch_chromium
from tests.support.hubs import log_in, screenshot
from tests.support.server_ext.lab import toast, wait_for_kernel
from tests.support.sites.lab_hub import SLOW, cell, hub_with_lab

pytestmark = [pytest.mark.cluster, pytest.mark.long]

SLICE = "nvidia.com/mig-1g.10gb"
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 1, "memory": "2Gi"},
        "slice": {"display_name": "A100 slice", "pool": "a100", "gpu": {"mig": "1g.10gb"}},
    },
}


@pytest.fixture
def hub(tmp_path):
    with hub_with_lab(tmp_path, CATALOG, SLICE) as hub:
        yield hub


def test_an_unsaved_edit_comes_along_to_the_slice(hub):
    holder, edit = hub.user(), "# typed just before the offer"
    hub.start(hub.user(name="ann"), "small").raise_for_status()
    hub.run(holder, "slice")
    with launch_chromium() as browser:
        assert hub.progress("ann")[-1]["ready"]
        lab = log_in(browser, hub.url, "ann", hub.local.password, "/user/ann/lab")
        lab.locator(".jp-LauncherCard[data-category=Notebook]").first.click(timeout=SLOW)
        wait_for_kernel(lab)
        line = lab.context.new_page()
        line.goto(f"{hub.url.rstrip('/')}/hub/hubslice/line")
        line.get_by_role("button", name="Join the line as number 1").click()
        expect(line.get_by_role("heading", name="You are number 1 in line")).to_be_visible()
        line.close()
        cell(lab).fill(edit)
        expect(lab.locator(".lm-TabBar-tab.jp-mod-dirty")).to_be_visible()

        hub.stop(holder)
        offer = toast(lab, "Your turn: A100 slice is held for you until")
        expect(offer).to_be_visible(timeout=SLOW)
        screenshot(lab, "offer-from-the-line")
        with lab.context.expect_page() as opened:
            offer.get_by_role("button", name="the offer").click()
        page = opened.value
        page.get_by_role("button", name="Stop my server and start it").click()
        page.wait_for_url("**/user/ann/**", timeout=SLOW)
        lab.close()
        assert hub.pod("ann")["spec"]["nodeName"] == "a100"
        page.goto(f"{hub.url.rstrip('/')}/user/ann/lab/tree/Untitled.ipynb")
        expect(cell(page)).to_have_text(edit, timeout=SLOW)
        expect(toast(page, "Your turn")).to_have_count(0)
