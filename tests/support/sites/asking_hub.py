"""A hub on which people in two teams ask for a template with a range, and for the last GPU."""

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import running_hub, with_hubslice

SLICE = "nvidia.com/mig-3g.40gb"
LONG_NAME = "Training" * 8
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 1, "memory": "1Gi", "default": True},
        "timed": {"pool": "cpu", "cpu": 1, "max_hours": 0.4, "extend_to_hours": 3},
        "train": {"pool": "a100", "cpu": 1, "gpu": {"mig": "3g.40gb"}, "on_request": True}
        | {"display_name": LONG_NAME},
        "ranged": {"pool": "cpu", "cpu": {"min": 1, "max": 12}, "memory": "1Gi"},
    },
    "quotas": {"default": {"cpu": 8}},
    "teams": {"red": {"cpu": 9}, "blue": {"leads": ["lea"]}},
    "approvals": {"memory": {"memory": "4Gi", "max_hours": 4, "cap_hours": 80, "per": "week"}},
}


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    add_nodes(
        node("cpu", cpu=32, labels={"pool": "cpu"}),
        node("a100", labels={"pool": "a100"}, resources={SLICE: 1}),
    )
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    for request in shared_hub.client.get("/hubslice/requests").json()["requests"]:
        shared_hub.client.post(f"/hubslice/requests/{request['id']}/deny")
    shared_hub.stop_all()
