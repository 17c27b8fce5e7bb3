"""The panel, the status bar and notifications in real JupyterLab, on a cgroup that we write."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations
from tests.support.hubs import SCREENSHOTS
from tests.support.server_ext.cgroup_files import write
from tests.support.server_ext.fake_hub import GIB, in_minutes, notice, stop_in
from tests.support.server_ext.lab import (
    MARKUP,
    PANEL,
    SHOW_WIDGET,
    SUMMARY,
    open_notebook,
    run_cell,
    set_theme,
    toast,
)
from tests.support.server_ext.servers import answer, cgroup_server, eventually

IDLE_WARNING = (
    "Your server will stop at ",
    {"at": in_minutes(15)},
    ', because its GPU has been idle for over 1 hour. Use it, or press "Keep it".',
)
# What Linux does at the limit: it counts the kill, and sends the signal.
BE_KILLED = """
import os, pathlib
pathlib.Path("proc/fs/memory.events").write_text("oom_kill 4")
os.kill(os.getpid(), 9)
"""


@pytest.fixture
def server(tmp_path, fake_hub, fake_driver):
    with cgroup_server(tmp_path, fake_hub, fake_driver | {"FAKE_GPUS": "c"}) as client:
        yield client


def test_a_run_from_advice_to_its_end(chromium, server, fake_hub):
    fake_hub.run["stops"] = [stop_in(29, MARKUP, extendable_hours=1)]
    page, name = open_notebook(chromium, server, SHOW_WIDGET, BE_KILLED)
    check_the_status_bar_opens_the_panel(page)
    check_watching_is_not_activity(page, server)
    check_a_warning_of_the_stop_and_an_extension(page, fake_hub)
    check_keeping_an_idle_server_is_not_input_but_typing_is(page, fake_hub)
    check_an_offer_leads_to_the_hub(page, server, fake_hub)
    check_a_warning_before_memory_runs_out(page, server)
    check_a_kill_is_told_plainly(page, name, server)
    check_accessible_in_both_themes_and_250_pixels(page)
    check_shutting_down_a_kernel(page, name, server)
    check_nothing_is_announced_twice(page, fake_hub)


def check_the_status_bar_opens_the_panel(page):
    summary = page.locator(f"#jp-main-statusbar {SUMMARY}")
    for text in ("Mem 1.0/8 GiB", "GPU (simulated) 6.0/79 GiB", "Stops in 2"):
        expect(summary).to_contain_text(text)
    check_no_figure_is_cut_on_a_narrow_screen(page, summary.locator(".hubslice-figure"))
    summary.press("Enter")
    panel = page.locator(PANEL)
    expect(panel).to_contain_text(MARKUP)
    expect(panel).to_contain_text(
        "This run peaked at 6 GiB of GPU memory (simulated). "
        "A 1g.10gb slice would do, and 4 are free."
    )


def check_no_figure_is_cut_on_a_narrow_screen(page, figures):
    size = page.viewport_size
    page.set_viewport_size(size | {"width": 800})
    expect(figures.last).to_be_in_viewport(ratio=0.99)
    expect(figures.first).not_to_be_in_viewport()
    page.set_viewport_size(size | {"width": 1280})
    expect(figures.last).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size(size)


def check_watching_is_not_activity(page, server):
    """Lab's own polls of files and kernels count whatever is open, so they are exempted."""

    def last_activity():
        return server.get("api/status").json()["last_activity"]

    labs_polls = re.compile(r"/api/.*\?\d{13}$|/api/.*&\d{13}$")
    page.route(
        labs_polls, lambda route: route.continue_(url=f"{route.request.url}&no_track_activity=1")
    )
    page.wait_for_timeout(500)
    before = last_activity()
    for route in ("usage", "quota", "status", "usage"):
        with page.expect_response(f"**/hubslice/{route}"):
            pass
    assert last_activity() == before
    page.unroute(labs_polls)


def check_a_warning_of_the_stop_and_an_extension(page, fake_hub):
    too_long = f"Stops soon. {MARKUP} {'And so on. ' * 10}The end."
    fake_hub.notices = [notice("warning", too_long)]
    warning = toast(page, f"Stops soon. {MARKUP}")
    expect(warning.get_by_role("button", name="Extend by 1 h")).to_be_visible(timeout=12_000)
    warning.get_by_role("button", name="Read all").click()
    expect(page.get_by_role("dialog")).to_contain_text(too_long)
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(warning).to_be_visible()
    page.locator(PANEL).get_by_role("button", name="Extend by 1 h").click()
    expect(page.locator(SUMMARY)).to_contain_text("Stops in 1 h 2")
    expect(page.locator(PANEL).get_by_role("button", name="Extend")).to_have_count(0)
    assert fake_hub.posted == [{"hours": 1, "key": "run:0", "server": ""}]
    expect(warning.get_by_role("button", name="Extend")).to_have_count(0)
    fake_hub.notices = []
    expect(warning).to_have_count(0, timeout=12_000)


