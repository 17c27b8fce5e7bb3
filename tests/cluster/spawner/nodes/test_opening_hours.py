"""Opening hours on the real hub."""

import json

import pytest

from tests.support.hubs import eventually
from tests.support.night import job
from tests.support.sites import hours_hub
from tests.support.sites.hours_hub import MORNING, OPENS

pytestmark = pytest.mark.any_hub

hub = hours_hub.hub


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
