"""The widget in real Chromium. Lab is slow to load, so each test takes several steps."""

from unittest.mock import ANY

from playwright.sync_api import expect

from tests.support.browser import axe_violations
from tests.support.server_ext.fake_hub import GIB, SERVER_TOKEN, notice, request
from tests.support.server_ext.lab import (
    MARKUP,
    SHOW_WIDGET,
    WIDGET,
    command,
    open_notebook,
    run_cell,
    set_theme,
    toast,
)
from tests.support.server_ext.servers import eventually, plain_server

HOLD_MEMORY = "import time\nheld = b'x' * 2**28\ntime.sleep(60)"


def test_watching_usage(chromium, anns_server, fake_hub):
    page, name = open_notebook(chromium, anns_server, SHOW_WIDGET, HOLD_MEMORY)
    widget = page.locator(WIDGET)
    check_usage_and_quota_are_shown(widget)
    check_a_saved_notebook_holds_no_token(page, name, anns_server)
    check_it_stays_live_while_a_cell_runs(widget)
    check_old_figures_are_marked_while_the_server_is_away(widget)
    check_it_polls_only_while_seen(widget, name)


def test_requesting_an_upgrade(chromium, anns_server, fake_hub):
    page, name = open_notebook(chromium, anns_server, SHOW_WIDGET, "")
    widget = page.locator(WIDGET)
    check_a_request_by_keyboard_alone_and_its_approval(widget, fake_hub)
    check_more_memory_and_its_withdrawal(widget, fake_hub)
    check_more_budget_and_a_denial(widget, fake_hub)
    check_a_refusal_keeps_the_form_as_it_was(widget, fake_hub)
    check_a_failed_save_holds_up_the_restart(widget, name)
    check_accessible_in_both_themes_and_250_pixels(widget)


def test_notebook_7_saves_its_other_tabs_before_a_restart(chromium, anns_server, fake_hub):
    number = anns_server.post("hubslice/requests", json={"reason": ""}).json()["id"]
    fake_hub.requests = [request(number, "approved", "needs_restart")]
    anns_server.put(
        "api/contents/notes.txt", json={"type": "file", "format": "text", "content": ""}
    )
    page, name = open_notebook(chromium, anns_server, SHOW_WIDGET, route="notebooks")
    editor = page.context.new_page()
    editor.goto(f"{anns_server.base_url}edit/notes.txt?token=token-of-ann")
    editor.locator(".jp-FileEditor .cm-content").fill("Typed in another tab")

    page.bring_to_front()
    page.locator(WIDGET).get_by_role("button", name="Save all and restart").click()
    page.wait_for_url(f"**/hub/hubslice/requests/{number}/restart")
    assert (anns_server.home / "notes.txt").read_text() == "Typed in another tab"
    assert "widget-view" in (anns_server.home / name).read_text()


def test_notebook_7_without_a_hub(chromium, tmp_path):
    with plain_server(tmp_path, {"MEM_LIMIT": "1000"}, app="notebook") as server:
        page, name = open_notebook(chromium, server, SHOW_WIDGET, route="notebooks")
        expect(page.get_by_role("alert").filter(has_text="Memory is running out")).to_be_visible()
        page.get_by_title("Show resources and quota").filter(has_text="Mem").click()
        for view in (page.locator(WIDGET), page.get_by_role("region", name="Resources")):
            expect(view.get_by_role("listitem")).to_contain_text(name)
            expect(view).not_to_contain_text("quota")
        expect(page.get_by_role("button", name="Request upgrade")).to_have_count(0)

        page.evaluate("""() => {
            Object.defineProperty(document, "hidden", {value: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""")
        assert calls_within(page, 600) == []
        page.close()


def meter(widget, group, label):
    group = widget.get_by_role("group", name=group, exact=True)
    return group.get_by_role("meter", name=label, exact=True)


def calls_within(page, milliseconds):
    calls = []

    def note(request):
        calls.append(request.url)

    page.wait_for_timeout(200)
    page.on("request", note)
    page.wait_for_timeout(milliseconds)
    page.remove_listener("request", note)
    return [url.rpartition("/")[2] for url in calls if "/hubslice/" in url]


