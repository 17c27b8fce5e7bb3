"""A hub with a catalog file, a team that holds GPUs, a booking and a line."""

from datetime import UTC, datetime, timedelta

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

TEXT = """\
currency: eur
pools:
  cards: {labels: {pool: gpu}, gpu: {model: T4}, rates: {gpu: 2.80}}
templates:
  one: {pool: cards, cpu: 1, memory: 1Gi, gpu: 1}
  special: {pool: cards, cpu: 2, memory: 1Gi, gpu: 1, on_request: true}
  plain: {default: true}
quotas:
  default: {cpu: 8, memory: 8Gi, gpus_by_pool: {cards: 1}, cost: 50, per: month}
teams:
  cv: {group: lab, gpus: 2, leads: [lea]}
"""
RENAMED = TEXT.replace("cards", "t4").replace("one:", "single:").replace("cv:", "vision:")


def book(hub, template, seats, group, **fields):
    start = datetime.now(UTC)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=2)).isoformat()}
    body = {"template": template, "seats": seats, "group": group} | times | fields
    return hub.client.post("/hubslice/bookings", json=body).raise_for_status().json()


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(node("gpu", labels={"pool": "gpu"}, resources={"nvidia.com/gpu": 3}))
    path = tmp_path_factory.mktemp("catalog") / "hubslice.yaml"
    path.write_text(TEXT)
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(str(path))) as hub:
        hub.path = path
        for name in ("ann", "bob", "cy", "lea"):
            hub.user("lab", name=name)
        hub.user("class", name="student")
        hub.grant("bob", "special")
        hub.run("ann", "one")
        hub.run("bob", "special")
        eventually(lambda: hub.templates("student")["one"]["free"] == 1)
        book(hub, "one", 1, "class", team="cv")
        joined = hub.client.post(
            f"/hubslice/users/{hub.user(name='dee')}/waitlist", json={"template": "one"}
        )
        joined.raise_for_status()
        yield hub
