"""The live catalog and the editor's routes, on a real hub."""

import pytest

from hubslice_cli.local.errors import LocalClusterError
from hubslice_cli.local.nodes import node
from tests.support.editor import API, TEXT, save
from tests.support.hubs import eventually, running_hub, with_hubslice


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
def hub(running):
    save(running, TEXT).raise_for_status()
    return running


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
