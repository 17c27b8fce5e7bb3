"""The nodes that an autoscaled pool may still add go first to those who already wait for them."""

import pytest

from tests.support.campus import Campus

POOL = {"labels": {"pool": "cloud"}, "gpu": {"model": "T4"}, "autoscale": {"max_nodes": 2}}
CATALOG = {"pools": {"cloud": POOL}, "templates": {"t4": {"pool": "cloud", "cpu": 1, "gpu": 1}}}


@pytest.mark.parametrize(
    ("nodes", "running", "scale_ups"),
    [
        ({}, 0, 2),
        ({"cloud-1": {"nvidia.com/gpu": 1}}, 1, 1),
        ({"cloud-1": {"nvidia.com/gpu": 4}}, 4, 4),
    ],
    ids=["size unknown", "one each", "four each"],
)
async def test_a_new_node_is_promised_only_while_it_has_room(tmp_path, nodes, running, scale_ups):
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", nodes) as campus:
        for number in range(running):
            await campus.start(f"runs{number}", "t4")
        campus.choose_node = lambda *_: None
        states = [
            (await campus.start(f"waits{number}", "t4", bind=False)).state
            for number in range(scale_ups)
        ]
        assert states == ["scales_up"] * scale_ups

        card = await campus.card("late", "t4")
        assert (card.state, card.refused, card.position) == ("full", False, 1)
        await campus.join("late", "t4")
        await campus.tick()
        assert campus.holders() == []

        campus.delete("waits0")
        await campus.tick(10)
        assert campus.holders() == ["late"]
