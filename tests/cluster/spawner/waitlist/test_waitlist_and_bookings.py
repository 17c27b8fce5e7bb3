"""The waitlist and bookings, on the real hub and scheduler."""

from datetime import UTC, datetime, timedelta

import pytest

from hubslice_cli.local.nodes import add_node, node
from tests.support.hubs import eventually
from tests.support.sites import schedule_hub
from tests.support.sites.schedule_hub import CARD

shared_hub = schedule_hub.shared_hub
hub = schedule_hub.hub


def join(hub, user, template, token=None, **fields):
    headers = {"Authorization": f"token {token}"} if token else {}
    body = {"template": template} | fields
    return hub.client.post(f"/hubslice/users/{user}/waitlist", json=body, headers=headers)


def place(hub, user):
    return hub.client.get(f"/hubslice/users/{user}/waitlist").json()["place"]


def book(hub, template, seats, group, hours_from_now, token=None):
    start = datetime.now(UTC) + timedelta(hours=hours_from_now)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=2)).isoformat()}
    return hub.client.post(
        "/hubslice/bookings",
        json={"template": template, "seats": seats, "group": group} | times,
        headers={"Authorization": f"token {token}"} if token else {},
    )


def refusal(hub, user, template):
    response = hub.start(user, template)
    return hub.progress(user)[-1]["message"] if response.is_success else response.json()["message"]


def test_the_line_outlasts_a_kill_and_starts_the_first_with_their_choices(hub):
    holder, first, second, passer_by = (hub.user() for _ in range(4))
    hub.run(holder, "slice")
    like_a_notebook = hub.token(first, [f"users:activity!user={first}"])
    assert join(hub, first, "slice", like_a_notebook, auto_start=True).status_code == 403
    joined = join(hub, first, "slice", auto_start=True, options={"cpu": 3})
    assert (joined.status_code, joined.json()["place"]["position"]) == (201, 1)
    join(hub, second, "slice").raise_for_status()

    hub.local.stop(kill=True)
    hub.kube.delete(hub.in_namespace("pods"), gracePeriodSeconds=0)
    hub.local.start()
    assert "Join the line" in refusal(hub, passer_by, "slice")
    eventually(lambda: place(hub, first) is None, 30)
    assert hub.pod(first)["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "3"
    assert hub.progress(first)[-1]["ready"]
    assert place(hub, second)["position"] == 1

    hub.stop(first)
    eventually(lambda: place(hub, second)["status"] == "held")
    (offer,) = hub.client.get(f"/hubslice/users/{second}/status").json()["notices"]
    assert (offer["kind"], offer["url"]) == ("offer", "/hub/hubslice/line")
    assert hub.templates(passer_by)["slice"]["state"] == "full"
    hub.run(second, "slice")


@pytest.mark.any_hub
def test_the_scheduler_keeps_small_starts_off_the_node_that_a_large_one_waits_for(hub):
    users = [hub.user() for _ in range(6)]
    on = {"w1": [], "w2": []}
    for user in users:
        on[hub.run(user, "one")["spec"]["nodeName"]].append(user)
    big = hub.user()
    join(hub, big, "three").raise_for_status()
    for user in (*on["w1"][:2], on["w2"][0]):
        hub.stop(user)
    assert hub.run(hub.user(), "one")["spec"]["nodeName"] == "w2"
    assert "1 is waiting" in refusal(hub, hub.user(), "one")
    hub.stop(on["w1"][2])
    eventually(lambda: place(hub, big)["status"] == "held")
    assert hub.run(big, "three")["spec"]["nodeName"] == "w1"


@pytest.mark.any_hub
def test_placeholders_bring_a_node_up_and_make_way_for_the_group(hub, plane):
    def placeholders():
        return [pod for pod in hub.pods() if "hubslice/placeholder" in pod["metadata"]["labels"]]

    student, passer_by = hub.user("class"), hub.user()
    booking = book(hub, "cloud", 2, "class", 0.1).raise_for_status().json()
    eventually(lambda: len(placeholders()) == 2)
    for pod in placeholders():
        assert pod["spec"]["containers"][0]["resources"]["limits"][CARD] == "1"
    add_node(plane.api, node("cloud", labels={"pool": "cloud"}, resources={CARD: 2}))
    eventually(lambda: all("nodeName" in pod["spec"] for pod in placeholders()), 30)
    eventually(lambda: hub.templates(passer_by)["cloud"]["state"] == "full")
    assert "Seats are booked for class" in refusal(hub, passer_by, "cloud")
    assert hub.run(student, "cloud")["spec"]["nodeName"] == "cloud"
    assert len(placeholders()) == 1
    hub.client.post(f"/hubslice/bookings/{booking['id']}/cancel").raise_for_status()
    eventually(lambda: not placeholders())


def test_a_lead_books_for_their_team_and_others_are_shown_their_end(hub):
    hub.user("class")
    lead, other = hub.token(hub.user(name="lea")), hub.user()
    admins = book(hub, "three", 1, "class", 2).raise_for_status().json()
    own = book(hub, "one", 3, "class", 2, lead).raise_for_status().json()
    assert own["team"] == "vision"
    assert "Only 0 of 1 seat would fit beside" in book(hub, "one", 1, "class", 3, lead).text
    as_lead = {"headers": {"Authorization": f"token {lead}"}}
    seen = hub.client.get("/hubslice/bookings", **as_lead).json()["bookings"]
    assert [booking["by"] for booking in seen] == [None, "lea"]
    assert (
        hub.client.post(f"/hubslice/bookings/{admins['id']}/cancel", **as_lead).status_code == 403
    )

    stop = hub.templates(other)["one"]["stop"]
    assert (stop["at"], stop["reason"]) == (admins["opens"], "Its place is booked for class.")
    hub.run(other, "one")
    status = f"/hubslice/users/{other}/status"
    eventually(lambda: (hub.client.get(status).json()["run"] or {}).get("stop"))
