"""The reports' page in Chromium."""

import csv

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import log_in, screenshot
from tests.support.sites import reporting_hub
from tests.support.sites.reporting_hub import PAST

hub = reporting_hub.hub
pytestmark = pytest.mark.any_hub


def test_the_page_draws_filters_and_exports(hub):
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/reports")
        expect(page.get_by_role("img", name="GPU-hours by day")).to_be_visible()
        for theme in ("dark", "light"):
            page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
            screenshot(page, f"reports-{theme}")
            assert axe_violations(page, "main") == []

        page.get_by_role("link", name="speech", exact=True).click()
        expect(page.get_by_role("rowheader", name="bob")).to_be_visible()
        expect(page.get_by_role("rowheader", name="ann")).to_have_count(0)
        page.get_by_role("combobox", name="By").select_option("kind")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_role("rowheader", name="notebook")).to_be_visible()
        screenshot(page, "reports-by-kind")
        page.get_by_role("combobox", name="By").select_option("cost_center")
        page.get_by_label("First day").fill(PAST["since"])
        page.get_by_role("button", name="Show").press("Enter")
        expect(page.get_by_role("rowheader", name="<b>C2</b>")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert download.value.suggested_filename.startswith(f"hubslice-cost_center-{PAST['since']}")
        lines = download.value.path().read_text(encoding="utf-8-sig").splitlines()
        assert [(r["cost_center"], r["refusals"]) for r in csv.DictReader(lines)] == [
            ("<b>C2</b>", "1")
        ]

        page.set_viewport_size({"width": 375, "height": 700})
        page.get_by_text("The charts as a table").click()
        screenshot(page, "reports-narrow")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert axe_violations(page, "main") == []
        page.get_by_label("First day").fill("2001-01-01")
        page.get_by_label("Last day").fill("2001-01-31")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_text("No server ran from 2001-01-01 to 2001-01-31")).to_be_visible()
