"""The live catalog and its editor, on a real hub and in Chromium."""

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.errors import LocalClusterError
from hubslice_cli.local.nodes import node
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, running_hub, screenshot, with_hubslice

pytestmark = pytest.mark.cluster

TEXT = """\
# Ask the cluster's admins <b>first</b>.
x-sizes:
  usual: &usual {cpu: 2, memory: 2Gi}
pools:
  cpu:
    labels: {pool: "cpu"}
templates:
  small: {<<: *usual, pool: cpu, default: true}  # for reading
  train:
    description: Long runs, with many data loaders.
    pool: cpu
    cpu: 4
    groups: [staff]
quotas:
  default: {cpu: 8, memory: 32Gi}
"""
API = "/hubslice/catalog"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalog") / "hubslice.yaml"
    path.write_text("")
    return path


@pytest.fixture(scope="module")
def running(plane, add_nodes, path, tmp_path_factory):
    add_nodes(node("cpu", labels={"pool": "cpu"}, cpu="16"))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(str(path))) as hub:
        with hub.logged_in("early") as early:
            early.get("/spawn")  # which starts a server, as there is nothing to choose
            hub.progress("early")
            hub.stop("early")
            early.get("/home")
            save(hub, TEXT).raise_for_status()
            hub.first_picker = early.get("/spawn").text
        hub.first_pod = hub.run(hub.user("staff", name="ann"), "small")
        yield hub


@pytest.fixture
def hub(running, path):
    path.chmod(0o644)
    save(running, TEXT).raise_for_status()
    return running


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)  # the page looks for changes only now and then
    with launch_chromium() as browser:
        yield browser
    expect.set_options(timeout=None)


@pytest.fixture
def page(hub, browser):
    page = log_in(browser, hub.url, "admin", hub.local.password, f"/hub{API}")
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("#hs-verdict")).to_have_text("No errors")
    yield page
    page.context.close()
    assert errors == []


def save(hub, text, **options):
    digest = hub.client.get(API).json()["digest"]
    return hub.client.put(API, json={"text": text, "digest": digest}, **options)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look_at(page, name):
    for theme in ("dark", "light"):
        page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
        screenshot(page, f"editor-{name}-{theme}")
        assert axe_violations(page, "main") == []


def test_a_hubs_first_templates_bring_the_picker(hub):
    assert 'data-slug="small"' in hub.first_picker


