"""Each operation reads the input that is described, and bad input is told its fault."""

import re

import pytest

from tests.support.description import OPERATIONS, SCHEMAS
from tests.support.sites.api_hub import api_hub


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    with api_hub(plane, add_nodes, tmp_path_factory.mktemp("hub")) as hub:
        hub.run(hub.user(name="ann"))
        hub.user(name="bob")
        yield hub


def body_fields(operation):
    if "requestBody" not in operation:
        return set()
    name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
    return set(SCHEMAS[name]["properties"])


def query_fields(operation):
    return {each["name"] for each in operation["parameters"] if each["in"] == "query"}


def send(hub, route, **options):
    method, path = route.format(user="ann", id=999, run="gone").split()
    return hub.client.request(method, f"/hubslice{path}", **options)


def fields_found_wrong(response):
    """Those that the handler read, and not those that it refused as unknown."""
    message = response.json()["message"] if response.status_code == 400 else ""
    return set(re.findall(r"(?:^|; )(\w+): (?!is not a known field)", message))


@pytest.mark.parametrize("route", [route for route in OPERATIONS if not route.startswith("GET")])
def test_the_fields_of_a_body_that_are_read_are_those_described(hub, route):
    every_field = set().union(*map(body_fields, OPERATIONS.values()))
    response = send(hub, route, json={name: [[]] for name in every_field})
    assert fields_found_wrong(response) == body_fields(OPERATIONS[route])


@pytest.mark.parametrize("route", [route for route in OPERATIONS if "{user}" not in route])
def test_the_fields_of_a_query_that_are_read_are_those_described(hub, route):
    every_field = set().union(*map(query_fields, OPERATIONS.values()))
    response = send(hub, route, params=dict.fromkeys(every_field, "x" * 256))
    assert fields_found_wrong(response) & every_field - body_fields(OPERATIONS[route]) == (
        query_fields(OPERATIONS[route])
    )


@pytest.mark.parametrize("route", [route for route in OPERATIONS if "{user}" in route])
def test_a_persons_route_reads_the_server_from_the_query_where_that_is_described(hub, route):
    response = send(hub, route, params={"server": "made-up"})
    was_read = "There is no such server." in response.text
    assert was_read == ("server" in query_fields(OPERATIONS[route]))


@pytest.mark.parametrize(
    "path", ["templates", "quota", "picker", "status", "gpu-metrics", "upgrade-choices"]
)
def test_a_persons_route_ignores_the_rest_of_a_query(hub, path):
    query = f"server=&team={'x' * 300}&1736000000&other=%ff"
    assert hub.client.get(f"/hubslice/users/ann/{path}?{query}").status_code == 200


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
        ({"hours": 0}, 400, "hours: must be above 0"),
        ({"hours": 721}, 400, "hours: must be at most 720"),
        ({"template": None, "memory": "2000Ti"}, 400, "and at most 1,048,576 GiB"),
        ({"hours": "soon"}, 400, "hours"),
        ({"reason": "x" * 1001}, 400, "at most 1,000 characters"),
        ({"reason": "x" * 20_000}, 413, "larger than 16384 bytes"),
        ({"cpu": 4}, 400, "name one of"),
        ({"template": None, "cpu": 4}, 409, "for a server that is running"),
        ({"template": None, "memory": 16}, 400, "did you mean 16Gi?"),
        ({"template": None, "budget": "cost", "amount": 5}, 400, "No such budget"),
        ({"huors": 2}, 400, "huors"),
        ({"template": "100%s"}, 400, "There is no template '100%s' for you."),
    ],
)
def test_a_bad_request_names_its_fault(hub, fields, status, named):
    response = hub.client.post("/hubslice/users/bob/requests", json={"template": "train"} | fields)
    assert response.status_code == status
    assert named in response.json()["message"]


@pytest.mark.parametrize(
    "body", [b"", b"[1]", b"{", b"[" * 10_000, b'{"template":"train","hours":NaN}']
)
def test_a_body_that_is_no_request_is_a_client_error(hub, body):
    assert hub.client.post("/hubslice/users/bob/requests", content=body).status_code == 400


def test_unknown_users_and_servers(hub):
    assert hub.client.get("/hubslice/users/nobody/quota").status_code == 404
    assert hub.client.get("/hubslice/users/bob/picker?server=made-up").status_code == 404
