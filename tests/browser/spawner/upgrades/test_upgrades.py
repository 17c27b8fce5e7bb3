"""An upgrade request in Chromium, from the picker to a restart."""

from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import log_in, screenshot
from tests.support.sites import upgrades_hub

shared_hub = upgrades_hub.shared_hub
hub = upgrades_hub.hub


def test_from_the_picker_by_way_of_a_lead_to_a_restart(hub):
    user, reason = hub.user("vision"), "<b>Larger</b> model <!channel> =SUM(A1)"
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, user, hub.local.password)
        page.locator(".hs-card[data-slug=train]").get_by_role(
            "link", name="Request upgrade"
        ).click()
        expect(page.get_by_role("status")).to_have_text("It needs approval. 1 free now.")
        page.get_by_label("Reason").fill(reason)
        page.get_by_role("button", name="Send request").click()
        page.get_by_role("button", name="Withdraw").click()
        expect(page.get_by_role("table")).to_contain_text("Withdrawn")
        hub.run(user, "small")
        hub.ask(user, "train", reason=reason, peak={"cpu": 0.9, "memory": 2**30 - 2**26})
        expect(page.get_by_role("table")).to_contain_text("Waiting for approval")
        page.reload()
        page.get_by_label("What you need").select_option("size")
        expect(page.get_by_role("status")).to_have_text("Say how much you need.")
        screenshot(page, "upgrade")
        assert axe_violations(page, "main") == []

        lead = log_in(browser, hub.url, "lea", hub.local.password, "/hub/home")
        lead.get_by_role("link", name="Console (1 waiting)").click()
        inbox = lead.get_by_role("form")
        for fact in (reason, "0.9 cores, 960 MiB of memory", "1 free now", "0 of 1 GPU in use"):
            expect(inbox).to_contain_text(fact)
        screenshot(lead, "inbox")
        assert axe_violations(lead, "main") == []
        inbox.get_by_label("Hours").fill("1")
        inbox.get_by_role("button", name="Approve").click()

        page.bring_to_front()
        expect(page.get_by_role("table")).to_contain_text("A100 training for 1 hour")
        expect(page.get_by_role("table")).to_contain_text("whenever you choose. Use it by 20")
        page.get_by_role("link", name="Restart into it").click()
        expect(page.get_by_role("main")).to_contain_text("Kept: /home/jovyan")
        screenshot(page, "restart")
        assert axe_violations(page, "main") == []
        page.get_by_role("button", name="Restart now").click()
        page.wait_for_url(f"**/user/{user}/**")
        assert hub.pod(user)["spec"]["nodeName"] == "a100"

        admin = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/grants")
        admin.get_by_label("Name").fill("misspelt")
        admin.get_by_label("Hours").fill("3")
        admin.get_by_role("button", name="Grant", exact=True).click()
        expect(admin.get_by_role("alert")).to_have_text("There is no such user.")
        admin.get_by_label("Name").fill(user)
        admin.get_by_role("button", name="Grant", exact=True).click()
        expect(admin.get_by_role("region", name="Grants in force")).to_contain_text(
            "small for 3 hours"
        )
        screenshot(admin, "grants")
        assert axe_violations(admin, "main") == []