def check_it_polls_only_while_seen(widget, name):
    """The status bar goes on asking for usage, but only the widget asks for the quota."""
    page = widget.page
    hurried = {"groups": [], "note": None, "poll_seconds": 0.1}
    page.route("**/hubslice/quota", lambda route: route.fulfill(json=hurried))
    command(page, "launcher:create")
    expect(widget).to_be_hidden()
    command(page, "docmanager:open", path=name)
    expect(widget).not_to_contain_text("Your quota")
    assert "quota" in calls_within(page, 600)
    command(page, "launcher:create")
    expect(widget).to_be_hidden()
    assert "quota" not in calls_within(page, 600)
    command(page, "docmanager:open", path=name)
    command(page, "notebook:clear-all-cell-outputs")
    expect(widget).to_have_count(0)
    assert "quota" not in calls_within(page, 600)


def check_usage_and_quota_are_shown(widget):
    slice_ = widget.get_by_role("group", name="GPU slice 0")
    for text in ("MIG 1g.10gb (simulated)", "2 GiB of 10 GiB", "Not reported for this slice"):
        expect(slice_).to_contain_text(text)
    expect(widget.get_by_role("group", name="This server")).to_contain_text("of 2 cores")
    expect(widget.get_by_role("group", name="Your quota")).to_contain_text("1/7 of 1 GPU in use")
    expect(widget).to_contain_text("61 of 100 GPU-hours left, resets Monday")
    expect(meter(widget, "Team vision", "GPU time")).to_have_attribute("aria-valuenow", "39")
    widget.get_by_role("button", name="1 hour").click()
    expect(slice_).to_contain_text("Peak 2 GiB in the last hour")


def check_it_stays_live_while_a_cell_runs(widget):
    memory = meter(widget, "This server", "Memory")
    before = int(memory.get_attribute("aria-valuenow"))
    run_cell(widget.page, 1)
    eventually(lambda: int(memory.get_attribute("aria-valuenow")) >= before + 2)
    expect(widget.page.locator(".jp-InputPrompt").nth(1)).to_have_text("[*]:")
    command(widget.page, "notebook:interrupt-kernel")


def check_a_request_by_keyboard_alone_and_its_approval(widget, fake_hub):
    page = widget.page
    widget.get_by_role("button", name="Request upgrade").press("Enter")
    expect(widget.get_by_label("Ask for")).to_be_focused()
    offered = ["More memory or cores", "Small", "GPU slice", "GPU time of team vision"]
    expect(widget.get_by_role("option")).to_have_text(offered)
    page.keyboard.type("ddab")  # Notebook commands: delete the cell, and add two.
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    page.keyboard.type("2.5")
    page.keyboard.press("Tab")
    page.keyboard.type("add a ")
    with page.expect_response("**/hubslice/usage"):
        pass
    page.keyboard.type("batch")
    expect(widget.get_by_role("status")).to_have_text("It needs approval.")
    wanted = {"template": "small", "hours": 2.5, "server": ""}
    assert fake_hub.previewed[-1] == wanted
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(widget).to_contain_text("Waiting for approval")
    expect(widget.get_by_role("button", name="Request upgrade")).to_be_focused()
    assert fake_hub.posted == [wanted | {"reason": "add a batch", "peak": ANY}]
    expect(page.locator(".jp-Notebook .jp-Cell")).to_have_count(2)

    number, news = fake_hub.requests[0]["id"], notice("info", f"Approved. {MARKUP}")
    fake_hub.requests[0] = request(number, "approved", "needs_restart", message=MARKUP, news=news)
    expect(widget).to_contain_text("Approved", timeout=3000)
    expect(widget).to_contain_text(MARKUP)
    toast(page, MARKUP).get_by_title("Hide notification").click()


