"""Opening hours on the real hub, from a night into its morning."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from hubslice_cli.local.nodes import node
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import (
    USUAL_RIGHTS,
    eventually,
    log_in,
    running_hub,
    screenshot,
    with_hubslice,
)
from tests.support.night import job

pytestmark = [pytest.mark.cluster, pytest.mark.any_hub]

MORNING = (datetime.now(UTC) + timedelta(hours=3)).replace(minute=10, second=0, microsecond=0)
OPENS, CLOSES = f"{MORNING:%H:%M}", f"{MORNING + timedelta(hours=3):%H:%M}"
LATER, MEANWHILE = f"{OPENS}-{CLOSES}", f"{CLOSES}-{OPENS}"
CARD = {"cpu": 1, "memory": "1Gi", "gpu": 1}
SETTINGS = """
import json, pathlib, time
from hubslice_spawner import app

clock = pathlib.Path("clock")
app._now = lambda: int(clock.read_text() if clock.exists() else time.time())
c.HandoverHooks.closing_hook = lambda it: pathlib.Path("lent.json").write_text(json.dumps(it))
"""


def pool(name, **hours):
    return {"labels": {"pool": name}, "gpu": {"model": "T4"}, "hours": hours}


CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "shared": pool("shared", open=LATER, keep="20%", batch={"namespaces": "default"}),
        "lab": pool("lab", open=MEANWHILE, batch={"namespaces": "default"}),
    },
    "templates": {
        "card": CARD | {"pool": "shared"},
        "anywhere": CARD
        | {"pool": "shared", "kubespawner_override": {"tolerations": [{"operator": "Exists"}]}},
        "lab": CARD | {"pool": "lab"},
        "course": CARD | {"pool": "shared", "hours": LATER},
    },
}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    names = {"shared-1": "shared", "shared-2": "shared", "shared-3": "shared", "lab-1": "lab"}
    cards = {"nvidia.com/gpu": 2}
    add_nodes(*(node(n, labels={"pool": pool}, resources=cards) for n, pool in names.items()))
    config, rights = with_hubslice(CATALOG) + SETTINGS, USUAL_RIGHTS | {"handover"}
    with running_hub(plane, tmp_path_factory.mktemp("night"), config, rights=rights) as hub:
        lent = {"labelSelector": "hubslice/batch=lent"}
        eventually(lambda: len(hub.kube.get("/api/v1/nodes", **lent)["items"]) == 2, 60)
        yield hub
    plane.api.delete("/apis/batch/v1/namespaces/default/jobs", propagationPolicy="Background")


@pytest.mark.browser
def test_the_picker_tells_the_hours(hub):
    with launch_chromium() as browser:
        for name, context in {
            "light": {},
            "dark": {"color_scheme": "dark"},
            "narrow": {"viewport": {"width": 380, "height": 800}},
        }.items():
            page = log_in(browser, hub.url, "owl", hub.local.password, **context)
            page.get_by_text(f"Opens at {OPENS}").first.wait_for()
            text = page.locator("#spawn_form").inner_text()
            assert f"Closes at {OPENS}" in text
            assert f"Only 1 of its 3 nodes is open until {OPENS}" in text
            assert axe_violations(page, ".hs-picker") == []
            screenshot(page, f"picker-night-{name}")


def test_a_night_and_its_morning(hub):
    assert json.loads((hub.local.directory / "lent.json").read_text())[0] == "shared"
    ann, bob, cat = hub.user(), hub.user(), hub.user()
    eventually(lambda: [it["free"] for it in hub.templates(ann).values()] == [2, 2, 2, 0])
    assert hub.run(ann, "card")["spec"]["nodeName"] == "shared-1"
    assert hub.run(bob, "anywhere")["spec"]["nodeName"] == "shared-1"

    for name in ("card", "anywhere"):
        refused = hub.start(cat, name)
        assert refused.is_client_error
        assert f"The others open at {OPENS}." in refused.json()["message"]
    assert f"opens at {OPENS}" in hub.start(cat, "course").json()["message"]
    assert hub.run(cat, "lab")["spec"]["nodeName"] == "lab-1"

    hub.stop(bob)
    hub.kube.post("/apis/batch/v1/namespaces/default/jobs", job("train", 5, "shared"))

    def places():
        pods = hub.kube.get("/api/v1/namespaces/default/pods")["items"]
        return sorted(pod["spec"].get("nodeName", "") for pod in pods)

    eventually(lambda: places() == ["", "shared-2", "shared-2", "shared-3", "shared-3"], 60)

    def set_clock(minutes_before):
        draft = hub.local.directory / "clock.new"
        draft.write_text(str(int(MORNING.timestamp()) - 60 * minutes_before))
        draft.replace(draft.with_suffix(""))

    set_clock(5)
    eventually(lambda: not any(places()), 60)
    with hub.logged_in(cat) as browser:
        eventually(lambda: "will stop in 5 minutes" in browser.get("/home").text, 60)
        set_clock(0)
        eventually(lambda: "stopped because its pool closes" in browser.get("/home").text, 60)
    eventually(lambda: hub.templates(bob)["course"]["free"] == 5)
    assert hub.run(bob, "course")
    assert hub.pod(ann)["status"]["phase"] == "Running"
    eventually(lambda: "lab-1" in (hub.local.directory / "lent.json").read_text())
