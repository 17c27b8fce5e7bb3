"""Holds a hub's answers against the OpenAPI description."""

import re

import msgspec
from jsonschema import Draft202012Validator

from hubslice_spawner.web.routes import description

DOCUMENT = msgspec.to_builtins(description("/hub/"))
SCHEMAS = DOCUMENT["components"]["schemas"]
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
# Clients are told to expect new fields. Our own handlers get no such leave.
_CLOSED = {name: schema | {"additionalProperties": False} for name, schema in SCHEMAS.items()}


def methods_of(handler):
    """Those that we wrote, and not the hub or Tornado."""
    return [
        method
        for method in handler.SUPPORTED_METHODS
        if getattr(handler, method.lower()).__module__.startswith("hubslice")
    ]


def route_of(method, path):
    """The key in `OPERATIONS` for a path under /hub/api/hubslice."""
    (route,) = (
        r for r in OPERATIONS if re.fullmatch(re.sub("{.*?}", "[^/]+", r), f"{method} {path}")
    )
    return route


def faults(schema, value):
    root = schema | {"components": {"schemas": _CLOSED}}
    validator = Draft202012Validator(root, format_checker=Draft202012Validator.FORMAT_CHECKER)
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def filled_fields(schema, value):
    """Each `Shape.field` that has something in it, in a value that fits the schema."""
    if value is None:
        return
    if isinstance(value, dict) and (name := schema.get("$ref", "").rpartition("/")[2]):
        for field, part in SCHEMAS[name].get("properties", {}).items():
            if value.get(field) not in (None, [], {}):
                yield f"{name}.{field}"
                yield from filled_fields(part, value[field])
    for choice in schema.get("anyOf", ()):
        yield from filled_fields(choice, value)
    for item in value if "items" in schema else ():
        yield from filled_fields(schema["items"], item)


class Witness:
    """Fails on an answer that is not as described, and keeps track of what it has seen."""

    def __init__(self):
        self.succeeded, self.filled = set(), set()

    def check(self, response):
        path = response.url.path.removeprefix(DOCUMENT["servers"][0]["url"])
        route, status = route_of(response.request.method, path), str(response.status_code)
        described = OPERATIONS[route]["responses"]
        assert status in described, f"{route}: {status} {response.text}"
        if response.is_success:
            self.succeeded.add(route)
        if "content" not in described[status]:
            assert not response.content, route
            return None
        kind = response.headers["Content-Type"].partition(";")[0]
        schema = described[status]["content"][kind]["schema"]
        value = response.json() if kind == "application/json" else response.text
        assert not (found := faults(schema, value)), f"{route}: {found}"
        self.filled.update(filled_fields(schema, value))
        return value
