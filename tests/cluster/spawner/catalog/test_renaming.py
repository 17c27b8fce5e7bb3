"""Renaming a team, a pool and a template at once, on a real hub."""

from tests.support.hubs import eventually
from tests.support.sites import renaming_hub
from tests.support.sites.renaming_hub import RENAMED, TEXT

hub = renaming_hub.hub


def get(hub, route):
    return hub.client.get(f"/hubslice/{route}").raise_for_status().json()


def holds_under(hub, team, pool, template):
    eventually(lambda: template in hub.templates("ann"))
    assert f"team {team}'s GPU quota is 2" in hub.templates("cy")[template]["reason"]
    assert hub.quota("ann")[f"gpus_by_pool.{pool}"] == (1, 1)
    assert hub.quota("ann")["cost"][0] > 0
    eventually(lambda: hub.templates("student")[template]["status"] == "A seat is booked for you")
    assert [(it["template"], it["team"]) for it in get(hub, "bookings")["bookings"]] == [
        (template, team)
    ]
    place = get(hub, "users/dee/waitlist")["place"]
    assert (place["template"], place["status"]) == (template, "waiting")
    assert [row["name"] for row in get(hub, f"reports?by=pool&team={team}")["rows"]] == [pool]


def test_records_follow_an_edit_of_the_file_and_its_rollback_while_the_hub_is_down(hub):
    eventually(lambda: hub.quota("ann")["cost"][0])
    hub.path.write_text(RENAMED.replace("eur", "EUR"))
    holds_under(hub, "vision", "t4", "single")

    hub.local.stop(kill=True)
    hub.path.write_text(TEXT.replace("2.80", "280"))
    hub.local.start()
    holds_under(hub, "cv", "cards", "one")
    (alert,) = eventually(lambda: get(hub, "alerts")["alerts"])
    assert "an hour of one: from 2.8 to 280" in alert["message"]
    steps = [step["detail"] for step in get(hub, "audit")["audit"] if step["action"] == "renamed"]
    assert [step.split("; ")[-1] for step in steps] == ["teams.vision to cv", "teams.cv to vision"]


def test_a_start_that_names_what_was_renamed_gets_it(hub):
    hub.path.write_text(RENAMED)
    eventually(lambda: "single" in hub.templates("ann"))
    hub.stop("ann")
    hub.client.post("/hubslice/users/dee/waitlist/leave")
    hub.run("ann", "one", team="cv")
    run = get(hub, "users/ann/status")["run"]
    assert (run["template"], run["team"]) == ("single", "vision")


def test_a_deleted_users_spending_stays_with_the_name(hub):
    hub.stop("bob")
    eventually(lambda: not any(it["user_name"] == "bob" and it["id"] is None for it in ledger(hub)))
    spent = hub.quota("bob")["cost"][0]
    hub.client.delete("/users/bob").raise_for_status()
    hub.user(name="bob")
    assert hub.quota("bob")["cost"][0] == spent > 0
    assert get(hub, "users/bob/requests")["requests"] == []


def ledger(hub):
    return get(hub, "ledger?since=2020-01-01&before=2999-01-01")["rows"]
