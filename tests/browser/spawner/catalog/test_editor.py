"""The catalog's editor, on a real hub and in Chromium."""

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import node
from hubslice_config.yaml_text import MAX_BYTES
from tests.support.browser import axe_violations, launch_chromium
from tests.support.editor import API, TEXT, catalog_of_size, paste, save, text_field
from tests.support.hubs import (
    SCREENSHOTS,
    eventually,
    log_in,
    running_hub,
    screenshot,
    with_hubslice,
)

MISSPELT = TEXT.replace("cpu: 4", "cpus: 4")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalog") / "hubslice.yaml"
    path.write_text(TEXT)
    return path


@pytest.fixture(scope="module")
def running(plane, add_nodes, path, tmp_path_factory):
    add_nodes(node("cpu", labels={"pool": "cpu"}, cpu="16"))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(str(path))) as hub:
        hub.run(hub.user("staff", name="ann"), "small")
        yield hub


@pytest.fixture
def hub(running, path):
    path.chmod(0o644)
    path.write_text(TEXT)
    save(running, TEXT).raise_for_status()
    return running


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(hub, browser):
    """Fails the test if a script throws, or if the page asks anything of another host."""
    page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/home")
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    page.context.on("request", lambda request: asked.append(request.url))
    page.goto(f"{hub.url}/hub{API}")
    expect(page.locator("#hs-verdict")).to_have_text("No errors")
    yield page
    page.context.close()
    assert errors == []
    assert any("/editor/editor.js" in url for url in asked)
    assert [url for url in asked if not url.startswith(f"{hub.url}/")] == []


def shown(page):
    """The lines that are drawn, which for a short text is all of them."""
    return "\n".join(page.locator(".cm-line").all_text_contents())


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look_at(page, name):
    for theme in ("dark", "light"):
        page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
        screenshot(page, f"editor-{name}-{theme}")
        assert axe_violations(page, "main") == []


def test_from_a_slip_to_a_saved_edit_and_back(hub, page, path):
    assert shown(page) == TEXT
    expect(page.locator(".hs-yaml-comment").last).to_have_text("# for reading")
    paste(page, MISSPELT)
    expect(page.locator("#hs-findings")).to_contain_text("did you mean 'cpu'")
    expect(page.locator(".cm-lintRange-error")).to_have_text("cpus: 4")
    expect(text_field(page)).to_have_attribute("aria-invalid", "true")
    look_at(page, "error")

    press(page, "Line 12: templates.train.cpus")
    press_keys(page, "Shift+End", *"cpu: 64", "Enter", *"memory: 1Gi")
    edited = TEXT.replace("cpu: 4", "cpu: 64\n    memory: 1Gi")
    assert shown(page) == edited
    expect(text_field(page)).to_have_attribute("aria-invalid", "false")

    paste(page, edited := edited.replace("cpu: 8", "cpu: 1"))
    page.keyboard.press("Control+s")
    expect(page.locator("#hs-effects")).to_contain_text("1 person would be over quota.ann (CPU")
    expect(page.locator("#hs-effects")).to_contain_text("train would fit no node")
    expect(page.locator("#hs-diff del").first).to_have_text("12-     cpu: 4")
    expect(page.locator("#hs-picker .hs-card")).to_have_count(1)
    page.locator("#hs-user").fill("ann")
    press(page, "Show")
    expect(page.locator("#hs-picker [data-slug=train]")).to_contain_text("Fits no node")
    assert hub.templates("ann")["train"]["state"] == "available"
    look_at(page, "review")
    page.set_viewport_size({"width": 375, "height": 700})
    screenshot(page, "editor-narrow")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    page.get_by_label("Note for the history").fill("<i>Exams</i>")
    press(page, "Save and apply")
    newest = page.locator("#hs-history tbody tr").first
    expect(newest).to_contain_text("admin<i>Exams</i> (templates.train, quotas.default)")
    assert (path.read_text(), hub.quota("ann")["cpu"]) == (edited, (2, 1))

    page.get_by_role("button", name="Load version").nth(1).click()
    press(page, "Save and apply")
    expect(newest).to_contain_text("Back to version")
    assert (path.read_text(), hub.quota("ann")["cpu"]) == (TEXT, (2, 8))


