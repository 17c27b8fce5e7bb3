"""Teams in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import log_in, screenshot
from tests.support.sites import teams_hub
from tests.support.sites.teams_hub import status

receivers = teams_hub.receivers
hub = teams_hub.hub


def test_the_picker_shows_who_pays_the_budget_and_the_forced_stop(hub):
    user = hub.user("cv", "three")
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, user, hub.local.password)
        page.get_by_label("Team that pays").select_option("vision")
        teams_meters = page.locator(".hs-heading:text-is('Team vision') + .hs-meters")
        expect(teams_meters).to_contain_text("of 100 GPU-hours left, resets Monday")
        card = page.locator(".hs-card[data-slug=hour]")
        expect(card).to_contain_text("Stops after 1 hour, when its time limit is reached.")
        expect(card).to_contain_text("Costs 0.40 EUR an hour.")
        assert axe_violations(page, ".hs-picker") == []
        screenshot(page, "picker-teams")
        card.click()
        page.get_by_role("button", name="Start", exact=True).click()
        page.wait_for_url("**/user/**")
    assert status(hub, user)["run"]["team"] == "vision"
