"""The console's forms act once, and keep what was typed."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import node
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, running_hub, screenshot, with_hubslice
from tests.support.sites.console_hub import read, server_of

LONG = "maximiliane" * 5
TITLE = "Introduction to " + "Thermodynamics" * 4
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "shut": {
            "labels": {"pool": "shut"},
            "hours": {"open": "08:00-18:00", "holidays": ["01-01..12-31"]},
        },
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 1},
        "course": {"pool": "cpu", "cpu": 2, "display_name": TITLE},
        "train": {"pool": "cpu", "cpu": 1, "on_request": True},
    },
    "teams": {"vision": {"leads": ["lea"]}, LONG: {"leads": ["lea"]}},
}
DAY = datetime.now(UTC).date() + timedelta(days=2)
BOOKING = {"Seats": "2", "Group": "class", "Start": f"{DAY}T09:00", "End": f"{DAY}T11:00"}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(*(node(name, cpu=16, labels={"pool": name}) for name in ("cpu", "shut")))
    path = tmp_path_factory.mktemp("hub") / "hubslice.yaml"
    path.write_text(json.dumps(CATALOG, indent=1) + "\n")
    with running_hub(plane, path.parent, with_hubslice(str(path))) as hub:
        hub.run(hub.user(LONG, name=LONG), "course")
        hub.run(hub.user("class", name="ann"), "small")
        for user in (hub.user("vision", name="lea"), LONG):
            hub.ask(user, "train").raise_for_status()
        eventually(
            lambda: {bool(it["started"]) for it in read(hub, "servers")["servers"]} == {True}
        )
        yield hub


@pytest.fixture
def visit(hub):
    def visit(user, path):
        page = log_in(browser, hub.url, user, hub.local.password, f"/hub/hubslice/{path}")
        page.wait_for_url(f"**/hubslice/{path}")  # and so for its scripts
        return page

    with launch_chromium() as browser:
        yield visit


def fill(page, fields):
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(value)


def click_twice(page, name):
    """A slow double click: the first has reached the hub, and the browser shows the second."""
    button = page.get_by_role("button", name=name, exact=True)
    button.evaluate(
        """({form}) => fetch(form.action, {
            method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual"
        })"""
    )
    with page.expect_navigation() as navigation:
        button.click()
    assert navigation.value.status == 200


def steps(hub, subject):
    return [step["action"] for step in read(hub, "audit", user=subject)["audit"]]


def look_at(page, name):
    for theme, width in (("dark", 375), ("light", 1280)):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
        screenshot(page, f"console-{name}-{theme}")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert axe_violations(page, "main") == [], name


def test_a_lead_of_two_teams_books_and_cancels_once(hub, visit):
    page = visit("lea", "schedule")
    team, template = (page.get_by_role("combobox", name=name) for name in ("Team", "Template"))
    expect(team).to_have_value("")
    template.select_option("train")
    team.select_option(LONG)
    fill(page, BOOKING)
    for week in ("Later", "Earlier"):
        with page.expect_navigation():
            page.get_by_role("link", name=week).click()
    page.get_by_role("button", name="Book").click()
    expect(page.get_by_role("alert")).to_contain_text("Nobody in class could start train.")
    expect(team).to_have_value(LONG)

    template.select_option("course")
    click_twice(page, "Book")
    bookings = page.get_by_role("region", name="Bookings")
    expect(bookings).to_contain_text("Seats open at 08:45")
    expect(bookings).to_contain_text("Empty seats lapse at 09:30")
    (booking,) = read(hub, "bookings")["bookings"]
    look_at(page, "booked")
    page.get_by_text("Cancel…").click()
    click_twice(page, "Yes, cancel it")
    assert steps(hub, "group class") == ["booking_cancelled", "booked"]
    for number, status in ((booking["id"], 204), (999, 404)):
        assert hub.client.post(f"/hubslice/bookings/{number}/cancel").status_code == status


def test_an_admin_books_for_a_class_that_has_yet_to_log_in(hub, visit):
    page = visit("admin", "schedule")
    fill(page, BOOKING | {"Group": "class2"})
    page.get_by_role("button", name="Book").click()
    expect(page.get_by_text("Did you mean class?")).to_be_visible()
    look_at(page, "unseen-group")
    page.get_by_label("The name is right").check()
    page.get_by_role("button", name="Book").click()
    expect(page.get_by_role("region", name="Bookings")).to_contain_text("has logged in yet")
    (booking,) = read(hub, "bookings")["bookings"]
    hub.client.post(f"/hubslice/bookings/{booking['id']}/cancel").raise_for_status()


def test_a_grant_is_kept_when_refused_and_is_given_and_revoked_once(hub, visit):
    page = visit("admin", "grants")
    page.get_by_role("combobox", name="Template").select_option("course")
    fill(page, {"Name": "visoin", "Hours": "3", "Days to begin in": "5"})
    page.get_by_role("button", name="Grant", exact=True).click()
    expect(page.get_by_role("alert")).to_have_text("There is no such user.")
    page.get_by_role("combobox", name="Grant to a").select_option("group")
    expect(page.get_by_label("Days to begin in")).to_have_value("5")
    click_twice(page, "Grant")
    waiting = page.get_by_role("region", name="Grants that reach nobody yet")
    expect(waiting).to_contain_text(f"Did you mean vision? {TITLE} for 3 hours")
    expect(page.get_by_role("region", name="Grants in force")).not_to_contain_text("visoin")
    assert [grant["awaits_group"] for grant in read(hub, "grants")["grants"]] == [True]
    look_at(page, "grants")

    hub.user("visoin")
    page.goto(f"{page.url}?search=introduction")
    expect(page.get_by_role("region", name="Grants in force")).to_contain_text("visoin")
    page.get_by_text("Revoke…").click()
    click_twice(page, "Yes, revoke it")
    expect(page.get_by_role("searchbox")).to_have_value("introduction")
    assert steps(hub, "group visoin") == ["revoked", "granted"]
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("row").filter(has_text="Revoked")).to_contain_text("course for 3 hours")


def test_links_take_along_what_was_just_typed(hub, visit):
    page = visit("admin", "reports")
    page.get_by_role("combobox", name="By").select_option("template")
    fill(page, {"First day": "2020-02-03", "Last day": str(DAY), "Find in the table": "thermo"})
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert download.value.suggested_filename == f"hubslice-template-2020-02-03-to-{DAY}.csv"
    lines = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert [row["template"] for row in csv.DictReader(lines)] == ["course"]

    fill(page, {"Last day": "2020-02-01"})
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("alert")).to_contain_text("2020-02-03, comes after the last")
    expect(page.get_by_label("Last day")).to_have_value("2020-02-01")
    look_at(page, "days-reversed")
    page.get_by_role("link", name="Last 30 days").click()
    expect(page.get_by_role("rowheader")).to_have_text([f"course{TITLE}", "All templates"])

    page.get_by_role("link", name="Servers", exact=True).first.click()
    page.wait_for_url("**/servers")
    page.get_by_role("searchbox").fill("thermo")
    page.get_by_role("link", name="CPU").click()
    expect(page.get_by_role("rowheader")).to_have_count(1)


def test_a_lead_is_led_nowhere_in_vain(visit):
    page = visit("lea", "people")
    expect(page.get_by_role("link", name=f"{LONG} asks").first).to_be_visible()
    expect(page.get_by_text("lea asks for train").first).to_contain_text("not yours to decide")
    expect(page.get_by_role("link", name="lea asks")).to_have_count(0)
    for path in ("grants", "catalog"):
        page.goto(f"{page.url.rpartition('/')[0]}/{path}")
        expect(page.get_by_role("heading", name="This page is for admins")).to_be_visible()
    look_at(page, "admins-only")


def test_long_names_fit_a_phone(hub, visit):
    page, run = visit("admin", "pools"), server_of(hub, LONG)["run"]
    expect(page.get_by_role("region", name="shut").first).to_contain_text("Closed to notebooks")
    paths = ["pools", f"servers?user={LONG}", f"servers/{run}/warn", "people", "requests"]
    for number, path in enumerate([*paths, "audit", f"reports?by=person&team={LONG}"]):
        page.goto(f"{hub.url}/hub/hubslice/{path}")
        page.set_viewport_size({"width": 320, "height": 700})
        screenshot(page, f"console-long-{number}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path


def test_an_admin_warns_and_stops_once(hub, visit):
    user = hub.user()
    hub.run(user, "small")
    eventually(lambda: server_of(hub, user)["started"])
    page = visit("admin", "servers")
    page.get_by_role("link", name=f"Warn {user}").click()
    page.get_by_label("Message to").fill("  ")
    page.get_by_role("button", name="Send the warning").click()
    expect(page.get_by_role("alert")).to_contain_text("needs words")
    page.get_by_label("Message to").fill("Please free it")
    click_twice(page, "Send the warning")
    page.get_by_role("link", name=f"Stop {user}").click()
    click_twice(page, "Stop the server")
    assert steps(hub, user) == ["stopped", "warned"]


def test_the_catalog_is_saved_and_rolled_back_once(hub, visit):
    before = read(hub, "catalog")
    edit = {"text": before["text"] + "# noted\n", "digest": before["digest"]}
    first, again = (hub.client.put("/hubslice/catalog", json=edit) for _ in "12")
    assert (again.status_code, again.json()) == (200, first.json())
    assert hub.client.put("/hubslice/catalog", json=edit | {"text": "{}"}).status_code == 409

    page, questions = visit("admin", "catalog"), []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    versions = page.get_by_role("region", name="History")
    versions.get_by_role("button").last.evaluate("button => { button.click(); button.click() }")
    save = page.get_by_role("button", name="Save and apply")
    expect(save).to_be_visible()
    save.evaluate("button => { button.click(); button.click() }")
    expect(versions).to_contain_text("Back to version")
    assert (questions, len(read(hub, "catalog/versions")["versions"])) == ([], 3)
