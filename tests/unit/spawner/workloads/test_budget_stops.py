"""A budget stops the servers that draw on it, unless the catalog says otherwise."""

import pytest

from tests.support.simulation import HOUR, Simulation

BUDGET = {"gpu_hours": 1, "per": "week"}
TEMPLATES = {"time_zone": "UTC", "templates": {"cpu": {"cpu": 1}, "card": {"cpu": 1, "gpu": 1}}}


@pytest.mark.parametrize(
    "limits",
    [
        {"quotas": {"default": BUDGET}},
        {"quotas": {"groups": {"lab": BUDGET}}},
        {"quotas": {"users": {"ann": BUDGET}}},
        {"quotas": {"default": {"when_spent": "block"}}, "teams": {"lab": BUDGET}},
    ],
    ids=["default", "group", "user", "team"],
)
async def test_it_stops_after_both_warnings(limits):
    async with Simulation(TEMPLATES | limits, "sqlite://") as hub:
        began, hub.people.groups["ann"] = hub.now, ["lab"]
        assert (await hub.start("ann", "card")).stop.at == began + HOUR
        for seconds in (0, *[300] * 12, 0):
            await hub.tick(seconds)
        await hub.settle()

        assert [(at - began) // 60 for at, _ in hub.sent[:2]] == [30, 55]
        assert hub.stopped[0] == ("ann", began + HOUR)


@pytest.mark.parametrize(
    ("limits", "template"),
    [
        ({"quotas": {"default": {"cpu": 4}}}, "card"),
        ({"quotas": {"default": BUDGET}}, "cpu"),
        ({"quotas": {"default": {"when_spent": "block"}, "users": {"ann": BUDGET}}}, "card"),
        ({"teams": {"others": BUDGET}}, "card"),
    ],
    ids=["no budget", "draws on none", "block", "another team's"],
)
async def test_nothing_is_planned_for_a_run_that_no_budget_stops(limits, template):
    async with Simulation(TEMPLATES | limits, "sqlite://") as hub:
        await hub.start("ann", template)
        (run,) = hub.parts.ledger.runs.values()
        assert not hub.parts.stop_planner.has_causes(run)


async def test_the_end_of_a_term_is_not_called_spending():
    budget = {"gpu_hours": 100, "per": {"start": "2100-01-01", "end": "2100-01-04"}}
    async with Simulation(TEMPLATES | {"quotas": {"default": budget}}, "sqlite://") as hub:
        reason = (await hub.start("ann", "card")).stop.reason
        assert reason == "your budget of 100 GPU-hours for the term has ended"