def test_what_was_typed_outlasts_someone_elses_edit_and_a_reload(page, path):
    mine, theirs = ("cpu: 4", "cpu: 6"), ("32Gi", "64Gi")
    paste(page, TEXT.replace(*mine))
    path.write_text(TEXT.replace(*theirs))
    page.reload()
    expect(page.locator("#hs-their-diff ins")).to_contain_text("64Gi")
    assert shown(page) == TEXT.replace(*mine)
    look_at(page, "conflict")
    press(page, "Merge it into my text")
    expect(page.locator("#hs-conflict")).to_be_hidden()
    text_field(page).press("Control+z")  # which must not take their change out again
    press(page, "Review")
    press(page, "Save and apply")
    eventually(lambda: path.read_text() == TEXT.replace(*mine).replace(*theirs))


def test_a_read_only_file_is_previewed_and_handed_over(hub, page, path):
    path.chmod(0o444)
    expect(page.locator("#hs-read-only")).to_contain_text("hubslice.yaml is read-only")
    paste(page, edited := TEXT[: TEXT.index("quotas")])
    press(page, "Review")
    expect(page.locator("#hs-doubt")).to_contain_text("it would lift every quota")
    expect(page.locator("#hs-save")).to_be_hidden()
    press(page, "Copy the text")
    expect(page.locator("#hs-copied")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == edited
    expect(page.locator("#hs-copy")).to_be_focused()
    with page.expect_download() as download:
        press(page, "Download it")
    assert download.value.path().read_text() == edited
    look_at(page, "read-only")

    path.chmod(0o644)
    path.write_text(edited)  # as its commit would
    path.chmod(0o444)
    expect(page.locator("#hs-state")).to_have_text("Not in force")
    page.get_by_label("That is what I mean").check()
    with page.expect_event("load"):
        press(page, "Save and apply")
    expect(page.locator("#hs-state")).to_have_text("In force")
    assert hub.quota("ann")["cpu"] == (2, None)


def test_a_clash_is_shown_at_the_cursor(page, path):
    paste(page, TEXT.replace("cpu: 4", "cpu: 6"))
    path.write_text(TEXT.replace("cpu: 4", "cpu: 5"))
    press(page, "Merge it into my text")
    expect(page.locator("#hs-state")).to_contain_text("Merged, with 1 clash")
    press_keys(page, *["Control+Shift+K"] * 3, "ArrowDown", "Control+Shift+K")
    assert shown(page) == TEXT.replace("cpu: 4", "cpu: 5")


def test_leaving_asks_first_only_while_there_is_an_edit(page):
    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog.type))
    paste(page, MISSPELT)
    page.reload()
    expect(page.locator("#hs-state")).to_have_text("Edited, not saved")
    press(page, "Discard my edit")
    expect(page.locator("#hs-state")).to_have_text("In force")
    page.reload()
    expect(page.locator("#hs-state")).to_have_text("In force")
    assert dialogs == ["beforeunload", "confirm"]


