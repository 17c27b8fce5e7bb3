"""A hub that is already in use, with only the chart's rights, gains HubSlice and no catalog."""

import os
import subprocess
import sys

import pytest

from hubslice_cli.local.errors import LocalClusterError
from hubslice_cli.local.nodes import node
from tests.support.hubs import env_of, eventually, running_hub, with_hubslice

EXISTING = """
from kubespawner import KubeSpawner

class Own(KubeSpawner):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.debug = self.user.admin

    def get_env(self):
        return super().get_env() | {"OWN_CLASS": "yes"}

async def profiles(spawner):
    sizes = {str(n): {"kubespawner_override": {"cpu_guarantee": n}} for n in (1, 2)}
    gpu = {"extra_resource_limits": {"nvidia.com/gpu": 1}}
    return [
        {"display_name": "Just CPU", "profile_options": {"cores": {"choices": sizes}}},
        {"display_name": "GPU", "kubespawner_override": gpu},
        {"display_name": "Elsewhere", "kubespawner_override": {"namespace": "default"}},
    ]

def label(spawner, pod):
    pod.metadata.labels["hooked"] = "yes"
    return pod

c.JupyterHub.spawner_class = Own
c.KubeSpawner.profile_list = profiles
c.KubeSpawner.modify_pod_hook = label
c.Spawner.pre_spawn_hook = lambda spawner: spawner.environment.update(PRE_SPAWN="yes")
"""


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(node("gpus", resources={"nvidia.com/gpu": 2}))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), EXISTING, sees_cluster=False) as hub:
        hub.stock_pod = hub.run(hub.user(name="ann"), "just-cpu", cores="2")
        hub.stop("ann")
        hub.running_pod = hub.run(hub.user(name="bob"), "gpu")
        hub.local.stop()
        hub.local.config += with_hubslice()
        hub.local.start()
        yield hub


def test_saved_options_give_the_same_pod_apart_from_stamps_and_hidden_gpus(hub):
    hub.client.post("/users/ann/server").raise_for_status()
    stock, ours = hub.stock_pod, hub.pod("ann")

    before, after = (env_of(pod["spec"]["containers"][0]) for pod in (stock, ours))
    assert (after["OWN_CLASS"], after["PRE_SPAWN"]) == ("yes", "yes")
    assert {name for name in before | after if before.get(name) != after.get(name)} == {
        "NVIDIA_VISIBLE_DEVICES",
        "JUPYTERHUB_API_TOKEN",
        "JPY_API_TOKEN",
    }
    for pod in (stock, ours):
        del pod["spec"]["containers"][0]["env"]
    assert ours["spec"] == stock["spec"]
    assert ours["metadata"]["labels"] == stock["metadata"]["labels"]
    notes = ours["metadata"]["annotations"]
    unstamped = {key: value for key, value in notes.items() if not key.startswith("hubslice/")}
    assert unstamped == stock["metadata"]["annotations"]


def test_a_server_that_was_already_running_stays_and_is_counted(hub):
    assert hub.pod("bob")["metadata"]["uid"] == hub.running_pod["metadata"]["uid"]
    assert hub.quota("bob")["gpus"] == (1, None)
    rows = eventually(lambda: hub.client.get("/hubslice/ledger").json()["rows"])
    assert [(r["gpus"], r["ended_at"]) for r in rows if r["user_name"] == "bob"] == [(1, None)]


def test_without_the_right_to_list_nodes_there_are_no_counts_and_admins_hear_why(hub):
    template = hub.templates(hub.user())["gpu"]
    assert (template["state"], template["free"], template["startable"]) == ("unknown", None, True)

    rule = "resources: [nodes], verbs: [list, watch]} in a ClusterRole"
    assert eventually(lambda: hub.log.count(rule)) == 1
    with hub.logged_in("admin") as browser:
        page = browser.get("/hubslice/pools").text
    for words in (rule, "what is free is unknown", "1 held by servers", "servers?user=bob"):
        assert words in page


def test_a_namespace_that_the_hub_may_not_use_fails_only_its_own_start(hub):
    assert "may not use this server's namespace" in hub.start(hub.user(), "elsewhere").text
    hub.run(hub.user(), "just-cpu")


def test_removing_hubslice_leaves_servers_as_they_are(hub):
    user = hub.user()
    uid = hub.run(user, "gpu")["metadata"]["uid"]
    hub.local.stop()
    hub.local.config = hub.local.config.replace(with_hubslice(), "")
    hub.local.start()

    assert hub.client.get(f"/users/{user}").json()["servers"][""]["ready"]
    assert hub.pod(user)["metadata"]["uid"] == uid
    assert hub.client.get("/services/hubslice").status_code == 404


def test_a_subcommand_starts_no_background_work(hub, tmp_path):
    (tmp_path / "jupyterhub_config.py").write_text(
        "c.Authenticator.admin_users = {'ann'}\n" + with_hubslice()
    )
    command = [sys.executable, "-m", "jupyterhub", "token", "ann"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ)

    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "hubslice.sqlite").exists()


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        (with_hubslice({"template": {}}), "unknown key 'template'; did you mean 'templates'"),
        (with_hubslice() + "c.JupyterHub.spawner_class = 'simple'", "so no quota would hold"),
    ],
    ids=["bad catalog", "spawner replaced"],
)
def test_a_hub_that_could_not_enforce_its_catalog_does_not_start(
    plane, tmp_path, config, complaint
):
    with pytest.raises(LocalClusterError, match=complaint), running_hub(plane, tmp_path, config):
        pytest.fail("the hub started")


UNUSUAL = """
from kubespawner import KubeSpawner

class Own(KubeSpawner):
    def _options_form_default(self):
        return "<input name=colour>"

    def options_from_form(self, form):
        return {"colour": form["colour"][0]}

def replace_annotations(spawner, pod):
    pod.metadata.annotations = {"only": "this"}
    return pod

c.JupyterHub.spawner_class = Own
c.KubeSpawner.enable_user_namespaces = True
c.KubeSpawner.modify_pod_hook = replace_annotations
c.Spawner.auth_state_hook = lambda spawner, state: spawner.log.info("Saw the login")
"""


def test_an_own_form_user_namespaces_and_a_hook_that_drops_annotations(plane, hub, tmp_path):
    config = UNUSUAL + with_hubslice({"teams": {"red": {"servers": 1}, "blue": {}}})
    plane.create_namespace("user-una")
    with running_hub(plane, tmp_path, config, may_do_anything=True) as unusual:
        user = unusual.user("red", "blue", name="una")
        for _ in range(3):
            unusual.templates(user)
        assert unusual.log.count("Saw the login") == 1
        with unusual.logged_in(user) as browser:
            page = browser.get("/spawn").text
            browser.post(
                "/spawn", data={"colour": "x", "team": "red", "_xsrf": browser.cookies["_xsrf"]}
            )

        assert "<input name=colour>" in page
        assert "Team that pays" in page
        assert unusual.progress(user)[-1]["ready"]
        assert plane.api.get("/api/v1/namespaces/user-una/pods")["items"]
        assert "team red's server quota" in unusual.start(user, server="two", team="red").text
        unusual.stop(user)
