"""The hub of the reports' tests, with a month of runs behind it."""

import random
import time
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from hubslice_cli.local.nodes import node
from hubslice_spawner.store import tables
from tests.support.hubs import eventually, running_hub, with_hubslice
from tests.support.ledgers import row
from tests.support.simulation import HOUR

CATALOG = {
    "time_zone": "UTC",
    "currency": "EUR",
    "rates": {"cpu": "0.03", "gpu": "2.10"},
    "pools": {"a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        "small": {"cpu": 1, "images": {"python": "python:3", "r": "r:4"}},
        "slice": {"pool": "a100", "cpu": 2, "memory": "1Gi", "gpu": {"mig": "1g.10gb"}},
        "train": {"pool": "a100", "gpu": {"mig": "3g.40gb"}, "groups": ["vision"]},
        "special": {"cpu": 8, "on_request": True},
    },
    "teams": {
        "vision": {"gpus": 2, "gpu_hours": 900, "per": "week", "leads": ["lea"]},
        "speech": {"cpu": 1, "cost_center": "<b>C2</b>"},
    },
}
PROFILE_FOR_EACH = (
    "c.KubeSpawner.profile_list = lambda spawner: [{'display_name': f'own-{spawner.user.name}'}]\n"
)
TODAY = datetime.now(UTC).date()
PAST = {"since": str(TODAY - timedelta(20)), "before": str(TODAY - timedelta(2))}


def past_runs():
    rng = random.Random(0)
    for _ in range(400):
        number, start = (
            rng.randrange(40),
            int(time.time()) - rng.randrange(HOUR * 9, HOUR * 24 * 29),
        )
        team = [("vision", None), ("speech", "<b>C2</b>"), (None, None)][number % 3]
        yield row(
            f"person{number}",
            start,
            start + rng.randrange(8 * HOUR),
            **dict(zip(("team", "cost_center"), team, strict=True)),
            template="train",
            pool="a100",
            gpus=rng.choice(["1/7", "3/7"]),
            rate="0.930000",
            currency="EUR",
        )


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    slices = {"nvidia.com/mig-1g.10gb": 4, "nvidia.com/mig-3g.40gb": 1}
    add_nodes(node("a100", cpu=16, memory="64Gi", labels={"pool": "a100"}, resources=slices))
    config = PROFILE_FOR_EACH + with_hubslice(CATALOG)
    with running_hub(plane, tmp_path_factory.mktemp("hub"), config) as hub:
        hub.user(name="lea")
        hub.run(hub.user("vision", name="ann"), "slice")
        hub.run(hub.user(name="eve"), "own-eve")
        hub.start(hub.user("speech", name="bob"), "slice")
        hub.ask("eve", "special").raise_for_status()
        engine = sa.create_engine(f"sqlite:///{hub.local.directory}/hubslice.sqlite")
        with engine.begin() as db:
            db.execute(tables.ledger.insert(), list(past_runs()))
        engine.dispose()
        eventually(lambda: report(hub).json()["total"]["refusals"])
        yield hub


def report(hub, token=None, **query):
    headers = {"Authorization": f"token {token}"} if token else {}
    return hub.client.get("/hubslice/reports", params=query, headers=headers)
