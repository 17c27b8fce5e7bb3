"""The routes, on real servers."""

import shutil
import time

import httpx
import pytest

from tests.support.server_ext.fake_hub import (
    CHOICES,
    ENDING_PATH,
    GIB,
    LIMITS,
    notice,
    request,
    run_of,
    size_of,
    stop_in,
)
from tests.support.server_ext.servers import answer, eventually, plain_server

ASK = {"template": "train", "hours": 1.5, "reason": "Fine-tuning"}
ROUTES = [("GET", route) for route in ("usage", "quota", "status", "choices", "requests")]
ROUTES += [("POST", it) for it in ("requests", "requests/preview", "requests/0/withdraw", "extend")]
ROUTES += [("POST", "requests/0/dismiss")]
OWNERS_ROUTES = [it for it in ROUTES if it[0] == "POST" or it[1] == "choices"]
STOP = stop_in(20)
AUTHORIZER = """
from jupyter_server.auth import Authorizer

class RefusesOnDemand(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return resource != handler.get_argument("refuse", None)
"""


@pytest.fixture(scope="module")
def lone_server(tmp_path_factory, fake_driver):
    """No hub, a GPU driver that hangs, and an authorizer of its own. It must still shut down."""
    home = tmp_path_factory.mktemp("lone")
    (home / "refusing.py").write_text(AUTHORIZER)
    option = "--ServerApp.authorizer_class=refusing.RefusesOnDemand"
    with plain_server(home, fake_driver | {"FAKE_GPUS": "h"}, option) as client:
        yield client


def test_usage_under_a_hub(anns_server):
    usage = answer(anns_server, "usage", lambda it: it["gpus"] and it["cpu"]["used"] is not None)
    assert usage["source"] == "processes"
    assert (usage["cpu"]["limit"], usage["memory"]["limit"]) == (2, 8 * GIB)
    assert 20 * 2**20 < usage["memory"]["used"] < GIB
    assert usage["gpus"][0]["memory"] == {"used": 2 * GIB, "limit": 10 * GIB}
    assert usage["groups"][1]["subtitle"].endswith("(simulated)")
    assert usage["summary"][-1]["label"].endswith("(simulated)")
    for name, path in [("home", anns_server.home), ("shm", "/dev/shm")]:
        _, used, free = shutil.disk_usage(path)
        assert usage[name]["limit"] == pytest.approx(used + free, rel=0.01)


def test_an_extension_is_relayed_and_shown_at_once(anns_server, fake_hub):
    fake_hub.run = run_of("train", stops=[STOP | {"extendable_hours": 1.5}])
    before = answer(anns_server, "status", lambda it: it["stop"])["stop"]
    assert before["extension"] == {"hours": 1, "text": "Extend by 1 h", "key": "run:0"}
    anns_server.post("hubslice/extend", json={"hours": 1, "server": "another"}).raise_for_status()
    assert fake_hub.posted == [{"hours": 1, "server": ""}]
    after = anns_server.get("hubslice/status").json()["stop"]
    assert (before["soon"], after["soon"]) == (True, False)
    assert after["extension"] == {"hours": 0.5, "text": "Extend by 30 min", "key": "run:0"}


def test_a_request_goes_with_the_measured_peak_and_is_listed_at_once(anns_server, fake_hub):
    anns_server.get("hubslice/requests")
    claimed = {"status": "approved", "server": "another", "peak": {"memory": 64 * GIB}}
    created = anns_server.post("hubslice/requests", json=ASK | claimed)
    assert (created.status_code, created.json()["status"]) == (201, "pending")
    peak = fake_hub.posted[0].pop("peak")
    assert fake_hub.posted == [ASK | {"server": ""}]
    assert peak.keys() == {"cpu", "memory"}
    assert 20 * 2**20 < peak["memory"] < GIB
    [row] = anns_server.get("hubslice/requests").json()["rows"]
    assert row["status_text"] == "Waiting for approval"

    anns_server.post(f"hubslice/requests/{row['id']}/withdraw").raise_for_status()
    [row] = anns_server.get("hubslice/requests").json()["rows"]
    assert (row["status_text"], row["can_withdraw"]) == ("Withdrawn", False)


def test_the_hub_is_asked_often_only_while_a_decision_is_due(anns_server, fake_hub):
    anns_server.post("hubslice/requests", json=ASK)
    anns_server.get("hubslice/requests")
    fake_hub.requests[0] |= {"status": "denied", "news": notice("info", "Denied.")}
    answer(anns_server, "requests", lambda it: it["notices"], timeout=1)
    fake_hub.paths.clear()
    time.sleep(0.6)
    anns_server.get("hubslice/requests")
    assert [path for path in fake_hub.paths if "requests" in path] == []


def test_limits_follow_a_resize_that_the_environment_missed(anns_server, fake_hub):
    number = anns_server.post("hubslice/requests", json=ASK).json()["id"]
    anns_server.get("hubslice/requests")
    fake_hub.run["memory"] = size_of(16 * GIB)
    fake_hub.requests = [request(number, "approved", "applied")]
    answer(anns_server, "requests", lambda it: it["rows"][0]["progress"])
    answer(anns_server, "usage", lambda it: it["memory"]["limit"] == 16 * GIB, timeout=2)


def test_the_hubs_refusal_is_passed_on(anns_server, fake_hub):
    refusal = {"status": 400, "message": "100% of 721 hours is too many."}
    fake_hub.failure = 400, refusal
    refused = anns_server.post("hubslice/requests", json=ASK)
    assert (refused.status_code, refused.json()) == (400, refusal)