def check_a_refusal_keeps_the_form_as_it_was(widget, fake_hub):
    widget.get_by_role("button", name="Request upgrade").click()
    widget.get_by_label("Reason").fill("Because")
    fake_hub.failure = 409, {"status": 409, "message": MARKUP}
    widget.get_by_role("button", name="Send request").click()
    expect(widget.get_by_role("alert")).to_have_text(MARKUP)
    expect(widget.get_by_label("Reason")).to_have_value("Because")
    fake_hub.failure = None


def check_more_memory_and_its_withdrawal(widget, fake_hub):
    widget.get_by_role("button", name="Request upgrade").click()
    widget.get_by_label("Memory (GiB)").fill("")
    expect(widget.get_by_role("status")).to_have_text("Say how much you need.")
    widget.get_by_label("Memory (GiB)").fill("12.5")
    widget.get_by_role("button", name="Send request").click()
    widget.get_by_role("button", name="Withdraw").press("Enter")
    expect(widget).to_contain_text("Withdrawn")
    expect(widget.get_by_role("button", name="Request upgrade")).to_be_focused()
    assert (fake_hub.posted[-1]["memory"], "cpu" in fake_hub.posted[-1]) == (12.5 * GIB, False)


def check_more_budget_and_a_denial(widget, fake_hub):
    widget.get_by_role("button", name="Request upgrade").click()
    widget.get_by_label("Ask for").select_option(label="GPU time of team vision")
    expect(widget.get_by_label("Hours")).to_have_count(0)
    widget.get_by_label("Amount").fill("20")
    widget.get_by_role("button", name="Send request").click()
    expect(widget).to_contain_text("Waiting for approval")
    wanted = {"budget": "gpu_hours", "scope": "team:vision", "amount": 20}
    assert wanted.items() <= fake_hub.posted[-1].items()
    fake_hub.requests[0] |= {"status": "denied", "status_text": "Denied", "message": "x" * 80}
    fake_hub.requests[0]["news"] = notice("info", "Denied.", level="warning")
    expect(widget).to_contain_text("Denied", timeout=3000)
    toast(widget.page, "Denied").get_by_title("Hide notification").click()


def check_a_failed_save_holds_up_the_restart(widget, name):
    page = widget.page
    page.route(f"**/api/contents/{name}*", lambda route: route.fulfill(status=507, body="Full"))
    widget.get_by_role("button", name="Save all and restart").click()
    page.get_by_role("dialog").locator(".jp-Dialog-button").click()  # Lab's, of the failure
    expect(widget).to_contain_text(f"{name} could not be saved.")
    expect(widget.get_by_role("link", name="Go on without saving")).to_be_visible()
    assert name in page.url


def check_accessible_in_both_themes_and_250_pixels(widget):
    assert axe_violations(widget.page, WIDGET) == []
    set_theme(widget.page, "JupyterLab Dark")
    widget.evaluate("root => { root.style.width = '250px' }")
    assert axe_violations(widget.page, WIDGET) == []
    assert widget.evaluate("root => root.scrollWidth <= root.clientWidth")


def check_old_figures_are_marked_while_the_server_is_away(widget):
    widget.page.route("**/hubslice/usage", lambda route: route.abort())
    expect(widget).to_contain_text("Your server is not answering. These figures are from")
    widget.page.route("**/hubslice/quota", lambda route: route.abort())
    quota = widget.locator(".hubslice-quota")
    expect(quota).to_contain_text("These figures are from", timeout=8000)
    widget.page.unroute_all()
    expect(widget).not_to_contain_text("not answering")


def check_a_saved_notebook_holds_no_token(page, name, anns_server):
    state = page.evaluate("""async () => {
        const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
        const code = "import ipywidgets; print(ipywidgets.Widget.get_manager_state())";
        const run = kernel.requestExecute({code, stop_on_error: false});
        let text = "";
        run.onIOPub = message => { text += message.content.text ?? "" };
        await run.done;
        await jupyterapp.commands.execute("docmanager:save");
        return text;
    }""")
    saved = anns_server.get(f"api/contents/{name}").text
    assert "hubslice-widget" in state
    assert "widget-view" in saved
    assert [token for token in (SERVER_TOKEN, "token-of-ann") if token in saved + state] == []
