"""An idle server's warning, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, screenshot
from tests.support.sites import idle_hub
from tests.support.sites.idle_hub import Server

hub = idle_hub.hub


def test_keeping_it_on_the_hubs_home_page(hub):
    server = Server(hub, "slice", "second")
    server.live(11)
    eventually(server.warning)
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, server.user, hub.local.password, "/hub/home")
        expect(page.locator(".hs-notice")).to_contain_text("idle for over 10 minutes")
        assert axe_violations(page, ".hs-banner") == []
        screenshot(page, "idle-home")
        page.get_by_role("button", name="Keep it: second").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("It is kept.")
        expect(page.locator("main")).to_contain_text("keep it idle once more")
        page.set_viewport_size({"width": 360, "height": 640})
        page.evaluate("document.documentElement.dataset.bsTheme = 'dark'")
        screenshot(page, "idle-kept-dark-narrow")
        assert axe_violations(page, "main") == []
        assert server.status()["run"]["stop"] is None

        server.live(11)
        page.reload()
        page.get_by_role("button", name="Keep it").click()
        expect(page.locator("main")).to_contain_text("cannot be kept idle again")
