"""While people wait, for a place or for a start, their pages stay true and show a way on."""

import re

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import add_node, node
from tests.support.browser import axe_violations
from tests.support.hubs import eventually, screenshot
from tests.support.sites import choices_hub
from tests.support.sites.choices_hub import card, edited, join, place, press_start, started_with

catalog_file, shared_hub, hub = choices_hub.catalog_file, choices_hub.shared_hub, choices_hub.hub
browser, visit = choices_hub.browser, choices_hub.visit
LINE = "/hub/hubslice/line"


@pytest.fixture
def holder(hub):
    hub.run(user := hub.user(), "slice")
    return user


def is_ready(hub, user, server=""):
    return hub.client.get(f"/users/{user}").json()["servers"].get(server, {}).get("ready")


def test_someone_at_their_quota_joins_with_the_server_that_would_be_replaced(hub, visit, holder):
    user = hub.user()
    hub.run(user, "large", "thesis")
    page = visit(user, LINE)
    expect(page.get_by_role("form", name="A100 slice")).to_contain_text("Over your quota")
    expect(page.get_by_role("form", name="cloud")).to_have_count(0)
    screenshot(page, "line-over-quota")

    page.get_by_role("link", name="server thesis").click()
    page.get_by_role("button", name="Join the line as number 1").dblclick()
    expect(page.locator("section")).to_contain_text("is for your server thesis.")
    expect(page.locator("section")).to_contain_text("it is held for 1 minute.")


def test_the_home_page_tells_of_the_turn_and_the_waitlist_leads_to_the_server(hub, visit, holder):
    user = hub.user("vision")
    home = visit(user, "/hub/home")
    page = home.context.new_page()
    page.goto(hub.url + LINE)
    page.get_by_label("Start it for me").check()
    page.get_by_label("Start it for me").focus()
    join(hub, before := hub.user()).raise_for_status()
    button = page.get_by_role("button", name="Join the line as number 2")
    expect(button).to_be_visible()
    expect(page.get_by_label("Start it for me")).to_be_focused()
    button.click()
    expect(page.locator("section")).to_contain_text("Team vision pays.")
    assert place(hub, user)["auto_start"]
    expect(page).to_have_title(re.compile("^Number 2 in line"))
    expect(home).to_have_title(re.compile("^Number 2 in line"))
    screenshot(home, "home-in-line")
    assert axe_violations(home, ".hs-banner") == []

    hub.client.post(f"/hubslice/users/{before}/waitlist/leave").raise_for_status()
    hub.stop(holder)
    link = page.get_by_role("link", name="Open your server")
    expect(link).to_be_visible()
    screenshot(page, "line-started")
    expect(home.locator(".hs-notice")).to_contain_text("was started for you")
    expect(home).to_have_title("JupyterHub")
    assert join(hub, user, auto_start=True).status_code == 201  # the same call, sent again
    assert join(hub, user, options={"cpu": 5}).status_code == 409
    link.click()
    page.wait_for_url(f"**/user/{user}/**")


def test_a_hold_that_has_passed_can_be_taken_up_as_it_was(hub, visit, holder, catalog_file):
    user = hub.user("speech", "vision")
    options = {"cpu": "3000m", "memory": "2Gi", "image": "r"}
    join(hub, user, server="thesis", team="vision", options=options).raise_for_status()
    page = visit(user, LINE)
    with edited(hub, catalog_file, waitlist={"hold_minutes": 0.02}):
        hub.stop(holder)
        expect(page.get_by_text("has passed on")).to_be_visible()
    screenshot(page, "line-passed-on")
    assert axe_violations(page, "main") == []

    page.get_by_role("link", name="Start it").click()
    expect(card(page, "slice").get_by_label("Cores")).to_have_value("3")
    press_start(page)
    assert started_with(hub, user, "thesis") == ("vision", "3", "2", "r")