def test_an_edit_of_the_file_changes_new_servers_and_no_running_one(hub, path):
    path.write_text(TEXT.replace("small:", "tiny:").replace("cpu: 2", "cpu: 1"))
    eventually(lambda: list(hub.templates("ann")) == ["tiny", "train"])
    assert (
        hub.run("ann", "tiny", "new")["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "1"
    )
    assert hub.pod("ann")["metadata"]["uid"] == hub.first_pod["metadata"]["uid"]
    assert hub.pod("ann")["spec"] == hub.first_pod["spec"]
    assert hub.quota("ann")["cpu"] == (3, 8)
    assert hub.client.get("/hubslice/users/ann/status").json()["run"]["template"] == "small"
    hub.stop("ann", "new")


def test_saving_needs_the_whole_admin_role(hub, path):
    headers = {"Authorization": f"token {hub.token('admin', ['admin:servers'])}"}
    assert hub.client.get(API, headers=headers).json()["not_allowed"]
    assert save(hub, TEXT + "# mine", headers=headers).status_code == 403
    assert path.read_text() == TEXT
    headers = {"Authorization": f"token {hub.token('ann')}"}
    assert hub.client.get(API, headers=headers).status_code == 403


def test_a_preview_sets_nothing_but_settings(hub):
    text = TEXT.replace("default: true", "kubespawner_override: {server: null, name: x}")
    answer = hub.client.post(f"{API}/picker", json={"text": text, "user": "Ann"})
    assert "2 cores" in answer.json()["html"]
    assert hub.client.get("/users/ann").json()["servers"][""]["ready"]


@pytest.mark.parametrize(
    ("route", "body", "status", "told"),
    [
        ("check", {"text": "# é\n" * 60_000}, 200, "larger than 256 KiB"),
        ("check", {"text": "#" * 3_000_000}, 413, "larger than"),
        ("check", {"text": 1}, 400, "text"),
        ("preview", {"text": "pols: {}"}, 400, "did you mean 'pools'"),
        ("picker", {"text": TEXT, "user": "nobody"}, 404, "no such user"),
    ],
)
def test_bad_input_is_named(running, route, body, status, told):
    answer = running.client.post(f"{API}/{route}", json=body)
    assert (answer.status_code, told in answer.text) == (status, True)


@pytest.mark.browser
def test_from_a_slip_to_a_saved_edit_and_back(hub, page, path):
    field = page.locator("#hs-text")
    assert page.locator(".hs-lines > div").all_text_contents() == TEXT.split("\n")
    assert page.locator(".hs-yaml-comment").last.text_content() == "# for reading"
    field.fill(TEXT.replace("cpu: 4", "cpus: 4"))
    expect(page.locator("#hs-findings")).to_contain_text("did you mean 'cpu'")
    expect(page.locator("[data-mark=error]")).to_have_text("    cpus: 4")
    word = page.locator("[data-mark=error] .hs-yaml-amount").bounding_box()
    page.mouse.click(word["x"] + 1, word["y"] + word["height"] / 2)
    assert field.evaluate("f => f.value.slice(0, f.selectionStart)").endswith("    cpus: ")
    look_at(page, "error")

    press(page, "Line 12: templates.train.cpus")
    for key in ["Shift+End", *"cpu: 64", "Enter", *"memory: 1Gi", "Control+]", "Control+["]:
        page.keyboard.press(key)
    edited = TEXT.replace("cpu: 4", "cpu: 64\n    memory: 1Gi")
    expect(field).to_have_value(edited)
    assert page.locator(".hs-lines > div").all_text_contents() == edited.split("\n")
    page.keyboard.press("Tab")
    expect(field).not_to_be_focused()

    field.fill(edited := edited.replace("cpu: 8", "cpu: 1"))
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


@pytest.mark.browser
def test_what_was_typed_outlasts_someone_elses_edit_and_a_reload(page, path):
    mine, theirs = ("cpu: 4", "cpu: 6"), ("32Gi", "64Gi")
    page.locator("#hs-text").fill(TEXT.replace(*mine))
    path.write_text(TEXT.replace(*theirs))
    page.reload()
    expect(page.locator("#hs-their-diff ins")).to_contain_text("64Gi")
    expect(page.locator("#hs-text")).to_have_value(TEXT.replace(*mine))
    look_at(page, "conflict")
    press(page, "Merge it into my text")
    expect(page.locator("#hs-conflict")).to_be_hidden()
    press(page, "Review")
    press(page, "Save and apply")
    eventually(lambda: path.read_text() == TEXT.replace(*mine).replace(*theirs))


@pytest.mark.browser
def test_a_read_only_file_is_previewed_and_handed_over(hub, page, path):
    path.chmod(0o444)
    expect(page.locator("#hs-read-only")).to_contain_text("hubslice.yaml is read-only")
    page.locator("#hs-text").fill(edited := TEXT[: TEXT.index("quotas")])
    press(page, "Review")
    expect(page.locator("#hs-doubt")).to_contain_text("it would lift every quota")
    expect(page.locator("#hs-save")).to_be_hidden()
    press(page, "Copy the text")
    expect(page.locator("#hs-copied")).to_have_text("Copied")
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


@pytest.mark.any_hub
def test_a_bad_file_stops_only_a_hub_that_never_had_a_good_one(hub, path):
    path.write_text(TEXT.replace("cpu: 4", "cpus: 4").replace("32Gi", "-1"))
    hub.local.stop()
    hub.local.start()
    assert hub.quota("ann")["cpu"] == (2, 8)
    assert list(hub.templates("ann")) == ["small", "train"]
    with hub.logged_in("admin") as admin:
        eventually(lambda: "The last good catalog stays in force" in admin.get(API).text)

    def start_and_watch():
        hub.local.start()
        eventually(hub.local.check)

    hub.local.stop()
    (hub.local.directory / "hubslice.sqlite").unlink()
    with pytest.raises(LocalClusterError):
        start_and_watch()
    errors = hub.log.rpartition("HubSlice cannot use")[2]
    assert "line 12: templates.train.cpus" in errors
    assert "line 15: quotas.default.memory" in errors
