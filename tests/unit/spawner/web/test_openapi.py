"""The OpenAPI description against the routes. The cluster's tests hold it against a hub."""

import re

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from hubslice_spawner.web.routes import ROUTES, NotFoundHandler, description
from tests.support.description import DOCUMENT, OPERATIONS, faults, methods_of

API = "/api/hubslice"
SERVED = [(pattern, handler) for pattern, handler, *_ in ROUTES if handler is not NotFoundHandler]


def handlers_of(path):
    return [handler for pattern, handler in SERVED if re.fullmatch(pattern, API + path)]


def test_it_is_valid_openapi():
    OpenAPIV31SpecValidator(DOCUMENT).validate()


def test_it_has_each_path_and_method_that_is_served_and_no_other():
    described = []
    for route in OPERATIONS:
        method, path = re.sub("{.*?}", "1", route).split()
        (handler,) = handlers_of(path)
        described.append((handler, method))
    handlers = [handler for pattern, handler in SERVED if pattern.startswith(API)]
    served = [(handler, method) for handler in handlers for method in methods_of(handler)]
    assert sorted(described, key=repr) == sorted(served, key=repr)


@pytest.mark.parametrize(
    "path", ["/openapi-json", "/users/a/b/quota", "/grants/x/revoke", "/grants/1234567890/revoke"]
)
def test_a_path_that_is_not_described_has_no_handler(path):
    assert handlers_of(path) == []


def test_it_follows_the_hubs_prefix():
    assert description("/jupyter/hub/").servers == [{"url": "/jupyter/hub/api/hubslice"}]


@pytest.mark.parametrize(
    ("memory", "named"),
    [
        ({"used": 1, "limit": 2, "peak": 3}, "peak"),
        ({"used": 1}, "limit"),
        ({"used": "1", "limit": 2}, "used"),
    ],
)
def test_a_field_that_is_added_dropped_or_retyped_is_a_fault(memory, named):
    device = {"card": "GPU-1", "instance": None, "utilization": 5, "memory": memory}
    (fault,) = faults({"$ref": "#/components/schemas/Device"}, device)
    assert named in fault
