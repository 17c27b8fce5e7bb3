"""The waitlist and bookings in Chromium."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, screenshot
from tests.support.sites import schedule_hub

shared_hub = schedule_hub.shared_hub
hub = schedule_hub.hub


@pytest.mark.any_hub
def test_from_a_full_card_by_way_of_a_cpu_server_to_the_slice(hub):
    holder, user = hub.user(), hub.user("class")
    hub.run(holder, "slice")
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, user, hub.local.password)
        expect(page.get_by_text("Your turn would come by")).to_be_visible()
        page.get_by_label("Cores").fill("2")
        expect(page.locator("[data-slug=slice] .hs-size").first).to_have_text("2 cores")
        screenshot(page, "line-picker")
        page.get_by_role("link", name="Join the line as number 1").click()
        screenshot(page, "line-join")
        assert axe_violations(page, "main") == []
        page.get_by_role("button", name="Join the line").click()
        expect(page.get_by_role("heading", name="You are number 1 in line")).to_be_visible()
        screenshot(page, "line-waiting")
        page.goto(f"{hub.url}/hub/spawn?profile=slice")  # Refused, and remembered.
        eventually(lambda: "A start was refused: A100 slice: Full" in hub.log)
        assert "StartError" not in hub.log
        page.goto(f"{hub.url}/hub/hubslice/line")
        page.get_by_role("link", name="work on a smaller server").click()
        expect(page.locator("[data-slug=slice] [name=profile]")).not_to_be_checked()
        page.go_back()
        hub.run(user, "plain")

        admin = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/schedule")
        day = datetime.now(UTC).date() + timedelta(days=2)
        admin.get_by_label("Template").select_option("one")
        fields = {"Seats": "7", "Group": "class", "Start": f"{day}T09:00", "End": f"{day}T12:30"}
        for label, value in fields.items():
            admin.get_by_label(label, exact=True).fill(value)
        admin.get_by_role("button", name="Book").click()
        expect(admin.get_by_text("Only 6 of 7 seats would fit")).to_be_visible()
        admin.get_by_label("Seats", exact=True).fill("6")
        admin.get_by_role("button", name="Book").click()
        expect(admin.get_by_text("09:00\u201312:30, 6 for class")).to_be_visible()
        expect(admin.get_by_role("region", name="The line")).to_contain_text(user)
        screenshot(admin, "schedule")
        assert axe_violations(admin, "main") == []
        booked = admin.get_by_role("row").filter(has_text="Cancel…").last
        booked.get_by_text("Cancel…").click()
        screenshot(admin, "schedule-cancel")
        booked.get_by_role("button", name="Yes, cancel it").click()
        expect(admin.get_by_text("09:00\u201312:30, 6 for class")).to_have_count(0)

        hub.stop(holder)
        button = page.get_by_role("button", name="Stop my server and start it")
        expect(button).to_be_visible(timeout=15_000)
        expect(page.get_by_text("Times are in")).to_be_visible()
        expect(page.get_by_text("cannot confirm that your documents are saved")).to_be_visible()
        expect(page.get_by_text("The new server will stop after 4 hours")).to_be_visible()
        screenshot(page, "line-offer")
        assert axe_violations(page, "main") == []
        page.get_by_label("My home directory is on no volume").check()
        button.click()
        page.wait_for_url(f"**/user/{user}/**")
    notebook = hub.pod(user)["spec"]["containers"][0]
    assert notebook["resources"]["requests"] == {"cpu": "2", "nvidia.com/mig-1g.10gb": "1"}
