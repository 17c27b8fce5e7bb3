"""The line and bookings, on the real hub and scheduler."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import add_node, node
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, running_hub, screenshot, with_hubslice

pytestmark = pytest.mark.cluster

CARD = "nvidia.com/gpu"
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "mig": {"labels": {"pool": "mig"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "whole": {"labels": {"pool": "whole"}, "gpu": {"model": "H100-80GB"}},
        "cloud": {
            "labels": {"pool": "cloud"},
            "gpu": {"model": "T4"},
            "autoscale": {"max_nodes": 1},
        },
        "day": {"labels": {"pool": "day"}, "hours": {"open": "07:00-22:00", "days": "mon-sat"}},
    },
    "templates": {
        "plain": {"pool": "cpu", "cpu": 1, "default": True},
        "slice": {
            "display_name": "A100 slice",
            "pool": "mig",
            "cpu": {"min": 1, "max": 4},
            "gpu": {"mig": "1g.10gb"},
            "max_hours": 4,
        },
        "one": {"pool": "whole", "cpu": 1, "gpu": 1},
        "three": {"pool": "whole", "cpu": 1, "gpu": 3},
        "cloud": {"pool": "cloud", "cpu": 1, "memory": "1Gi", "gpu": 1},
    },
    "teams": {"vision": {"leads": ["lea"]}},
}


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory):
    add_nodes(
        node("cpu", labels={"pool": "cpu"}),
        node("mig", labels={"pool": "mig"}, resources={"nvidia.com/mig-1g.10gb": 1}),
        *(node(name, labels={"pool": "whole"}, resources={CARD: 3}) for name in ("w1", "w2")),
    )
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    client = shared_hub.client
    for waiter in client.get("/hubslice/waitlist").json()["waitlist"]:
        client.post(f"/hubslice/users/{waiter['user']}/waitlist/leave")
    for booking in client.get("/hubslice/bookings").json()["bookings"]:
        client.post(f"/hubslice/bookings/{booking['id']}/cancel")
    shared_hub.stop_all()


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


@pytest.mark.browser
@pytest.mark.any_hub
def test_from_a_full_card_by_way_of_a_cpu_server_to_the_slice(hub):
    holder, user = hub.user(), hub.user("class")
    hub.run(holder, "slice")
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, user, hub.local.password)
        expect(page.get_by_text("Your turn would come by")).to_be_visible()
        page.get_by_label("Cores").fill("2")
        expect(page.locator("[data-slug=slice] .hs-size").first).to_have_text("2 cores")
        screenshot(page, "line-picker")
        page.get_by_role("link", name="Join the line as number 1").click()
        screenshot(page, "line-join")
        assert axe_violations(page, "main") == []
        page.get_by_role("button", name="Join the line").click()
        expect(page.get_by_role("heading", name="You are number 1 in line")).to_be_visible()
        screenshot(page, "line-waiting")
        page.goto(f"{hub.url}/hub/spawn?profile=slice")  # Refused, and remembered.
        eventually(lambda: "A start was refused: A100 slice: Full" in hub.log)
        assert "StartError" not in hub.log
        page.goto(f"{hub.url}/hub/hubslice/line")
        page.get_by_role("link", name="work on a smaller server").click()
        expect(page.locator("[data-slug=slice] [name=profile]")).not_to_be_checked()
        page.go_back()
        hub.run(user, "plain")

        admin = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/schedule")
        day = datetime.now(UTC).date() + timedelta(days=2)
        admin.get_by_label("Template").select_option("one")
        fields = {"Seats": "7", "Group": "class", "Start": f"{day}T09:00", "End": f"{day}T12:30"}
        for label, value in fields.items():
            admin.get_by_label(label, exact=True).fill(value)
        admin.get_by_role("button", name="Book").click()
        expect(admin.get_by_text("Only 6 of 7 seats would fit")).to_be_visible()
        admin.get_by_label("Seats", exact=True).fill("6")
        admin.get_by_role("button", name="Book").click()
        expect(admin.get_by_text("09:00\u201312:30, 6 for class")).to_be_visible()
        expect(admin.get_by_role("region", name="The line")).to_contain_text(user)
        screenshot(admin, "schedule")
        assert axe_violations(admin, "main") == []
        booked = admin.get_by_role("row").filter(has_text="Cancel…").last
        booked.get_by_text("Cancel…").click()
        screenshot(admin, "schedule-cancel")
        booked.get_by_role("button", name="Yes, cancel it").click()
        expect(admin.get_by_text("09:00\u201312:30, 6 for class")).to_have_count(0)

        hub.stop(holder)
        button = page.get_by_role("button", name="Stop my server and start it")
        expect(button).to_be_visible(timeout=15_000)
        expect(page.get_by_text("Times are in")).to_be_visible()
        screenshot(page, "line-offer")
        assert axe_violations(page, "main") == []
        button.click()
        page.wait_for_url(f"**/user/{user}/**")
    notebook = hub.pod(user)["spec"]["containers"][0]
    assert notebook["resources"]["requests"] == {"cpu": "2", "nvidia.com/mig-1g.10gb": "1"}
