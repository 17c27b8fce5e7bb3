"""What the upgrade forms offer, over REST and on the hub's page without JavaScript."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

GIB = 2**30
OPENS = (datetime.now(UTC) + timedelta(days=3)).replace(hour=6, minute=0, second=0, microsecond=0)
CATALOG = {
    "time_zone": "UTC",
    "templates": {
        "small": {"cpu": 1, "memory": "1Gi", "default": True, "max_hours": 1},
        "later": {"cpu": 1, "hours": {"open": [f"{OPENS:%a} 06:00-07:00"]}},
        "train": {"cpu": 1, "on_request": True},
    },
    "quotas": {
        "default": {
            "cpu": 1,
            "gpu_hours": 9,
            "per": {"start": "2900-01-01", "end": "2900-02-01"},
        }
    },
    "teams": {"vision": {"cpu_hours": 100, "per": "week"}},
}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(node("any"))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


def choices(hub, user):
    answer = hub.client.get(f"/hubslice/users/{user}/upgrade-choices").raise_for_status()
    return {choice["key"]: choice for choice in answer.json()["choices"]}


def send_form(hub, user, **fields):
    with hub.logged_in(user) as browser:
        return browser.post("/hubslice/upgrade", data=fields | {"_xsrf": browser.cookies["_xsrf"]})


def newest_request(hub, user):
    requests = hub.client.get(f"/hubslice/users/{user}/requests").json()["requests"]
    return max(requests, key=lambda request: request["id"])


def test_without_a_server_what_is_open_already_and_a_term_to_come_are_left_out(hub):
    assert list(choices(hub, hub.user("vision"))) == ["train", "later", ":cpu_hours:team:vision"]


def test_a_closed_template_says_when_it_opens(hub):
    later = choices(hub, hub.user())["later"]
    assert later["label"].endswith("(closed now)")
    assert later["hint"] == f"1 core. It is closed until {OPENS:%A} at 06:00."
    assert later["hint_parts"] == [
        "1 core. It is closed until ",
        {"at": OPENS.isoformat()},
        ".",
    ]


def test_a_server_that_fills_its_quota_without_a_grant_is_offered_no_more_time(hub):
    hub.run(user := hub.user(), "small")
    found = choices(hub, user)
    assert list(found) == [":size", "train", "later"]
    assert found[":size"]["hint"].startswith("It has 1 core and 1 GiB.")
    assert found[":size"]["amounts"][1] == {
        "most": 2**20,
        "name": "memory",
        "label": "Memory (GiB)",
        "suggested": 2,
        "scale": GIB,
    }


def test_a_template_that_runs_on_a_grant_can_be_asked_for_longer(hub):
    hub.grant(user := hub.user(), "train")
    hub.run(user, "train")
    longer = choices(hub, user)["train"]
    assert (longer["kind"], longer["fields"]) == ("hours", {"template": "train"})


def test_a_granted_size_can_be_asked_for_longer_though_another_stop_comes_first(hub):
    hub.run(user := hub.user(), "small")
    hub.grant(user, memory="2Gi", hours=5)
    longer = eventually(lambda: choices(hub, user).get(":hours"), 60)
    assert longer["fields"] == {"memory": 2 * GIB}
    assert not hub.client.get(f"/hubslice/users/{user}/status").json()["run"]["stop"]["shrinks"]

    assert send_form(hub, user, what="hours", hours=3, cpu=9).status_code == 302
    assert newest_request(hub, user)["summary"] == "2 GiB for 3 hours"


def test_the_page_offers_the_same_and_opens_on_the_linked_template(hub):
    hub.run(user := hub.user("vision"), "small")
    with hub.logged_in(user) as browser:
        page = browser.get("/hubslice/upgrade?what=template:later").text
    assert re.findall(r'<option value="(.*?)"( selected)?>', page) == [
        ("size", ""),
        ("template:train", ""),
        ("template:later", " selected"),
        ("budget:cpu_hours team:vision", ""),
    ]
    for fields, summary in [
        ({"what": "size", "memory": 3, "amount": 7}, "3 GiB for 8 hours"),
        ({"what": "template:train", "memory": 3}, "train for 8 hours"),
        ({"what": "budget:cpu_hours team:vision", "amount": 7}, "7 more CPU-hours for team vision"),
    ]:
        assert send_form(hub, user, **fields).status_code == 302
        assert newest_request(hub, user)["summary"] == summary
    assert "Say how much you need." in send_form(hub, user, what="size").text
    assert send_form(hub, user, what="hours").status_code == 409