def test_keys_indent_undo_and_leave_the_text(page):
    text_field(page).press("Control+z")  # loading the text is not an edit
    press_keys(page, "Control+End", *"teams:", "Enter", *"a:", "Enter", *"b: c", "Enter", "d")
    assert shown(page) == TEXT + "teams:\n  a:\n    b: c\n    d"
    press_keys(page, "Control+]", "Control+[", "Control+[", "Control+/")
    assert shown(page) == TEXT + "teams:\n  a:\n    b: c\n  # d"
    press_keys(page, *["Control+z"] * 25)
    assert shown(page) == TEXT
    expect(page.locator("#hs-state")).to_have_text("In force")

    page.keyboard.press("Shift+Tab")
    expect(page.locator("#hs-review-button")).to_be_focused()
    page.keyboard.press("Tab")
    expect(text_field(page)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#hs-code :focus")).to_have_count(0)


def test_search_and_findings_are_usable_on_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 700})
    paste(page, TEXT.replace("cpu: 4", "<b>x</b>: 4"))
    page.locator(".cm-lint-marker-error").hover()
    expect(page.locator(".cm-tooltip-lint")).to_contain_text("templates.train.<b>x</b>")
    page.mouse.move(0, 0)
    press_keys(page, "Control+End", "Shift+F8", *"cpu: 4", "Control+f", *"pool: cpu", "Enter")
    assert shown(page) == TEXT
    expect(page.locator(".cm-searchMatch")).to_have_count(2)
    look_at(page, "search")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    page.get_by_role("textbox", name="Replace").press_sequentially("pool: gpu")
    press(page, "replace all")
    page.keyboard.press("Escape")
    expect(text_field(page)).to_be_focused()
    assert shown(page) == TEXT.replace("pool: cpu", "pool: gpu")


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_saving_changes_only_what_was_typed(page, path, line_end, encoding):
    def content(text):
        return text.replace("\n", line_end).encode(encoding)

    odd = "x-note: 'é e\u0301 日本 🧪 שלום\u2028\u2029\x85\xa0\u200b\t.'\t# end  \n"
    path.write_bytes(content(odd + MISSPELT))
    press(page, "Line 13: templates.train.cpus")
    expect(page.locator(".cm-specialChar")).to_have_count(5)
    press_keys(page, "Shift+End", *"cpu: 4", "Control+Home", "End", "!")
    expected = odd.replace("\n", "!\n") + TEXT
    press(page, "Review")
    with page.expect_event("load"):
        press(page, "Save and apply")
    expect(page.locator("#hs-state")).to_have_text("In force")
    assert path.read_bytes() == content(expected)

    paste(page, (expected := TEXT + odd).replace("\n", "\r\n"))
    press(page, "Review")
    press(page, "Save and apply")
    eventually(lambda: path.read_bytes() == content(expected))


def test_a_text_at_the_limit_is_searched_and_checked_to_its_end(page):
    text = catalog_of_size(MAX_BYTES).replace("default: {cpu", "default: {cup")
    paste(page, text)
    press_keys(page, "Control+Home")
    page.get_by_role("button", name="quotas.default.cup").click()
    expect(page.locator(".cm-lintRange-error")).to_be_in_viewport()
    assert page.locator(".cm-line").count() < 200
    press_keys(page, "Control+f", *"t01000", "Enter")
    expect(page.locator(".cm-searchMatch-selected")).to_be_in_viewport()
    press_keys(page, "Escape", "End", "#")
    expect(page.locator("#hs-findings")).to_contain_text("larger than 256 KiB")


def test_someone_elses_edit_keeps_the_readers_place(page, path):
    path.write_text(text := catalog_of_size(20_000))
    expect(text_field(page)).to_contain_text("t00001")
    text_field(page).press("Control+End")
    last = page.locator(".cm-line", has_text="default: {cpu")
    expect(last).to_be_in_viewport()
    path.write_text(text.replace("32Gi", "64Gi"))
    expect(last).to_contain_text("64Gi")
    expect(last).to_be_in_viewport()


def test_errors_and_warnings_are_marked_apart(page):
    page.set_viewport_size({"width": 1280, "height": 620})
    paste(page, MISSPELT.replace("default: true", "memory: 2Mi").replace(" <b>first</b>", " first"))
    expect(page.locator("#hs-verdict")).to_have_text("1 error, 1 warning")
    expect(page.locator(".cm-lintRange-warning")).to_contain_text("2Mi")
    expect(page.locator(".cm-lint-marker")).to_have_count(2)
    look_at(page, "warning")
    text_field(page).blur()
    page.locator(".hs-workspace").screenshot(path=SCREENSHOTS / "editor.png")


def test_the_bundles_licences_are_served_beside_it(hub):
    licences = hub.client.get(f"{hub.url}/hub/hubslice/static/editor/LICENSES.txt").text.split(
        "-" * 80
    )
    assert {"@codemirror/view", "@lezer/yaml", "style-mod"} <= {
        each.split()[0] for each in licences
    }
    assert all("Permission is hereby granted" in each for each in licences)
