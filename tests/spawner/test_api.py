"""Who may call which route, and what bad input is told."""

import httpx
import pytest

from hubslice_cli.local.nodes import node
from tests.hubs import env_of, running_hub, with_hubslice

pytestmark = pytest.mark.cluster

CATALOG = {"templates": {"small": {}, "train": {"on_request": True}}}
OWN_ROUTES = [
    ("GET", "/users/ann/templates"),
    ("GET", "/users/ann/quota"),
    ("GET", "/users/ann/picker"),
    ("GET", "/users/ann/requests"),
    ("GET", "/users/ann/status"),
    ("GET", "/users/ann/gpu-metrics"),
    ("POST", "/users/ann/requests"),
]
ADMIN_ROUTES = [
    ("GET", "/requests"),
    ("GET", "/ledger"),
    ("GET", "/interventions"),
    ("POST", "/requests/999/approve"),
    ("POST", "/requests/999/deny"),
]


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(node("any"))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


@pytest.fixture(scope="module")
def tokens(hub):
    def notebook_of(user):
        return env_of(hub.run(user)["spec"]["containers"][0])["JUPYTERHUB_API_TOKEN"]

    ann, bob = hub.user(name="ann"), hub.user(name="bob")
    return {
        "none": "",
        "narrow": hub.token(ann, ["read:users:name!user=ann"]),
        "server access": hub.token(ann, ["access:servers!user=ann"]),
        "another user": hub.token(bob),
        "an admin's notebook": notebook_of("admin"),
        "notebook": notebook_of(ann),
        "owner": hub.token(ann),
        "admin": hub.token("admin"),
    }


@pytest.mark.parametrize(("method", "route"), OWN_ROUTES + ADMIN_ROUTES)
def test_each_route_against_each_credential(hub, tokens, method, route):
    def status(token):
        return hub.client.request(
            method,
            f"/hubslice{route}",
            headers={"Authorization": f"token {token}".strip()},
            json={"template": "train"} if route.endswith("ann/requests") else None,
        ).status_code

    statuses = {name: status(token) for name, token in tokens.items()}
    let_in = {name for name, code in statuses.items() if code != 403}
    assert let_in == (
        {"admin"} if (method, route) in ADMIN_ROUTES else {"notebook", "owner", "admin"}
    )
    assert statuses["admin"] == (404 if "999" in route else 201 if method == "POST" else 200)


def test_the_requests_page_needs_an_admins_login_and_its_xsrf_token(hub, tokens):
    request = hub.ask(hub.user(), "train").json()
    approve = f"/hubslice/requests/{request['id']}/approve"
    with hub.logged_in("ann") as browser:
        assert browser.get("/hubslice/requests").status_code == 403
        assert browser.post(approve, data={"_xsrf": browser.cookies["_xsrf"]}).status_code == 403
    headers = {"Authorization": "token " + tokens["an admin's notebook"]}
    page = httpx.get(f"{hub.url}/hub/hubslice/requests", headers=headers, trust_env=False)
    assert page.headers["Location"].startswith("/hub/login")
    with hub.logged_in("admin") as browser:
        assert browser.post(approve).status_code == 403
        assert browser.post(f"/api{approve}", json={}).status_code == 403
        assert browser.post(approve, data={"_xsrf": browser.cookies["_xsrf"]}).status_code == 302


def test_a_reason_stays_text_and_a_denial_reaches_the_user(hub):
    user = hub.user()
    request = hub.ask(user, "train", reason="<script>alert(1)</script> {{ 7 * 7 }}").json()
    with hub.logged_in("admin") as browser:
        page = browser.get("/hubslice/requests").text
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7 * 7 }}" in page

    verdict = f"/hubslice/requests/{request['id']}"
    hub.client.post(f"{verdict}/deny", json={"message": "Try next week"}).raise_for_status()
    assert hub.client.post(f"{verdict}/approve").status_code == 409
    (seen,) = hub.client.get(f"/hubslice/users/{user}/requests").json()["requests"]
    assert (seen["status"], seen["message"]) == ("denied", "Try next week")
    assert hub.templates(user)["train"]["state"] == "on_request"


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"hours": 0}, 400, "hours: Input should be greater than 0"),
        ({"hours": 721}, 400, "less than or equal to 720"),
        ({"hours": "soon"}, 400, "hours"),
        ({"reason": "x" * 1001}, 400, "at most 1000 characters"),
        ({"reason": "x" * 20_000}, 413, "larger than 16384 bytes"),
        ({"huors": 2}, 400, "huors"),
        ({"template": "100%s"}, 400, "There is no template '100%s' for you."),
    ],
)
def test_a_bad_request_names_its_fault(hub, tokens, fields, status, named):
    response = hub.client.post("/hubslice/users/bob/requests", json={"template": "train"} | fields)
    assert response.status_code == status
    assert named in response.json()["message"]


@pytest.mark.parametrize(
    "body", [b"", b"[1]", b"{", b"[" * 10_000, b'{"template":"train","hours":NaN}']
)
def test_a_body_that_is_no_request_is_a_client_error(hub, tokens, body):
    assert hub.client.post("/hubslice/users/bob/requests", content=body).status_code == 400


def test_unknown_users_and_servers(hub, tokens):
    assert hub.client.get("/hubslice/users/nobody/quota").status_code == 404
    assert hub.client.get("/hubslice/users/bob/picker?server=made-up").status_code == 404
