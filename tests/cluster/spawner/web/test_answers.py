"""Every operation answers as the description says."""

import re

import pytest

from tests.support.description import DOCUMENT, OPERATIONS, SCHEMAS, Witness
from tests.support.sites.api_hub import api_hub
from tests.support.tour import NULL_ON_THE_TOUR, take_tour


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    with api_hub(plane, add_nodes, tmp_path_factory.mktemp("hub")) as hub:
        yield hub


@pytest.fixture(scope="module")
def tour(hub):
    witness = Witness()
    take_tour(hub, witness)
    return witness


def test_every_operation_answers_as_described(hub, tour):
    assert tour.succeeded == OPERATIONS.keys()
    assert hub.client.get("/hubslice/openapi.json").json() == DOCUMENT


def test_the_answers_that_were_checked_were_not_empty(tour):
    fields = {
        f"{name}.{field}"
        for name, schema in SCHEMAS.items()
        for field in schema.get("properties", ())
        if name != "Error" and not name.endswith("Body")
    }
    assert fields - tour.filled <= NULL_ON_THE_TOUR


def test_whole_numbers_stay_whole_and_times_keep_their_offset(hub, tour):
    template = hub.templates("eve")["slice"]
    assert [repr(template[name]) for name in ("cpu", "memory")] == ["1", str(2**30)]
    assert template["gpu"]["cards"] == 1 / 7
    row = hub.client.get("/hubslice/ledger").json()["rows"][0]
    assert (repr(row["cpu"]), row["rate"]) == ("1", "2.000000")
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}[+-]\d\d:\d\d", row["started_at"])