@pytest.mark.parametrize("body", ["", "[]", "{"])
def test_a_body_that_is_no_object_is_refused(anns_server, fake_hub, body):
    assert anns_server.post("hubslice/requests", content=body).status_code == 400
    assert fake_hub.posted == []


@pytest.mark.parametrize("token", ["token-of-bob", "token-of-a-service"])
def test_a_collaborator_sees_usage_but_cannot_ask(anns_server, fake_hub, token):
    guest = {"Authorization": f"token {token}"}
    assert anns_server.get("hubslice/usage", headers=guest).status_code == 200
    assert anns_server.get("hubslice/requests", headers=guest).json()["can_request"] is False
    for method, route in OWNERS_ROUTES:
        refused = anns_server.request(method, f"hubslice/{route}", json=ASK, headers=guest)
        assert (refused.status_code, fake_hub.posted) == (403, [])
        assert "owner" in refused.json()["message"]

    fake_hub.run = run_of("train", stops=[STOP | {"extendable_hours": 1}])
    fake_hub.notices = [notice("info", f"Not for {token}")]
    answer(anns_server, "status", lambda it: token in str(it["notices"]))
    status = anns_server.get("hubslice/status", headers=guest).json()
    assert (status["stop"]["extension"], status["notices"]) == (None, [])
    assert "signature" not in str(status)
    assert anns_server.get("hubslice/status").json()["ending_url"] == ENDING_PATH


def test_news_is_new_once_and_a_collaborator_does_not_use_it_up(anns_server):
    def new(*ids, token="token-of-ann"):
        headers = {"Authorization": f"token {token}"}
        return anns_server.post("hubslice/shown", json={"ids": ids}, headers=headers).json()["new"]

    assert new("a", token="token-of-bob") == ["a"]
    assert (new("a"), new("a", "b"), new("b", token="token-of-bob")) == (["a"], ["b"], ["b"])
    eventually(lambda: any('"b"' in it.read_text() for it in anns_server.home.rglob("shown-.json")))


@pytest.mark.parametrize("body", [{}, {"ids": "a"}, {"ids": [["a"]]}])
def test_shown_takes_only_a_list_of_strings(anns_server, body):
    assert anns_server.post("hubslice/shown", json=body).status_code == 400


def test_the_choices_are_the_hubs(anns_server, fake_hub):
    assert anns_server.get("hubslice/choices").json() == {"choices": CHOICES}


def test_the_last_quota_stays_up_while_the_hub_is_away(anns_server, fake_hub):
    answer(anns_server, "quota", lambda it: it["hub"] == "connected")
    fake_hub.failure = 503, "<html>No upstream</html>"
    quota = answer(anns_server, "quota", lambda it: it["hub"] == "away" and it["age"] > 1)
    assert quota["limits"] == LIMITS
    assert quota["note"].endswith(" ago.")


def test_a_hub_without_hubslice_leaves_usage_alone(anns_server, fake_hub):
    fake_hub.failure = 404, {"status": 404, "message": "Not Found"}
    quota = answer(anns_server, "quota", lambda it: it["hub"] == "absent")
    assert (quota["groups"], quota["note"]) == ([], None)
    assert "does not run HubSlice" in anns_server.get("hubslice/choices").json()["message"]
    answer(anns_server, "requests", lambda it: not it["can_request"], timeout=15)


def test_a_hub_of_0_2_0_breaks_nothing(anns_server, fake_hub):
    stop = {"at": STOP["at"], "reason": "Its time is up.", "shrinks": False}
    run = without(run_of("train"), "stops", "ending_url") | {"stop": stop, "keeps_left": None}
    warning = {"id": 1, "at": STOP["at"], "kind": "warning", "message": "It stops.", "url": ""}
    asked = without(request(1, "approved"), "status_text", "expires_label", "news")
    fake_hub.failure = 200, {"run": run, "notices": [warning], "limits": [], "requests": [asked]}
    assert answer(anns_server, "status", lambda it: it["run"] == run)["stops"] == []
    assert answer(anns_server, "quota", lambda it: it["limits"] == [])["groups"] == []
    answer(anns_server, "requests", lambda it: it["requests"] == [asked], timeout=15)
    assert anns_server.get("hubslice/usage").json()["memory"]["used"] > 0


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def test_watching_is_not_activity(anns_server, fake_hub):
    def last_activity():
        return anns_server.get("api/status").json()["last_activity"]

    fake_hub.run = run_of("train", stops=[STOP | {"extendable_hours": 2}])
    fake_hub.requests = [request(0)]
    before = last_activity()
    for method, route in ROUTES:
        body = ASK if method == "POST" else None
        assert anns_server.request(method, f"hubslice/{route}", json=body).is_success
    anns_server.post("hubslice/shown", json={"ids": []}).raise_for_status()
    assert last_activity() == before
    anns_server.get("api/contents")
    assert last_activity() != before


@pytest.mark.parametrize(("method", "route"), [*ROUTES, ("POST", "shown")])
def test_every_route_needs_a_login_and_the_authorizers_consent(lone_server, method, route):
    url = lone_server.base_url.join(f"hubslice/{route}")
    assert httpx.request(method, url, trust_env=False).status_code == 403
    assert lone_server.request(method, url, params={"refuse": "hubslice"}).status_code == 403
    assert lone_server.request(method, url).status_code != 403


def test_a_hung_driver_and_no_hub_leave_cpu_and_memory_live(lone_server):
    usage = answer(
        lone_server, "usage", lambda it: it["note"] == "The GPU driver is not answering."
    )
    answer(lone_server, "usage", lambda it: it["groups"] != usage["groups"])
    assert (usage["memory"]["used"] > 0, usage["gpus"]) == (True, None)
    assert lone_server.get("hubslice/quota").json()["hub"] == "absent"
