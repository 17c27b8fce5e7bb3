"""What an admin, a lead and a user see of an edit that meets bookings, the line and servers."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import launch_chromium
from tests.support.editor import paste
from tests.support.hubs import eventually, log_in, screenshot
from tests.support.sites import renaming_hub
from tests.support.sites.renaming_hub import RENAMED

hub = renaming_hub.hub

EDITED = RENAMED.replace("2.80", "280").replace("gpu: 1}", "gpu: 2, formerly: one}")


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


def test_the_review_and_then_the_alert_tell_what_an_edit_does(hub, browser):
    def page_of(user, path):
        return log_in(browser, hub.url, user, hub.local.password, path)

    admin = page_of("admin", "/hub/hubslice/catalog")
    expect(admin.locator("#hs-verdict")).to_have_text("No errors")
    paste(admin, EDITED)
    admin.get_by_role("button", name="Review").click()
    for finding in (
        "1 booking would lack seats.",
        "1 person in line would be unable to start.",
        "from 2.8 to 560",
        "3 entries would be renamed",
    ):
        expect(admin.locator("body")).to_contain_text(finding)
    screenshot(admin, "editor-effects")

    hub.path.write_text(EDITED)
    eventually(lambda: len(hub.client.get("/hubslice/alerts").json()["alerts"]) == 2)
    admin = page_of("admin", "/hub/hubslice/audit")
    expect(admin.locator("body")).to_contain_text("The catalog's file was changed.")
    expect(admin.locator("table")).to_contain_text("1 booking will lack seats")
    screenshot(admin, "audit-effects")

    user = page_of("dee", "/hub/spawn")
    expect(user.locator('[data-slug="plain"]')).to_contain_text("limits it to 8 cores and 8 GiB")
    screenshot(user, "picker-lowered")
