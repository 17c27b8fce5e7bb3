"""A place in line outlasts an edit that takes its template away."""

import pytest

from hubslice_config import load_catalog
from tests.support.campus import Campus
from tests.support.simulation import HOUR

SLICE = {"pool": "mig", "cpu": 1, "gpu": {"mig": "1g.10gb"}}
CATALOG = {
    "pools": {"mig": {"labels": {"pool": "mig"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {"slice": SLICE, "other": SLICE},
}
REMOVED = {"other": SLICE}
RESTRICTED = {"slice": SLICE | {"groups": ["staff"]}, "other": SLICE}


@pytest.fixture
async def campus(tmp_path):
    """Ann has the only slice. Bob waits for it, and Cy and Dee do by another template."""
    nodes = {"mig-1": {"nvidia.com/mig-1g.10gb": 1}}
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", nodes) as campus:
        await campus.start("ann", "other")
        for user, template in [("bob", "slice"), ("cy", "other"), ("dee", "other")]:
            await campus.join(user, template)
        await campus.tick()
        yield campus


async def edit(campus, templates):
    campus.catalog = load_catalog(CATALOG | {"templates": templates})
    await campus.parts.use(campus.catalog)
    await campus.tick()


@pytest.mark.parametrize("templates", [REMOVED, RESTRICTED])
async def test_it_delays_nobody_and_returns_to_its_position(campus, templates):
    await edit(campus, templates)
    await campus.crash()
    await campus.boot()
    await campus.tick()
    told = (
        "You keep your place in line for slice, in case it comes back. "
        "There is no template 'slice' for you."
    )
    assert await campus.told("bob") == [body for _, body in campus.sent] == [told]
    assert campus.parts.waitlist.lengths() == {"other": 2}
    campus.delete("ann")
    await campus.tick()
    assert campus.holders() == ["cy"]

    await edit(campus, CATALOG["templates"])
    assert (campus.holders(), await campus.told("bob")) == (["cy"], [])
    assert [(await campus.card(*it)).position for it in [("bob", "slice"), ("dee", "other")]] == [
        1,
        2,
    ]


async def test_it_gives_up_its_hold(campus):
    campus.delete("ann")
    await campus.tick()
    await edit(campus, REMOVED)
    assert campus.holders() == ["cy"]
    assert "You keep your place" in campus.waitlist_notice("bob")


async def test_it_still_lapses(campus):
    await edit(campus, REMOVED)
    await campus.tick(24 * HOUR)
    assert "has lapsed after 24 hours" in campus.waitlist_notice("bob")


async def test_it_goes_with_the_server_that_it_was_for(campus):
    campus.drivers["notebook"].exists = lambda key: False
    await edit(campus, REMOVED)
    assert "You have left the line" in campus.waitlist_notice("bob")
