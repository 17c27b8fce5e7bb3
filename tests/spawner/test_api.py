"""Who may call which route, and what bad input is told."""

import re
from contextlib import ExitStack

import httpx
import pytest

from hubslice_cli.local.nodes import node
from hubslice_spawner.web.routes import ROUTES
from tests.hubs import env_of, running_hub, with_hubslice

pytestmark = pytest.mark.cluster

CATALOG = {
    "templates": {"small": {}, "train": {"on_request": True}},
    "teams": {"vision": {"leads": ["Lea"]}, "speech": {"leads": ["leo"]}},
}
OWNERS, ADMIN = {"notebook", "owner", "admin"}, {"admin"}
# `{request}` is a fresh one of ann's, who is in team vision.
ACCESS = {
    "GET /users/ann/templates": OWNERS,
    "GET /users/ann/quota": OWNERS,
    "GET /users/ann/picker": OWNERS,
    "GET /users/ann/status": OWNERS,
    "POST /users/ann/extend": OWNERS,
    "GET /users/ann/gpu-metrics": OWNERS,
    "GET /users/ann/requests": OWNERS,
    "POST /users/ann/requests": OWNERS,
    "POST /users/ann/requests/preview": OWNERS,
    "POST /users/ann/requests/{request}/withdraw": OWNERS,
    "POST /users/ann/requests/{request}/restart": {"owner", "admin"},
    "GET /requests": {"lead", "another team's lead", "admin"},
    "POST /requests/{request}/approve": {"lead", "admin"},
    "POST /requests/{request}/deny": {"lead", "admin"},
    "GET /grants": ADMIN,
    "POST /grants": ADMIN,
    "POST /grants/999/revoke": ADMIN,
    "GET /ledger": ADMIN,
    "GET /interventions": ADMIN,
    "GET /audit": ADMIN,
}
PAGES = {
    "GET /upgrade": {"ann", "lea", "leo", "admin"},
    "POST /upgrade": {"ann", "lea", "leo", "admin"},
    "POST /requests/{request}/withdraw": {"ann"},
    "GET /requests/{request}/restart": {"ann"},
    "POST /requests/{request}/restart": {"ann"},
    "GET /start/small": {"ann", "lea", "leo", "admin"},
    "GET /requests": {"lea", "leo", "admin"},
    "POST /requests/{request}/approve": {"lea", "admin"},
    "GET /grants": ADMIN,
    "POST /grants": ADMIN,
    "POST /grants/999/revoke": ADMIN,
}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    add_nodes(node("any"))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), with_hubslice(CATALOG)) as hub:
        yield hub


@pytest.fixture(scope="module")
def tokens(hub):
    def notebook_of(user):
        return env_of(hub.run(user)["spec"]["containers"][0])["JUPYTERHUB_API_TOKEN"]

    def shared_with(guest):
        share = {"user": guest, "scopes": ["access:servers!server=ann/"]}
        hub.client.post("/shares/ann/", json=share).raise_for_status()
        return hub.token(guest)

    ann, bob = hub.user("vision", name="ann"), hub.user(name="bob")
    lea, leo = hub.user(name="lea"), hub.user(name="leo")
    return {
        "lead": hub.token(lea),
        "a lead's notebook": notebook_of(lea),
        "another team's lead": hub.token(leo),
        "none": "",
        "narrow": hub.token(ann, ["read:users:name!user=ann"]),
        "another user": hub.token(bob),
        "an admin's notebook": notebook_of("admin"),
        "notebook": notebook_of(ann),
        "a shared server's": shared_with(bob),
        "owner": hub.token(ann),
        "admin": hub.token("admin"),
    }


def call(hub, client, prefix, route, **options):
    method, path = route.split()
    if "{request}" in path:
        hub.client.post(f"/hubslice/grants/{next(iter(grant_ids(hub)), 0)}/revoke")
        path = path.format(request=hub.ask("ann", "train").json()["id"])
    return client.request(method, prefix + path, **options)


def grant_ids(hub):
    return [grant["id"] for grant in hub.client.get("/hubslice/grants").json()["grants"]]


def test_the_tables_name_every_route():
    paths = [f"/api/hubslice{route.split()[1]}" for route in ACCESS]
    paths += [f"/hubslice{route.split()[1]}" for route in PAGES]
    for pattern, *_ in ROUTES:
        assert "static" in pattern or any(re.fullmatch(pattern, p.format(request=1)) for p in paths)


@pytest.mark.parametrize("route", ACCESS)
def test_each_route_against_each_credential(hub, tokens, route):
    let_in = set()
    for name, token in tokens.items():
        headers = {"Authorization": f"token {token}".strip()}
        response = call(hub, hub.client, "/hubslice", route, headers=headers)
        assert response.status_code < 500
        if response.status_code != 403 or "extended" in response.text:
            let_in.add(name)
    assert let_in == ACCESS[route]


@pytest.fixture(scope="module")
def logins(hub, tokens):
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(hub.logged_in(name))
            for name in ("ann", "lea", "leo", "admin")
        }


@pytest.mark.parametrize("route", ACCESS)
def test_a_cookie_without_its_xsrf_token_opens_no_route(hub, logins, route):
    as_a_script = {"Sec-Fetch-Mode": "cors"}  # the hub lets a plain navigation read
    response = call(hub, logins["admin"], "/api/hubslice", route, json={}, headers=as_a_script)
    assert response.status_code == 403


@pytest.mark.parametrize("route", PAGES)
def test_each_page_against_each_login(hub, tokens, logins, route):
    let_in = set()
    for name, browser in logins.items():
        form = {"data": {"_xsrf": browser.cookies["_xsrf"]}} if "POST" in route else {}
        response = call(hub, browser, "/hubslice", route, **form)
        assert response.status_code < 500
        if response.status_code not in ((403, 404) if "{request}" in route else (403,)):
            let_in.add(name)
        assert not form or call(hub, browser, "/hubslice", route).status_code == 403, (
            "no XSRF token"
        )
    assert let_in == PAGES[route]

    with httpx.Client(
        base_url=hub.url, headers={"Authorization": f"token {tokens['admin']}"}, trust_env=False
    ) as bare:
        response = call(hub, bare, "/hub/hubslice", route)
    assert response.status_code == 403 or response.headers["Location"].startswith("/hub/login")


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
        ({"cpu": 4}, 400, "name one of"),
        ({"template": None, "cpu": 4}, 409, "for a server that is running"),
        ({"template": None, "memory": 16}, 400, "did you mean 16Gi?"),
        ({"template": None, "budget": "cost", "amount": 5}, 400, "No such budget"),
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
