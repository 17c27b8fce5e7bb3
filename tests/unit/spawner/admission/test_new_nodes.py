"""The nodes that an autoscaled pool may still add go first to those who already wait for them."""

import pytest

from tests.support.campus import Campus

POOL = {"labels": {"pool": "cloud"}, "gpu": {"model": "T4"}, "autoscale": {"max_nodes": 2}}
CATALOG = {"pools": {"cloud": POOL}, "templates": {"t4": {"pool": "cloud", "cpu": 1, "gpu": 1}}}


@pytest.mark.parametrize(
    ("nodes", "running", "scale_ups"),
    [
        ({"cloud-1": {"nvidia.com/gpu": 1}}, 1, 1),
        ({"cloud-1": {"nvidia.com/gpu": 4}}, 4, 4),
    ],
    ids=["one each", "four each"],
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


async def test_nobody_is_turned_away_on_a_guess_at_the_size_of_a_node(tmp_path):
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", {}) as campus:
        campus.choose_node = lambda *_: None
        starts = [await campus.start(f"waits{number}", "t4", bind=False) for number in range(4)]
        assert [it.state for it in starts] == ["scales_up"] * 2 + ["unknown"] * 2
        assert not any(it.refused for it in starts)