def test_a_place_moves_only_when_asked_and_goes_with_its_server(hub, visit, holder):
    user = hub.user()
    join(hub, user, server="first").raise_for_status()
    join(hub, hub.user()).raise_for_status()
    refused = join(hub, user, server="second")
    assert (refused.status_code, "with server first" in refused.text) == (409, True)
    assert hub.client.get(f"/hubslice/users/{user}/status?server=second").status_code == 404

    page = visit(user, f"/hub/spawn/{user}/second", viewport={"width": 360, "height": 640})
    card(page, "slice").get_by_role("link", name="See your place").click()
    expect(page.locator("section")).to_contain_text("is for your server first.")
    assert join(hub, user, server="third").status_code == 400  # more than the hub allows
    screenshot(page, "line-move")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Move my place here").click()
    expect(page.locator("section")).to_contain_text("is for your server second.")
    assert place(hub, user)["position"] == 1

    page.goto(f"{hub.url}/hub/spawn/{user}/second")
    card(page, "slice").get_by_label("Cores").fill("5")
    expect(card(page, "slice").locator(".hs-size").first).to_contain_text("5 cores")
    card(page, "slice").get_by_role("link", name="See your place").click()
    page.get_by_role("button", name="Keep my place, with these choices").click()
    page.get_by_role("link", name="work on a smaller server").click()
    expect(card(page, "slice").get_by_label("Cores")).to_have_value("5")
    page.go_back()

    hub.client.request("DELETE", f"/users/{user}/servers/second", json={"remove": True})
    expect(page.get_by_text("Your server second has been removed.")).to_be_visible()
    assert place(hub, user) is None
    assert hub.client.post(f"/hubslice/users/{user}/waitlist/leave").status_code == 204


def test_a_named_servers_turn_opens_it_and_the_team_that_is_shown_pays(hub, visit, holder):
    user = hub.user("speech", "vision")
    for server in ("", "thesis"):
        hub.run(user, "small", server, team="speech")
    page = visit(user, f'{LINE}?template=slice&team=vision&options={{"cpu":3}}')
    page.get_by_role("link", name="server thesis").click()
    page.get_by_role("button", name="Join the line").click()
    expect(page.locator("section")).to_contain_text("is for your server thesis. Team vision pays.")

    hub.stop(holder)
    page.get_by_label("My home directory is on no volume").check()
    page.get_by_label("Team that pays").select_option("speech")
    screenshot(page, "line-replace")
    page.get_by_role("button", name="Stop my server and start it").click()
    page.wait_for_url(f"**/user/{user}/thesis/**", timeout=60_000)
    assert started_with(hub, user, "thesis")[:2] == ("speech", "3")


def test_an_open_picker_starts_the_turn_in_one_click(hub, visit, holder):
    user = hub.user("speech", "vision")
    options = {"cpu": 3, "memory": 2, "image": "r"}
    join(hub, user, server="thesis", team="vision", options=options).raise_for_status()
    page = visit(user)
    hub.stop(holder)
    button = page.get_by_role("button", name="Start it as server thesis, paid by vision")
    expect(button).to_be_visible()
    screenshot(page, "picker-turn")
    button.click()
    page.wait_for_url(f"**/user/{user}/thesis/**", timeout=60_000)
    assert started_with(hub, user, "thesis") == ("vision", "3", "2", "r")


def test_a_start_that_fails_while_in_line_is_chosen_again_as_it_was(hub, visit, holder):
    user = hub.user("speech", "vision")
    join(hub, user, team="vision").raise_for_status()
    page = visit(user)
    page.get_by_label("Team that pays").select_option("speech")
    card(page, "cloud").click()
    press_start(page)
    expect(page.locator("#progress-message")).to_contain_text("Waiting for a node")
    failed = page.url
    hub.kube.delete(f"{hub.in_namespace('pods')}/{hub.pod(user)['metadata']['name']}")
    again = page.locator(".hs-again:visible, #start")
    address = again.get_attribute("href")
    page.goto(failed)
    expect(page.locator("#start")).to_have_attribute("href", address)
    page.locator("#start").click()
    expect(card(page, "cloud").get_by_role("radio")).to_be_checked()
    expect(page.get_by_label("Team that pays")).to_have_value("speech")


def test_an_admin_on_anothers_picker_acts_for_neither(hub, visit, holder):
    join(hub, user := hub.user()).raise_for_status()
    page = visit("admin", f"/hub/spawn/{user}")
    expect(card(page, "slice")).to_contain_text("number 1 in line")
    expect(page.locator(".hs-request")).to_have_count(0)
    page.get_by_role("link", name="See your place").click()
    expect(page.get_by_text(f"Only {user} can do that")).to_be_visible()


