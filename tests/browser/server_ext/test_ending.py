"""A real server is stopped under an open tab."""

from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations
from tests.support.hubs import SCREENSHOTS
from tests.support.server_ext.fake_hub import ENDING_PATH, ending, notice, stop_in
from tests.support.server_ext.lab import MARKUP, SHOW_WIDGET, SUMMARY, WIDGET, open_notebook, toast
from tests.support.server_ext.servers import free_port, hub_server

OURS, LABS = "Your server has stopped", "Server unavailable"
LOGGED_OUT = "This tab is logged out"
WAIT = {"timeout": 30_000}


@pytest.fixture
def hub_host(fake_hub):
    return fake_hub.url.removesuffix("/hub/api")


@pytest.fixture
def start(tmp_path, fake_hub, hub_host):
    """Starts the server, always at one address. The hub is of another origin."""
    fake_hub.run["stops"] = [stop_in(1)]
    fake_hub.notices = [notice("warning", "Your server will stop soon.")]
    return partial(hub_server, tmp_path, fake_hub, {"JUPYTERHUB_HOST": hub_host}, port=free_port())


def dialogs(page):
    return page.locator(".jp-Dialog")


def let_lab_notice(page):
    """As its own next poll would."""
    page.evaluate("jupyterapp.serviceManager.sessions.refreshRunning().catch(() => {})")


@pytest.mark.parametrize(
    "route", ["lab/workspaces/{workspace}/tree", "notebooks"], ids=["JupyterLab", "Notebook 7"]
)
def test_the_tab_says_why_until_the_server_is_back(chromium, start, fake_hub, route):
    with start() as server:
        page, _ = open_notebook(
            chromium, server, SHOW_WIDGET, route=route, timezone_id="Asia/Tokyo"
        )
        expect(toast(page, "will stop soon")).to_be_visible(**WAIT)
        fake_hub.ending = ending("It was stopped.")
    expect(dialogs(page)).to_contain_text([f"{OURS}It was stopped."], **WAIT)

    fake_hub.ending = ending(f"{MARKUP} stopped it: ", {"at": "2040-03-21T00:00:00+00:00"}, ".")
    for place in (dialogs(page), page.locator(WIDGET)):
        expect(place).to_contain_text(f"{MARKUP} stopped it: Wed, Mar 21, 2040, 9:00", **WAIT)
    expect(page.locator(SUMMARY)).to_have_text(OURS)
    for stale in ("will stop soon", "Stops in", "The template allows"):
        expect(page.locator("body")).not_to_contain_text(stale)
    let_lab_notice(page)
    page.screenshot(path=SCREENSHOTS / f"stopped-{route[:3]}.png", animations="disabled")
    assert axe_violations(page, ".jp-Dialog-body") == []

    fake_hub.ending, fake_hub.run["stops"], fake_hub.notices = ending("Restarted."), [], []
    with start():
        expect(dialogs(page).filter(has_text=OURS)).to_have_count(0, **WAIT)
        expect(page.locator("body")).not_to_contain_text(OURS, use_inner_text=True, **WAIT)
        expect(page.locator("body")).not_to_contain_text(LABS)
        expect(page.locator(SUMMARY)).to_contain_text("Mem", **WAIT)


def test_labs_dialog_stands_until_the_hub_knows_the_end(chromium, start, fake_hub, hub_host):
    with start() as server:
        page, _ = open_notebook(chromium, server, SHOW_WIDGET)
        expect(toast(page, "will stop soon")).to_be_visible(**WAIT)
    let_lab_notice(page)
    for fake_hub.failure in (None, (503, "No upstream")):
        with page.expect_response(hub_host + ENDING_PATH) as asked:
            pass
        assert not {"authorization", "cookie"} & asked.value.request.all_headers().keys()
        expect(dialogs(page)).to_contain_text(LABS)
        expect(toast(page, "will stop soon")).to_have_count(1)

    fake_hub.failure, fake_hub.ending = None, ending("Its time was up.")
    expect(dialogs(page)).to_contain_text("Its time was up.", **WAIT)
    let_lab_notice(page)
    with page.context.expect_page() as opened:
        dialogs(page).get_by_role("button", name="Open the hub in a new tab").click()
    opened.value.wait_for_url(f"{hub_host}/hub/home")
    opened.value.close()

    # No dialog comes back to cover the work.
    fake_hub.ending = ending("A later cause.")
    expect(page.locator(WIDGET)).to_contain_text("A later cause.", **WAIT)
    let_lab_notice(page)
    expect(dialogs(page)).to_have_count(0)

    # The next server does not know this tab's login.
    revoked = {"Authorization": "token revoked"}
    page.context.clear_cookies()
    page.route("**/user/ann/**", lambda route: route.continue_(headers=revoked))
    with start():
        expect(page.locator("body")).not_to_contain_text(OURS, use_inner_text=True, **WAIT)
        expect(page.locator(SUMMARY)).to_have_text(LOGGED_OUT, **WAIT)
        expect(dialogs(page)).to_contain_text([LOGGED_OUT])

    # Why this second run ended, the tab cannot know.
    expect(dialogs(page)).to_contain_text([OURS], **WAIT)
    expect(page.locator("body")).not_to_contain_text("A later cause.")


def test_a_collaborator_keeps_labs_dialog(chromium, start, fake_hub):
    with start(token="token-of-bob") as server:
        page, _ = open_notebook(chromium, server, SHOW_WIDGET)
        expect(page.locator(SUMMARY)).to_contain_text("Stop", ignore_case=True, **WAIT)
        fake_hub.ending = ending("Its time was up.")
    let_lab_notice(page)
    for _ in range(3):
        page.wait_for_event("requestfailed", lambda it: it.url.endswith("/hubslice/status"))
    expect(dialogs(page)).to_contain_text(LABS)
    assert ENDING_PATH not in fake_hub.paths
