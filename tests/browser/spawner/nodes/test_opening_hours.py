"""Opening hours on the real hub, from a night into its morning."""

import pytest

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import log_in, screenshot
from tests.support.sites import hours_hub
from tests.support.sites.hours_hub import OPENS

pytestmark = pytest.mark.any_hub

hub = hours_hub.hub


def test_the_picker_tells_the_hours(hub):
    with launch_chromium() as browser:
        for name, context in {
            "light": {},
            "dark": {"color_scheme": "dark"},
            "narrow": {"viewport": {"width": 380, "height": 800}},
        }.items():
            page = log_in(browser, hub.url, "owl", hub.local.password, **context)
            page.get_by_text(f"Opens at {OPENS}").first.wait_for()
            text = page.locator("#spawn_form").inner_text()
            assert f"Closes at {OPENS}" in text
            assert f"Only 1 of its 3 nodes is open until {OPENS}" in text
            assert axe_violations(page, ".hs-picker") == []
            screenshot(page, f"picker-night-{name}")
