"""The picker keeps what was chosen, and starts a server only when asked, and once."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations
from tests.support.hubs import eventually, screenshot
from tests.support.sites import choices_hub
from tests.support.sites.choices_hub import (
    CATALOG,
    card,
    choose,
    edited,
    join,
    place,
    press_start,
    started_with,
)

catalog_file, shared_hub, hub = choices_hub.catalog_file, choices_hub.shared_hub, choices_hub.hub
browser, visit = choices_hub.browser, choices_hub.visit
CHOSEN = ("vision", "3", "2", "r")


def expect_chosen(page, slug, chosen=CHOSEN):
    expect(card(page, slug).get_by_role("radio")).to_be_checked()
    fields = (card(page, slug).get_by_label(it) for it in ("Cores", "GiB", "Image"))
    for field, value in zip((page.get_by_label("Team that pays"), *fields), chosen, strict=True):
        expect(field).to_have_value(value)


def be_refused(page):
    """A refusal that takes over a second comes on the page of the start."""
    press_start(page)
    refusal, again = page.locator(".spawn-error-msg"), page.locator(".hs-again:visible, #start")
    expect(refusal.or_(again)).to_be_visible()
    if again.count():
        again.click()


def test_a_named_servers_choices_outlast_a_reload_and_a_refusal(hub, visit):
    user = hub.user("speech", "vision")
    hub.run(hub.user(), "slice")
    page = visit(user, f"/hub/spawn/{user}/thesis")
    choose(page, "slice")
    page.reload()
    expect_chosen(page, "slice")

    be_refused(page)
    expect_chosen(page, "slice")
    link = page.get_by_role("link", name="Join the line").get_attribute("href")
    query = {name: value for name, (value,) in parse_qs(urlsplit(link).query).items()}
    assert query["server"] == "thesis"
    assert json.loads(query["options"]) == {
        "team": "vision",
        "cpu": "3",
        "memory": "2",
        "image": "r",
    }
    screenshot(page, "picker-kept")

    refused_at = page.url.partition("#")[0]
    page.goto("about:blank")
    page.goto(refused_at)
    expect_chosen(page, "slice")
    assert hub.pod(user, "thesis") is None

    card(page, "small").click()
    press_start(page)
    assert started_with(hub, user, "thesis")[0] == "vision"


def test_choices_that_are_made_before_the_script_has_loaded_count(hub, visit):
    page, held = visit(hub.user("speech", "vision"), "/hub/home"), []
    page.route("**/picker.js", lambda route: held.append(route))
    page.goto(f"{hub.url}/hub/spawn", wait_until="commit")
    choose(page, "slice")
    eventually(lambda: page.evaluate("1") and held)[0].continue_()
    expect(card(page, "slice").locator(".hs-size").first).to_contain_text("3 cores")
    page.unroute("**/picker.js")
    page.reload()
    expect_chosen(page, "slice")


def test_the_address_of_a_sent_form_starts_nothing(hub):
    user = hub.user()
    with hub.logged_in(user) as client:
        for query in ("_xsrf=old", "profile=small&_xsrf=old&next=/hub/token"):
            page = client.get(f"/spawn?{query}", follow_redirects=True)
            assert "hs-picker" in page.text
        assert dict(page.url.params) == {"next": "/hub/token"}
    assert hub.client.get(f"/users/{user}").json()["servers"] == {}


def test_someone_in_several_teams_must_choose_one(hub, visit):
    user = hub.user("speech", "vision")
    page = visit(user)
    team = page.get_by_label("Team that pays")
    expect(team).to_have_value("")
    screenshot(page, "picker-no-team")
    press_start(page)
    expect(team).to_be_focused()
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_visible()

    hub.run(hub.user(), "slice")
    page.goto(f"{hub.url}/hub/hubslice/line")
    expect(team).to_have_value("")
    assert "Choose the one that pays" in join(hub, user).json()["message"]


def test_a_turn_that_is_taken_from_the_picker_has_the_choices_of_the_line(hub, visit):
    holder, user = hub.user(), hub.user("speech", "vision")
    hub.run(holder, "slice")
    hub.run(user, "large", team="speech")
    hub.stop(user)
    options = {"cpu": "3000m", "memory": "2Gi", "image": "r"}
    join(hub, user, team="vision", options=options).raise_for_status()
    page = visit(user)
    expect(page.get_by_label("Team that pays")).to_have_value("vision")
    page.get_by_label("Team that pays").dispatch_event("input")
    expect(page.locator(".hs-place")).to_contain_text("You are number 1 in line for A100 slice.")
    expect(page).to_have_title(re.compile("^Number 1 in line"))

    hub.stop(holder)
    expect(page).to_have_title(re.compile("^Your turn"))
    expect(page.locator(".hs-notice")).to_contain_text("A100 slice is held for you")
    page.reload()
    expect_chosen(page, "slice")
    press_start(page)
    assert started_with(hub, user) == CHOSEN
    eventually(lambda: place(hub, user) is None, 30)


def test_a_link_brings_its_server_team_and_choices(hub, visit):
    user = hub.user("speech", "vision")
    page = visit(user, f"/hub/spawn/{user}/thesis")
    choose(page, "custom", cores="10")
    upgrade = card(page, "custom").get_by_role("link", name="Request upgrade")
    expect(upgrade).to_have_attribute("href", re.compile("team=vision.*10.*2.*%22r%22"))

    options = json.dumps({"cpu": 3, "memory": "2Gi", "image": "r"})
    query = urlencode({"server": "thesis", "team": "vision", "options": options})
    page.goto("about:blank")
    page.goto(f"{hub.url}/hub/hubslice/start/slice?{query}")
    expect_chosen(page, "slice")
    press_start(page)
    assert started_with(hub, user, "thesis") == CHOSEN


def test_start_twice_starts_once_and_a_second_tab_is_told(hub, visit):
    user = hub.user()
    same = visit(user)
    other = same.context.new_page()
    other.goto(same.url)
    with hub.logged_in(user) as client, ThreadPoolExecutor() as pool:
        form = {"profile": "small", "_xsrf": client.cookies.get("_xsrf", path="/hub/")}
        answers = pool.map(lambda _: client.post("/spawn", data=form), range(3))
        assert {it.headers.get("Location") for it in answers} == {f"/hub/spawn-pending/{user}"}
    pod = eventually(lambda: hub.pod(user))["metadata"]["uid"]

    card(same, "small").click()
    press_start(same)
    same.wait_for_url(f"**/user/{user}/**")
    card(other, "large").click()
    press_start(other)
    expect(other.get_by_role("alert")).to_contain_text("is running already, with other choices")
    screenshot(other, "start-in-second-tab")
    assert axe_violations(other, "main") == []
    other.get_by_role("link", name="Open it").click()
    other.wait_for_url(f"**/user/{user}/**")
    assert hub.pod(user)["metadata"]["uid"] == pod


def test_only_the_selected_templates_numbers_can_block_start(hub, visit):
    user = hub.user()
    page = visit(user)
    cores = card(page, "custom").get_by_label("Cores")
    cores.fill("99")
    expect(card(page, "custom").locator(".hs-mistake")).to_contain_text("12")
    screenshot(page, "picker-mistake")
    press_start(page)
    expect(cores).to_be_focused()

    card(page, "small").click()
    press_start(page)
    assert started_with(hub, user)[1] == "1"


def test_a_live_update_keeps_the_focus(hub, visit):
    hub.run(hub.user(), "slice")
    page = visit(hub.user())
    page.get_by_role("link", name="Join the line as number 1").focus()
    join(hub, hub.user()).raise_for_status()
    expect(page.get_by_role("link", name="Join the line as number 2")).to_be_focused()


def test_an_open_picker_follows_the_catalog_and_a_sign_out(hub, visit, catalog_file):
    page = visit(hub.user("speech", "vision"), viewport={"width": 360, "height": 640})
    choose(page, "custom")
    templates = {name: it for name, it in CATALOG["templates"].items() if name != "large"}
    templates["fresh"] = {"display_name": "W" * 60, "pool": "cpu", "cpu": 2}
    with edited(hub, catalog_file, templates=templates):
        # Sooner than the poll that is waiting would end by itself.
        expect(card(page, "large")).to_contain_text("No longer on offer", timeout=20_000)
        screenshot(page, "picker-withdrawn")
        page.get_by_role("link", name="Show them").click()
        expect(card(page, "large")).to_have_count(0)
        expect_chosen(page, "custom")
        card(page, "fresh").click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.context.new_page().goto(f"{hub.url}/hub/logout")
    strip = page.locator(".hs-connection")
    expect(strip).to_contain_text("You are signed out")
    expect(strip).to_be_in_viewport()


def test_a_new_user_under_a_renamed_users_name_is_told_and_harms_nobody(hub):
    name = hub.user()
    pod = hub.run(name, "small")["metadata"]["uid"]
    hub.client.patch(f"/users/{name}", json={"name": f"{name}-new"}).raise_for_status()
    hub.user(name=name)
    with hub.logged_in(name) as client:
        form = {"profile": "small", "_xsrf": client.cookies.get("_xsrf", path="/hub/")}
        assert "server runs under this name" in client.post("/spawn", data=form).text
    assert hub.start(name, "small").status_code == 409
    assert hub.pod(name)["metadata"]["uid"] == pod

    hub.stop(f"{name}-new")
    assert hub.run(name, "small")["metadata"]["uid"] != pod


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("options=[1", "choices: must be a JSON object"),
        ('template=slice&options={"cpu":99}', "not 99 cores"),
    ],
)
def test_a_bad_link_to_the_waitlist_says_what_is_wrong(hub, query, words):
    with hub.logged_in(hub.user()) as client:
        page = client.get(f"/hubslice/line?{query}").text
    assert (words in page, "constrained" in page) == (True, False)


def test_an_oversized_id_is_answered_in_words(hub):
    answer = hub.client.post(f"/hubslice/requests/{10**30}/approve")
    assert answer.json() == {
        "status": 404,
        "message": "HubSlice has no such route, or nothing with that id.",
    }
