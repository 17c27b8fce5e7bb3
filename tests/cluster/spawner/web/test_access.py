"""Who may call which route, and open which page."""

import re
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

import hubslice
from hubslice_spawner.web.assets import STATIC
from hubslice_spawner.web.routes import ROUTES
from tests.support.description import OPERATIONS, Witness, methods_of, route_of
from tests.support.hubs import env_of
from tests.support.sites.api_hub import api_hub
from tests.support.tour import booking, take_tour

ADMINS = {"admin", "admin:servers alone"}
IN_PERSON = ADMINS | {"owner", "admin:servers over ann"}
OWNERS = IN_PERSON | {"notebook"}
HER_DECIDERS = ADMINS | {"lead"}
DECIDERS = HER_DECIDERS | {"another team's lead"}
ANYONE = OWNERS | DECIDERS | {"none", "narrow", "another user", "a shared server's"}
ANYONE |= {"a lead's notebook", "an admin's notebook"}
# `{request}` is a fresh one of ann's, who is in team vision, and `{booking}` is one of that team's.
ACCESS = {
    "GET /users/ann/templates": OWNERS,
    "GET /users/ann/quota": OWNERS,
    "GET /users/ann/picker": OWNERS,
    "GET /users/ann/banner": OWNERS,
    "POST /users/ann/cancel-start": IN_PERSON,
    "GET /users/ann/status": OWNERS,
    "POST /users/ann/extend": OWNERS,
    "GET /users/ann/gpu-metrics": OWNERS,
    "GET /users/ann/upgrade-choices": OWNERS,
    "GET /users/ann/requests": OWNERS,
    "POST /users/ann/requests": OWNERS,
    "POST /users/ann/requests/preview": OWNERS,
    "POST /users/ann/requests/{request}/withdraw": OWNERS,
    "POST /users/ann/requests/{request}/dismiss": OWNERS,
    "POST /users/ann/requests/{request}/restart": IN_PERSON,
    "POST /users/ann/usage": OWNERS,
    "POST /users/ann/keep": OWNERS,
    "GET /users/ann/waitlist": OWNERS,
    "POST /users/ann/waitlist": OWNERS,
    "POST /users/ann/waitlist/leave": OWNERS,
    "POST /users/ann/waitlist/start": IN_PERSON,
    "GET /requests": DECIDERS,
    "POST /requests/{request}/approve": HER_DECIDERS,
    "POST /requests/{request}/deny": HER_DECIDERS,
    "GET /grants": ADMINS,
    "POST /grants": ADMINS,
    "POST /grants/999/revoke": ADMINS,
    "GET /ledger": ADMINS,
    "GET /alerts": ADMINS,
    "GET /interventions": DECIDERS,
    "GET /audit": DECIDERS,
    "GET /pools": DECIDERS,
    "GET /servers": DECIDERS,
    "GET /servers?team=vision": HER_DECIDERS,
    "POST /servers/gone/warn": ADMINS,
    "POST /servers/gone/stop": ADMINS,
    "GET /people": DECIDERS,
    "GET /people?team=vision": HER_DECIDERS,
    "GET /teams": DECIDERS,
    "GET /teams?team=vision": HER_DECIDERS,
    "GET /reports": DECIDERS,
    "GET /reports?team=vision&format=csv": HER_DECIDERS,
    "GET /waitlist": DECIDERS,
    "GET /bookings": DECIDERS,
    "POST /bookings": DECIDERS,
    "POST /bookings/{booking}/cancel": HER_DECIDERS,
    "GET /catalog": ADMINS,
    "PUT /catalog": {"admin"},
    "POST /catalog/check": ADMINS,
    "POST /catalog/preview": ADMINS,
    "POST /catalog/picker": ADMINS,
    "POST /catalog/merge": ADMINS,
    "GET /catalog/versions": ADMINS,
    "GET /catalog/versions/1": ADMINS,
    "GET /ending": ANYONE,
    "GET /openapi.json": ANYONE,
}
ADMIN = {"admin"}
LEA = ADMIN | {"lea"}
LEADS = LEA | {"leo"}
LOGINS = LEADS | {"ann"}
PAGES = {
    "GET /upgrade": LOGINS,
    "POST /upgrade": LOGINS,
    "POST /requests/{request}/withdraw": {"ann"},
    "POST /requests/{request}/dismiss": {"ann"},
    "GET /requests/{request}/restart": {"ann"},
    "POST /requests/{request}/restart": {"ann"},
    "GET /start/small": LOGINS,
    "GET /keep": LOGINS,
    "POST /keep": LOGINS,
    "GET /extend": LOGINS,
    "POST /extend": LOGINS,
    "GET /line": LOGINS,
    "POST /line": LOGINS,
    "GET /requests": LEADS,
    "GET /requests/{request}/approve": LEADS,
    "POST /requests/{request}/approve": LEA,
    "POST /requests/{request}/deny": LEA,
    "GET /grants": ADMIN,
    "POST /grants": ADMIN,
    "POST /grants/999/revoke": ADMIN,
    "GET /pools": LEADS,
    "GET /servers": LEADS,
    "GET /servers/{run}/warn": ADMIN,
    "POST /servers/gone/warn": ADMIN,
    "GET /servers/{run}/stop": ADMIN,
    "POST /servers/gone/stop": ADMIN,
    "GET /people": LEADS,
    "GET /teams": LEADS,
    "GET /audit": LEADS,
    "GET /reports": LEADS,
    "GET /reports?team=vision": LEA,
    "GET /schedule": LEADS,
    "POST /schedule": LEADS,
    "POST /bookings/{booking}/cancel": LEA,
    "GET /catalog": ADMIN,
}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    with api_hub(plane, add_nodes, tmp_path_factory.mktemp("hub")) as hub:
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
        "admin:servers over ann": hub.token("admin", ["admin:servers!user=ann"]),
        "admin:servers alone": hub.token("admin", ["admin:servers"]),
        "admin": hub.token("admin"),
    }


