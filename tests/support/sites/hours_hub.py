"""A hub with opening hours, whose clock the tests set."""

from datetime import UTC, datetime, timedelta

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import USUAL_RIGHTS, eventually, running_hub, with_hubslice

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
