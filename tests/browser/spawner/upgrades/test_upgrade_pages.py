"""The hub's pages on upgrades keep what was chosen and typed, and take a double click as one."""

import json
import re
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

from tests.support.browser import axe_violations
from tests.support.hubs import eventually, log_in, screenshot
from tests.support.sites import asking_hub

shared_hub = asking_hub.shared_hub
hub = asking_hub.hub

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def link(template, **options):
    query = {"what": f"template:{template}", "options": json.dumps(options)}
    return f"/hub/hubslice/upgrade?{urlencode(query)}"


def query_of(anchor):
    return parse_qs(urlsplit(anchor.get_attribute("href")).query)


def check_it_fits(page, name):
    screenshot(page, name)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert axe_violations(page, "main") == []


def test_a_links_choices_reach_the_decider_and_the_start(hub, chromium):
    user = hub.user("red", "blue")
    page = log_in(chromium, hub.url, user, hub.local.password, link("ranged", cpu="10"))
    what, team = page.get_by_label("What you need"), page.get_by_label("Team that pays")
    expect(what).to_have_value("template:ranged")
    expect(team).to_have_value("")
    page.get_by_label("Hours").fill("8")
    page.get_by_role("button", name="Send request").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose the one that pays")
    expect(page.get_by_text("With your choices: 10 cores.")).to_be_visible()
    team.select_option("red")
    expect(page.get_by_role("status")).to_contain_text("This can never fit.")
    team.select_option("blue")
    expect(page.get_by_role("status")).to_contain_text("It needs approval.")
    check_it_fits(page, "upgrade-link")
    page.get_by_role("button", name="Send request").dblclick()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(1)

    lead = log_in(chromium, hub.url, "lea", hub.local.password, "/hub/hubslice/requests", **PHONE)
    inbox = lead.get_by_role("form")
    expect(inbox).to_contain_text("asks for ranged (10 cores) for 8 hours")
    inbox.get_by_label("Hours").fill("0")
    inbox.get_by_label("Message").fill("Two will do")
    inbox.get_by_role("button", name="Approve").click()
    expect(inbox.get_by_role("alert")).to_have_text("Hours: must be above 0.")
    expect(inbox.get_by_label("Hours")).to_have_value("0")
    check_it_fits(lead, "inbox-refused")
    inbox.get_by_label("Hours").fill("2")
    inbox.get_by_role("button", name="Approve").dblclick()
    expect(lead.get_by_role("table")).to_contain_text("(asked for 8 hours)")
    expect(lead.get_by_role("alert")).to_have_count(0)

    page.reload()
    for told in ("Decided by lea. You asked for 8 hours.", "Two will do"):
        expect(page.get_by_role("table")).to_contain_text(told)
    screenshot(page, "upgrade-approved")
    start = query_of(page.get_by_role("link", name="Start it"))
    assert start == {"team": ["blue"], "options": ['{"cpu": "10"}']}
    page.goto(hub.url + link("ranged", cpu="11"))
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("table")).to_have_count(0)
    expect(page.get_by_text("With your choices: 11 cores.")).to_be_visible()
    page.get_by_role("link", name="Show dismissed requests").click()
    expect(page.get_by_role("link", name="Start it")).to_be_visible()

    for path, why in [
        (link("gone"), "There is no template 'gone' for you."),
        (link("small"), "small needs no request"),
        (link("ranged", cpu="13"), "choose 1 core to 12 cores, not 13 cores"),
        ("/hub/hubslice/upgrade?what=size", "cannot be asked for now"),
    ]:
        page.goto(hub.url + path)
        expect(page.get_by_role("alert")).to_contain_text(why)
        expect(what).to_have_value("")


def test_a_restart_on_a_phone_offers_the_line_once_its_template_is_full(hub, chromium):
    user, rival = hub.user("red", "blue"), hub.user()
    hub.run(user, "small", team="blue")
    hub.grant(user, "train")
    hub.ask(user, cpu=3).raise_for_status()
    page = log_in(chromium, hub.url, user, hub.local.password, "/hub/hubslice/upgrade", **PHONE)
    page.get_by_label("Memory (GiB)").fill("99999999")
    expect(page.get_by_role("status")).to_have_text(
        "Memory (GiB): must be a number from 0.001 to 1,048,576."
    )
    check_it_fits(page, "upgrade-phone")
    page.get_by_role("link", name="Restart into it").click()
    for told in ("Team blue pays", "Lost: every file", "3 cores for 2 hours is still waiting"):
        expect(page.get_by_role("main")).to_contain_text(told)
    check_it_fits(page, "restart-phone")

    hub.grant(rival, "train")
    hub.run(rival, "train")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Restart now").click()
    wanted = {"template": ["train"], "options": ['{"team": "blue"}']}
    assert query_of(page.get_by_role("link", name="Wait in line")) == wanted
    page.goto(f"{hub.url}/hub/hubslice/upgrade")
    assert query_of(page.get_by_role("link", name="Wait in line")) == wanted


def test_the_home_page_extends_a_run_once_from_two_tabs(hub, chromium):
    hub.run(user := hub.user(), "timed")
    eventually(lambda: hub.client.get(f"/hubslice/users/{user}/status").json()["notices"], 60)
    page = log_in(chromium, hub.url, user, hub.local.password, "/hub/home", **PHONE)
    expect(page.locator(".hs-notice")).to_contain_text("or extend it")
    other = page.context.new_page()
    other.route("**/banner?*", lambda route: route.abort())  # or its button would go
    other.goto(page.url)
    for tab in (page, other):
        tab.get_by_role("button", name="Extend by 1 hour").click()
        expect(tab.locator("main [role=status]")).to_contain_text(
            re.compile(r"extended by 1 hour\.")
        )
    check_it_fits(other, "extend")
    other.get_by_role("button", name="Extend by 1 hour").click()
    expect(other.get_by_role("status")).to_contain_text("extended by 2 hours")