def call(hub, client, prefix, route, **options):
    method, path = route.split()
    if "{request}" in path:
        hub.client.post(f"/hubslice/grants/{next(iter(grant_ids(hub)), 0)}/revoke")
        path = path.format(request=hub.ask("ann", "train").json()["id"])
    if "{booking}" in path:
        made = hub.client.post("/hubslice/bookings", json=booking("vision")).raise_for_status()
        path = path.format(booking=made.json()["id"])
    if "{run}" in path:
        (server,) = hub.client.get("/hubslice/servers?user=ann").json()["servers"]
        path = path.format(run=server["run"])
    return client.request(method, prefix + path, **options)


def grant_ids(hub):
    return [grant["id"] for grant in hub.client.get("/hubslice/grants").json()["grants"]]


def method_and_path(route):
    return re.sub("{.*?}", "1", route).partition("?")[0].split()


def test_the_tables_name_every_route():
    assert {route_of(*method_and_path(route)) for route in ACCESS} == OPERATIONS.keys()
    named = [method_and_path(route) for route in PAGES]
    for pattern, handler, *_ in ROUTES:
        if pattern.startswith("/hubslice"):
            methods = {m for m, path in named if re.fullmatch(pattern, f"/hubslice{path}")}
            assert methods == set(methods_of(handler)), pattern


def lets_in(hub, route, token):
    headers = {"Authorization": f"token {token}".strip()}
    response = call(hub, hub.client, "/hubslice", route, headers=headers)
    assert response.status_code < 500
    Witness().check(response)
    return response.status_code != 403 or "extended" in response.text


@pytest.mark.parametrize("route", ACCESS)
def test_each_route_against_each_credential(hub, tokens, route):
    assert {name for name, token in tokens.items() if lets_in(hub, route, token)} == ACCESS[route]


def test_the_described_scopes_are_those_that_open_each_route(hub, tokens):
    holders = {
        "users:activity!user={user}": ("ann", "notebook"),
        "servers!user={user}": ("ann", "owner"),
        "servers!user={lead}": ("lea", "lead"),
        "admin:servers": ("admin", "admin:servers alone"),
    }
    bare = {
        scope: hub.token(user, [scope.format(user="ann", lead="lea")])
        for scope, (user, _) in holders.items()
    }
    for route, let_in in ACCESS.items():
        ways = [way["token"] for way in OPERATIONS[route_of(*method_and_path(route))]["security"]]
        assert (not ways) == (let_in == ANYONE), route
        for scope, (_, credential) in holders.items() if ways else ():
            described = [scope] in ways
            # `admin:servers` includes `servers` over everyone.
            implied = scope == "admin:servers" and ["servers!user={user}"] in ways
            assert (described or implied) == (credential in let_in), (route, scope)
            assert not described or lets_in(hub, route, bare[scope]), (route, scope)

    (way,) = OPERATIONS["PUT /catalog"]["security"]
    assert lets_in(hub, "PUT /catalog", hub.token("admin", way["token"]))


@pytest.fixture(scope="module")
def logins(hub, tokens):
    with ExitStack() as stack:
        yield {name: stack.enter_context(hub.logged_in(name)) for name in sorted(LOGINS)}


@pytest.mark.parametrize("route", [route for route in ACCESS if ACCESS[route] != ANYONE])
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


def other_hosts_in(text):
    """Addresses with a scheme, and those that begin with `//`. The name of SVG loads nothing."""
    found = re.findall(r"""(?:\b(?:https?|wss?|ftp):|["'`(=]\s*)//[\w\[$][^\s"'`)<]*""", text, re.I)
    return [address for address in found if address != "http://www.w3.org/2000/svg"]


@pytest.mark.any_hub
def test_no_page_style_or_script_refers_to_another_host(hub, tokens, logins):
    bad = '<img src=//a.test/x> url( "//b.test") fetch(`HTTPS://${host}`) // fine'
    assert len(other_hosts_in(bad)) == 3

    take_tour(hub, Witness())  # which fills the pages
    texts = {}
    lab = Path(sys.prefix, "share/jupyter/labextensions/hubslice")
    # What browsers are sent as it is: by the hub, by the widget and by JupyterLab.
    for folder in (STATIC, Path(hubslice.__file__).with_name("static"), lab):
        files = [f for f in folder.rglob("*") if f.suffix in (".html", ".css", ".js", ".svg")]
        assert files, folder
        texts |= {file: file.read_text() for file in files}
    for route in filter(lambda route: route.startswith("GET"), PAGES):
        browser = logins["admin" if "admin" in PAGES[route] else "ann"]
        page = call(hub, browser, "/hubslice", route, follow_redirects="start" not in route)
        assert page.status_code < 400, route
        texts[route] = page.text + page.headers.get("Location", "")
    with hub.logged_in("gus") as browser:
        for path in ("/home", "/spawn", "/hubslice/line"):
            texts[path] = browser.get(path).raise_for_status().text
    assert {name: found for name, text in texts.items() if (found := other_hosts_in(text))} == {}