def test_a_guest_of_a_stopped_server_is_not_shown_its_owners_place(hub, holder):
    owner, guest = hub.user(), hub.user()
    hub.run(owner, "small")
    share = {"user": guest, "scopes": [f"access:servers!server={owner}/"]}
    hub.client.post(f"/shares/{owner}/", json=share).raise_for_status()
    hub.stop(owner)
    join(hub, owner).raise_for_status()
    for user in (owner, guest):
        with hub.logged_in(user) as client:
            page = client.get(f"/user/{owner}/").text
        assert ("not running" in page, "in line for" in page) == (True, user == owner)


def test_a_notebooks_token_adds_no_server_by_joining(hub, holder):
    user = hub.user()
    headers = {"Authorization": f"token {hub.token(user, [f'users:activity!user={user}'])}"}
    body = {"template": "slice", "server": "new"}
    answer = hub.client.post(f"/hubslice/users/{user}/waitlist", json=body, headers=headers)
    assert (answer.status_code, answer.json()["message"]) == (404, "There is no such server.")


def test_work_on_a_smaller_server_opens_on_a_small_one(hub, visit, holder):
    user = hub.user()
    hub.run(user, "large")
    hub.stop(user)
    join(hub, user).raise_for_status()
    page = visit(user, LINE)
    page.get_by_role("link", name="work on a smaller server").click()
    expect(card(page, "small").get_by_role("radio")).to_be_checked()


def test_the_page_of_a_start_outlasts_the_hub_and_never_stops_what_has_started(hub, visit):
    user, next_one = hub.user(), hub.user()
    page = visit(user, f"/hub/spawn/{user}/thesis", color_scheme="dark")
    card(page, "cloud").click()
    expect(card(page, "cloud")).to_contain_text("Starts a new node")
    press_start(page)
    expect(page.locator("#progress-message")).to_contain_text("Waiting for a node")
    screenshot(page, "starting-dark")
    assert axe_violations(page, ".hs-pending") == []
    cloud = hub.templates(next_one)["cloud"]
    assert (cloud["state"], cloud["startable"]) == ("unknown", True)
    assert "on their way for servers that are starting" in cloud["reason"]

    hub.local.stop(kill=True)
    try:
        page.get_by_role("button", name="Cancel this start").click()
        expect(page.locator(".hs-problem")).to_contain_text("may still be starting")
        expect(page.locator(".hs-connection")).to_contain_text("not answering")
        screenshot(page, "starting-hub-away")
    finally:
        hub.local.start()
    expect(page.get_by_text("The hub has restarted")).to_be_visible()
    expect(page.locator("#progress-message")).to_contain_text("Waiting for a node")
    screenshot(page, "starting-after-restart")

    stale = page.context.new_page()
    stale.route("**/banner?*", lambda route: route.abort())
    stale.goto(page.url)
    add_node(hub.kube, node("cloud", labels={"pool": "cloud"}, resources={"nvidia.com/gpu": 1}))
    try:
        page.wait_for_url(f"**/user/{user}/thesis/**", timeout=60_000)
        stale.get_by_role("button", name="Cancel this start").click()
        expect(stale.locator(".hs-problem")).to_contain_text("started meanwhile")
        assert is_ready(hub, user, "thesis")
        hub.stop(user, "thesis")
    finally:
        hub.kube.delete("/api/v1/nodes/cloud")


def test_a_start_can_be_cancelled_after_a_restart_of_the_hub(hub, visit):
    user = hub.user()
    page = visit(user)
    card(page, "cloud").click()
    press_start(page)
    expect(page.locator("#progress-message")).to_contain_text("Waiting for a node")
    hub.local.stop(kill=True)
    hub.local.start()
    expect(page.get_by_text("The hub has restarted")).to_be_visible()
    expect(page.locator("#progress-message")).to_contain_text("Waiting for a node")

    page.get_by_role("button", name="Cancel this start").click()
    page.wait_for_url("**/hub/home")
    assert hub.pod(user) is None
    expect(page.get_by_role("button", name="Start My Server")).to_be_visible()
    eventually(lambda: hub.quota(user)["cpu"] == (0, 8))
