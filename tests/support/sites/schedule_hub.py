"""The hub of the tests of the waitlist and bookings."""

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import running_hub, with_hubslice

CARD = "nvidia.com/gpu"
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "mig": {"labels": {"pool": "mig"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "whole": {"labels": {"pool": "whole"}, "gpu": {"model": "H100-80GB"}},
        "cloud": {
            "labels": {"pool": "cloud"},
            "gpu": {"model": "T4"},
            "autoscale": {"max_nodes": 1},
        },
        "day": {"labels": {"pool": "day"}, "hours": {"open": "07:00-22:00", "days": "mon-sat"}},
    },
    "templates": {
        "plain": {"pool": "cpu", "cpu": 1, "default": True},
        "slice": {
            "display_name": "A100 slice",
            "pool": "mig",
            "cpu": {"min": 1, "max": 4},
            "gpu": {"mig": "1g.10gb"},
            "max_hours": 4,
        },
        "one": {"pool": "whole", "cpu": 1, "gpu": 1},
        "three": {"pool": "whole", "cpu": 1, "gpu": 3},
        "cloud": {"pool": "cloud", "cpu": 1, "memory": "1Gi", "gpu": 1},
    },
    "teams": {"vision": {"leads": ["lea"]}},
}


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    add_nodes(
        node("cpu", labels={"pool": "cpu"}),
        node("mig", labels={"pool": "mig"}, resources={"nvidia.com/mig-1g.10gb": 1}),
        *(node(name, labels={"pool": "whole"}, resources={CARD: 3}) for name in ("w1", "w2")),
    )
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    client = shared_hub.client
    for waiter in client.get("/hubslice/waitlist").json()["waitlist"]:
        client.post(f"/hubslice/users/{waiter['user']}/waitlist/leave")
    for booking in client.get("/hubslice/bookings").json()["bookings"]:
        client.post(f"/hubslice/bookings/{booking['id']}/cancel")
    shared_hub.stop_all()
