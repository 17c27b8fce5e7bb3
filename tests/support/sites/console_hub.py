"""The hub of the console's tests."""

import json

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, filler_pod, running_hub, with_hubslice

SMALL, LARGE = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 2, "memory": "4Gi"},
        "slice": {"pool": "a100", "cpu": 1, "memory": "2Gi", "gpu": {"mig": "1g.10gb"}},
        "train": {"pool": "a100", "cpu": 4, "gpu": {"mig": "3g.40gb"}, "on_request": True},
        "course": {"pool": "cpu", "cpu": 1, "groups": ["cuorse", "SPEECH"]},
    },
    "quotas": {"default": {"cpu": 4, "gpus": "1/7", "gpu_hours": 20, "per": "week"}},
    "teams": {
        "vision": {"group": "CV", "cpu": 16, "gpus": 2, "leads": ["lea"]},
        "speech": {"cpu": 8, "leads": ["leo"]},
        "robots": {},
    },
}
PAGES = ("pools", "servers", "people", "teams", "audit", "audit?log=interventions", "requests")


@pytest.fixture(scope="module")
def catalog_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("hub") / "hubslice.yaml"
    path.write_text(json.dumps(CATALOG))
    return path


@pytest.fixture(scope="module")
def hub(plane, add_nodes, catalog_file):
    """Ann runs for vision and bob for speech. Cyd is in both, and runs for speech."""
    add_nodes(
        node("cpu-1", cpu=16, labels={"pool": "cpu"}),
        node("a100-1", cpu=32, labels={"pool": "a100"}, resources={SMALL: 7, LARGE: 2}),
    )
    batch = filler_pod("batch-job", {"cpu": 2, SMALL: 2}, nodeName="a100-1")
    plane.api.post("/api/v1/namespaces/default/pods", batch)
    with running_hub(plane, catalog_file.parent, with_hubslice(str(catalog_file))) as hub:
        for name, *groups in ["ann", "cv"], ["bob", "speech"], ["cyd", "cv", "speech"], ["lea"]:
            hub.user(*groups, name=name)
        hub.run("ann", "slice")
        hub.run("bob", "slice")
        hub.run("cyd", "small", "corpus", team="speech")
        hub.grant("bob", "train")
        hub.ask("ann", "train").raise_for_status()
        hub.ask("cyd", "train", team="speech").raise_for_status()
        for user in ("ann", "bob"):
            assert hub.start(user, "slice", "second").status_code == 403
        eventually(lambda: all(each["started"] for each in read(hub, "servers")["servers"]))
        for user, gpu in (("ann", 0.9), ("bob", 0.0)):
            span = {"seconds": 60, "cpu": 0.5, "memory": 2**30, "gpu": gpu, "gpu_memory": 2**29}
            # A report counts only from the start of its run, in whole seconds.
            eventually(lambda user=user, span=span: report(hub, user, span))
        yield hub


def read(hub, route, token=None, **query):
    headers = {"Authorization": f"token {token}"} if token else {}
    response = hub.client.get(f"/hubslice/{route}", params=query, headers=headers)
    return response.raise_for_status().json()


def report(hub, user, span):
    hub.client.post(f"/hubslice/users/{user}/usage", json={"spans": [span]})
    return server_of(hub, user)["waste"] is not None


def server_of(hub, user):
    (server,) = read(hub, "servers", user=user)["servers"]
    return server
