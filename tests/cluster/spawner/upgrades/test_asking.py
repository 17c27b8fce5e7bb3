"""Requests over REST: their team and choices, what their owners are told, and each call twice."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.hubs import eventually
from tests.support.sites import asking_hub

shared_hub = asking_hub.shared_hub
hub = asking_hub.hub


def twice(hub, path, **body):
    """At the same moment. Returns the answer, which must be the same."""
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: hub.client.post(f"/hubslice{path}", json=body), "12")
    answers = [each.raise_for_status().json() for each in (first, second)]
    # The rest of a run's status changes with the clock.
    lasting = [it["run"]["extension_key"] if "run" in it else it for it in answers]
    assert lasting[0] == lasting[1]
    return first.json()


def steps(hub, user):
    rows = hub.client.get("/hubslice/audit", params={"user": user}).json()["audit"]
    return sorted(row["action"] for row in rows)


def test_each_call_acts_once_also_across_a_restart_of_the_hub(hub):
    hub.run(user := hub.user(), "timed")
    own, sent = f"/users/{user}", []
    eventually(lambda: hub.client.get(f"/hubslice{own}/status").json()["notices"], 60)

    def send(path, **body):
        sent.append((path, body))
        return twice(hub, path, **body).get("id")

    approved = send(f"{own}/requests", template="train", hours=8, after=0)
    send(f"/requests/{approved}/approve", hours=2, message="Briefly")
    send(f"{own}/requests/{approved}/dismiss")
    denied = send(f"{own}/requests", cpu=4, after=approved)
    send(f"/requests/{denied}/deny", message="No")
    send(f"{own}/requests/{hub.ask(user, cpu=3).json()['id']}/withdraw")
    key = hub.client.get(f"/hubslice{own}/status").json()["run"]["extension_key"]
    send(f"{own}/extend", hours=1, key=key)
    earlier = hub.client.post(f"/hubslice{own}/extend", json={"key": "another-run:0"})
    assert earlier.status_code == 409
    done = steps(hub, user)
    once = ["approved", "denied", "dismissed", "extended", "granted", "withdrawn"]
    assert [step for step in done if step != "requested"] == once

    hub.local.stop()
    hub.local.start()
    eventually(lambda: hub.client.get(f"/hubslice{own}/status").json().get("run"), 60)
    for path, body in sent:
        hub.client.post(f"/hubslice{path}", json=body).raise_for_status()
    assert steps(hub, user) == done

    other = hub.client.post(f"/hubslice/requests/{approved}/approve", json={"message": "Briefly"})
    assert (other.status_code, other.json()["message"][-12:]) == (409, "for 2 hours.")
    plain = [hub.client.post(f"/hubslice{own}/extend", json={"hours": 0.3}) for _ in "12"]
    assert [it.json()["run"]["extendable_hours"] for it in plain] == [1.3, 1]
    too_long = hub.client.post(f"/hubslice{own}/extend", json={"hours": 2})
    assert "by 1 more hour at most" in too_long.json()["message"]


def test_the_present_core_count_does_not_defeat_a_memory_rule(hub):
    hub.run(user := hub.user(), "small")
    request = hub.ask(user, cpu=1, memory="4Gi").json()
    assert (request["summary"], request["verdict_text"]) == (
        "4 GiB for 2 hours",
        "Decided by the rule memory.",
    )
    assert hub.ask(user, cpu=1, memory="4Gi").json()["id"] == request["id"]
    assert hub.ask(user, cpu=2, memory="4Gi").json()["status"] == "pending"


def test_a_grant_that_was_cut_does_not_pass_for_the_hours_that_are_asked_again(hub):
    number = hub.ask(user := hub.user(), "train", hours=8).json()["id"]
    hub.client.post(f"/hubslice/requests/{number}/approve", json={"hours": 2}).raise_for_status()
    assert hub.ask(user, "train", hours=1).json()["status"] == "approved"
    assert hub.ask(user, "train", hours=8).json()["status"] == "pending"


def test_no_team_is_chosen_but_the_servers_own(hub):
    user = hub.user("red", "blue")
    assert hub.ask(user, "train").json()["team"] is None
    assert hub.ask(user, "train", team="green").status_code == 400
    hub.run(user, "small", team="blue")
    assert hub.ask(user, "train").json()["team"] == "blue"


def test_a_restart_and_more_time_have_the_choices_that_were_asked_for(hub):
    hub.run(user := hub.user(), "ranged", cpu=2)
    assert "not 13 cores" in hub.ask(user, "ranged", options={"cpu": 13}).json()["message"]
    number = hub.grant(user, "ranged", options={"cpu": 10})
    assert hub.request(user, number)["progress"]["state"] == "needs_restart"
    restart = f"/hubslice/users/{user}/requests/{number}/restart"
    hub.client.post(restart, json={"lose_home": True}).raise_for_status()
    eventually(lambda: "restarted" in steps(hub, user), 60)
    assert hub.pod(user)["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "10"
    assert hub.request(user, number)["progress"]["state"] == "applied"

    more = hub.ask(user, "ranged", hours=3).json()
    assert (more["status"], more["summary"]) == ("pending", "ranged (10 cores) for 3 hours")


def test_a_size_request_that_ends_with_its_server_is_news(hub):
    hub.run(user := hub.user(), "small")
    number = hub.ask(user, cpu=3).json()["id"]
    hub.stop(user)
    assert eventually(lambda: hub.request(user, number)["news"], 60)["message"] == (
        "Ended unanswered: 3 cores for 2 hours. "
        "The server that it was for has stopped. Ask again if you still need it."
    )
