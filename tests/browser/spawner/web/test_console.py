"""The console in Chromium."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, screenshot
from tests.support.sites import console_hub
from tests.support.sites.console_hub import CATALOG, PAGES, read, server_of

catalog_file = console_hub.catalog_file
hub = console_hub.hub
WORDS = "Idle since <b>Monday</b> & {{ 7 * 7 }}"


@pytest.mark.any_hub
def test_every_page_is_accessible_and_fits_a_phone(hub):
    run = server_of(hub, "bob")["run"]
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/home")
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        for number, path in enumerate([*PAGES, "grants", f"servers/{run}/stop"]):
            page.goto(f"{hub.url}/hub/hubslice/{path}")
            for theme, width in (("light", 1280), ("dark", 375)):
                page.set_viewport_size({"width": width, "height": 900})
                page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
                screenshot(page, f"console-{number}-{theme}")
                assert axe_violations(page, "main") == [], (path, theme)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert [url for url in fetched if not url.startswith((hub.url, "data:"))] == []


def test_an_admin_warns_and_then_stops_a_server(hub):
    run = server_of(hub, "bob")["run"]
    assert (
        hub.client.post(f"/hubslice/servers/{run}/warn", json={"message": " "}).status_code == 400
    )
    with launch_chromium() as browser:
        owner = log_in(browser, hub.url, "bob", hub.local.password, "/hub/home")
        page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/pools")
        page.get_by_role("link", name="Servers").click()
        page.get_by_role("searchbox").fill("bob")
        page.get_by_role("searchbox").press("Enter")
        page.wait_for_url("**search=bob*")
        page.get_by_role("link", name="Warn bob").click()
        page.get_by_label("Message to bob").fill(WORDS)
        page.get_by_role("button", name="Send the warning").click()
        expect(page.get_by_role("table")).to_contain_text("Warned")
        expect(page.get_by_role("searchbox")).to_have_value("bob")
        owner.reload()
        expect(owner.get_by_role("status")).to_contain_text(WORDS)
        (notice,) = read(hub, "users/bob/status")["notices"]
        assert (notice["kind"], WORDS in notice["message"]) == ("admin_warning", True)

        page.get_by_role("link", name="Stop bob").click()
        page.get_by_label("Message to bob").fill("Others need\nthe slice.")
        assert server_of(hub, "bob")["state"] == "running"
        page.get_by_role("button", name="Stop the server").click()
        eventually(lambda: not hub.client.get("/users/bob").json()["servers"])
        eventually(
            lambda: [n["kind"] for n in read(hub, "users/bob/status")["notices"]] == ["stopped"]
        )
        owner.reload()
        expect(owner.get_by_role("status")).to_contain_text(
            "was stopped because an admin, admin, ordered it: \u201cOthers need the slice\u201d."
        )
    steps = read(hub, "audit", user="bob", limit=2)["audit"]
    assert [(step["actor"], step["action"]) for step in steps] == [
        ("admin", "stopped"),
        ("admin", "warned"),
    ]
    assert hub.client.post(f"/hubslice/servers/{run}/stop").status_code == 202


def test_a_booking_needs_an_admin_while_its_template_is_gone(hub, catalog_file, chromium):
    start = datetime.now(UTC) + timedelta(days=2)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=1)).isoformat()}
    order = {"template": "course", "seats": 1, "group": "speech"} | times
    hub.client.post("/hubslice/bookings", json=order).raise_for_status()
    others = {name: it for name, it in CATALOG["templates"].items() if name != "course"}
    catalog_file.write_text(json.dumps(CATALOG | {"templates": others}))
    eventually(lambda: read(hub, "alerts")["alerts"])
    page = log_in(chromium, hub.url, "admin", hub.local.password, "/hub/hubslice/schedule")
    expect(page.locator(".hs-alert")).to_contain_text("holds no seats")
    expect(page.get_by_role("region", name="Bookings")).to_contain_text("its template is gone")

    catalog_file.write_text(json.dumps(CATALOG))
    eventually(lambda: not read(hub, "alerts")["alerts"])
    page.reload()
    expect(page.locator(".hs-alert")).to_have_count(0)