def check_keeping_an_idle_server_is_not_input_but_typing_is(page, fake_hub):
    inputs, former_stops = [], fake_hub.run["stops"]
    fake_hub.posted, fake_hub.in_line = [], True  # In line, the status is polled briskly.
    page.on("request", lambda it: it.url.endswith("/hubslice/input") and inputs.append(it))
    warning = toast(page, "its GPU has been idle")
    places = [warning, page.locator(PANEL), page.locator(".hubslice-widget")]
    for place in places:
        fake_hub.run["stops"] = [stop_in(15, "Its GPU has been idle.", code="idle", keeps_left=3)]
        fake_hub.notices = [notice("warning", *IDLE_WARNING, code="idle")]
        expect(warning.get_by_role("button", name="Keep it")).to_be_visible(timeout=20_000)
        expect(page.locator(PANEL)).to_contain_text("Its GPU has been idle.")
        if place is warning:
            page.screenshot(path=SCREENSHOTS / "idle-warning.png", animations="disabled")
            assert axe_violations(page, PANEL) == []
        place.get_by_role("button", name="Keep it").first.click(timeout=20_000)
        expect(warning).to_have_count(0, timeout=20_000)
        expect(page.locator(SUMMARY)).not_to_contain_text("Stops")
    assert (fake_hub.posted, inputs) == ([{"server": ""}] * 3, [])

    def type_a_key():
        page.locator(".jp-Cell .cm-content").last.press("End")
        return inputs

    assert eventually(type_a_key, 20)[0].response().status == 200
    fake_hub.run["stops"] = former_stops


def check_an_offer_leads_to_the_hub(page, server, fake_hub):
    held = "A GPU slice is held for you until 11:10 UTC."
    fake_hub.notices = [notice("offer", held, url="/hub/spawn")]
    button = toast(page, held).get_by_role("button", name="open the offer")
    link = page.locator(PANEL).get_by_role("link", name="open the offer")
    expect(link).to_have_attribute("href", "/hub/spawn", timeout=20_000)
    expect(button).to_be_visible()
    page.screenshot(path=SCREENSHOTS / "offer-in-lab.png", animations="disabled")
    assert axe_violations(page, PANEL) == []
    page.context.route("**/hub/spawn", lambda route: route.fulfill(body="The picker"))
    with page.context.expect_page() as opened:
        button.click()
    opened.value.wait_for_url(str(server.base_url.join("/hub/spawn")))
    opened.value.close()

    fake_hub.notices = [notice("offer", "Another is held.", url="/hub/spawn")]
    expect(toast(page, "Another is held.")).to_be_visible(timeout=20_000)
    fake_hub.notices, fake_hub.in_line = [], False
    expect(toast(page, "Another is held.")).to_have_count(0, timeout=20_000)
    expect(link).to_have_count(0)


def check_a_warning_before_memory_runs_out(page, server):
    write(server.home / "proc/fs", {"memory.current": 15 * GIB // 2})
    warning = toast(page, "Memory is running out: 7.5 GiB of 8 GiB")
    expect(page.locator(SUMMARY)).to_contain_text("Nearly full")
    warning.get_by_role("button", name="Request upgrade").click()
    expect(page.locator(PANEL).get_by_label("Ask for")).to_be_focused()
    expect(page.locator(PANEL).get_by_label("Memory (GiB)")).to_have_value("16")


def check_a_kill_is_told_plainly(page, name, server):
    run_cell(page, 1)
    told = f"The kernel of {name} ran out of memory and was killed."
    expect(toast(page, told)).to_be_visible()
    expect(page.locator(PANEL)).to_contain_text(told)
    page.get_by_role("dialog").get_by_role("button", name="Ok").click()  # Lab's, of the restart
    toast(page, told).get_by_role("button", name="Details").click()
    assert server.get("hubslice/status").json()["advice"] is None


def check_accessible_in_both_themes_and_250_pixels(page):
    panel = page.locator(PANEL)
    assert panel.bounding_box()["width"] == pytest.approx(250, abs=2)
    assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    for theme in ("JupyterLab Light", "JupyterLab Dark"):
        set_theme(page, theme)
        assert axe_violations(page, f"{PANEL}, {SUMMARY}") == []


def check_shutting_down_a_kernel(page, name, server):
    row = page.locator(PANEL).get_by_role("listitem").filter(has_text=name)
    row.get_by_role("button", name="Shut down").press("Enter")
    page.keyboard.press("Enter")  # A second press lands on "Keep it".
    expect(row.get_by_role("button", name="Shut down")).to_be_focused()
    assert len(server.get("api/kernels").json()) == 1
    row.get_by_role("button", name="Shut down").click()
    row.get_by_role("button", name="Shut it down").click()
    answer(server, "usage", lambda it: not it["kernels"])
    assert server.get("api/kernels").json() == []


def check_nothing_is_announced_twice(page, fake_hub):
    killed = "This server ran out of memory, and was killed and restarted."
    fake_hub.notices = [notice("stopped", killed, upgrade="size")]
    page.reload()
    expect(toast(page, "was killed and restarted")).to_be_visible(timeout=30_000)
    for _ in range(3):
        with page.expect_response("**/hubslice/usage"):
            pass
    expect(toast(page, re.compile("memory|Stops", re.IGNORECASE))).to_have_count(1)
