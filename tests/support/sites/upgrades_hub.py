"""The hub of the tests of upgrades."""

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import running_hub, with_hubslice

SLICE = "nvidia.com/mig-3g.40gb"
OTHERS = "/api/v1/namespaces/default/pods"
A100 = {"model": "A100-80GB", "mig": "mixed"}
TRAIN = {"pool": "a100", "cpu": 2, "memory": "4Gi", "gpu": {"mig": "3g.40gb"}, "on_request": True}
SLOW = {"extra_annotations": {"local.hubslice/pull-seconds": "3"}}
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "one": {"labels": {"pool": "one"}},
        "a100": {"labels": {"pool": "a100"}, "gpu": A100},
        "far": {"labels": {"pool": "far"}, "gpu": A100},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 1, "memory": "1Gi"},
        "burstable": {"pool": "cpu", "cpu": {"guarantee": 1, "limit": 2}, "memory": "1Gi"},
        "last": {"pool": "one", "cpu": 1},
        "train": TRAIN | {"display_name": "A100 training"},
        "slow": TRAIN | {"kubespawner_override": SLOW},
        "broken": TRAIN | {"kubespawner_override": {"cmd": ["false"]} | SLOW},
        "far": TRAIN | {"pool": "far"},
    },
    "quotas": {"default": {"cpu": 2}},
    "teams": {"vision": {"gpus": 1, "leads": ["lea"]}},
    "approvals": {
        "quick": {"cpu": 4, "memory": "8Gi", "max_hours": 2, "cap_hours": 8, "per": "week"}
    },
}
CONFIG = """
def home(spawner):
    path = "/home/shared" if spawner.user.name == "homeless" else "/home/jovyan"
    spawner.volumes = [{"name": "home", "persistentVolumeClaim": {"claimName": "near"}}]
    spawner.volume_mounts = [{"name": "home", "mountPath": path}]

c.Spawner.pre_spawn_hook = home
"""


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    def of(pool, zone="near", **size):
        return node(pool, labels={"pool": pool, "zone": zone}, **size)

    add_nodes(
        of("cpu"),
        of("one", cpu=1),
        of("a100", resources={SLICE: 1}),
        of("far", "far", resources={SLICE: 1}),
    )
    with running_hub(plane, tmp_path_factory.mktemp("hub"), CONFIG + with_hubslice(CATALOG)) as hub:
        hub.add_volume("near")
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    shared_hub.stop_all()
    shared_hub.kube.delete(OTHERS, gracePeriodSeconds=0)
