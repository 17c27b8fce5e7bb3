"""The OpenAPI description against the routes. test_api.py holds it against a hub's answers."""

import inspect
import re

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from hubslice_spawner.web.openapi.document import OPERATIONS as BY_TAG
from hubslice_spawner.web.openapi.document import document
from hubslice_spawner.web.paths import API
from hubslice_spawner.web.routes import ROUTES
from tests.support.description import DOCUMENT, OPERATIONS, faults, methods_of

API_ROUTES = [route for route in ROUTES if route[0].startswith(API)]


def spelt_out(pattern):
    """Its paths, with `{}` for a parameter, and one for each of `(this|that)`."""
    if choice := re.search(r"\(([a-z|]+)\)", pattern):
        words = choice[1].split("|")
        return [path for word in words for path in spelt_out(pattern.replace(choice[0], word))]
    return [re.sub(r"\(.*?\)", "{}", pattern).replace("\\", "").removeprefix(API)]


SERVED = {
    f"{method} {path}": getattr(handler, method.lower())
    for pattern, handler in API_ROUTES
    for path in spelt_out(pattern)
    for method in methods_of(handler)
}


def unnamed(route):
    return re.sub("{.*?}", "{}", route)


def test_it_is_valid_openapi():
    OpenAPIV31SpecValidator(DOCUMENT).validate()


def test_it_has_each_path_and_method_that_is_served_and_no_other():
    assert sorted(map(unnamed, OPERATIONS)) == sorted(SERVED)


@pytest.mark.parametrize(
    "operation", [each for tagged in BY_TAG.values() for each in tagged], ids=lambda it: it.name
)
def test_it_names_the_models_and_parameters_that_the_handler_reads(operation):
    handler = SERVED[unnamed(operation.route)]
    source = inspect.getsource(handler)

    def model_in(pattern):
        found = re.search(pattern, source)
        return found and eval(found[1], handler.__globals__)

    assert operation.body is model_in(r"parse\(([\w.]+), self\.body\(\)\)")
    assert bool(operation.body) == ("self.body()" in source)
    model = model_in(r"self\.query\((\w+)\)")
    read = set(model.model_fields if model else re.findall(r'query_argument\("(\w+)"', source))
    read |= {"server"} if "self.spawner_of(" in source else set()
    parameters = OPERATIONS[operation.route]["parameters"]
    assert {each["name"] for each in parameters if each["in"] == "query"} == read
    assert model in (None, operation.query)


def test_it_follows_the_hubs_prefix():
    assert document("/jupyter/hub/")["servers"] == [{"url": "/jupyter/hub/api/hubslice"}]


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
