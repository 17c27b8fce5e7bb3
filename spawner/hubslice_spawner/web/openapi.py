"""Puts the OpenAPI 3.1 document together."""

import re
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

import msgspec
from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from .answers.common import Error, Number
from .forms import Fields
from .operation import Operation
from .paths import API

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_IN_PATH: dict[str, Json] = {
    "user": {"description": "The user's name on the hub.", "schema": {"type": "string"}},
    "id": {"schema": {"type": "integer", "minimum": 0, "maximum": 10**9 - 1}},
    "run": {"description": "As `GET /servers` gives it.", "schema": {"type": "string"}},
}
_ABOUT = (
    "Shares a cluster's CPUs and GPUs among the users of a JupyterHub. Amounts are in cores, "
    "bytes, cards and hours. A figure that is not known is null. Answers may gain fields."
)
_TOKEN = (
    "A token of the hub's, with the scopes that the operation lists. `{user}` stands for the user "
    "in the path, and `{lead}` for the caller. A login cookie with its XSRF token also serves."
)


class Description(msgspec.Struct):
    """An OpenAPI 3.1 document."""

    openapi: str
    info: Json
    servers: list[Json]
    paths: Json
    components: Json


def describe(operations: Iterable[tuple[str, Operation]], hub_url: str) -> Description:
    """Each operation comes with its tag."""
    paths: dict[str, Json] = {}
    schemas: Json = {}
    for tag, operation in operations:
        methods = paths.setdefault(operation.path, {})
        methods[operation.method.lower()] = _describe(operation, tag, schemas)
    return Description(
        openapi="3.1.0",
        info={"title": "HubSlice", "version": "1", "description": _ABOUT},
        servers=[{"url": hub_url.rstrip("/") + API}],
        paths=paths,
        components={
            "schemas": dict(sorted(schemas.items())),
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": _TOKEN}
            },
        },
    )


def _describe(operation: Operation, tag: str, schemas: Json) -> Json:
    """Adds to `schemas` those that it refers to."""
    success: Json = {"description": HTTPStatus(operation.status).phrase}
    if operation.answer:
        success["content"] = _answer(operation.answer, schemas)
    if operation.csv:
        success["content"]["text/csv"] = {"schema": {"type": "string"}}
    error = _answer(Error, schemas)
    described = {
        "operationId": operation.name,
        "tags": [tag],
        "summary": operation.summary,
        "description": f"{operation.audience.words} {operation.notes}".strip(),
        "security": [{"token": scopes} for scopes in operation.audience.scopes],
        "parameters": _parameters(operation),
        "responses": {str(operation.status): success}
        | {status: {"description": why, "content": error} for status, why in _errors(operation)},
    }
    if body := operation.body:
        references, found = models_json_schema(
            [(body, "validation")], ref_template=_SCHEMAS + "{model}Body"
        )
        schemas |= {
            f"{name}Body": schema | {"title": f"{name}Body"}
            for name, schema in found["$defs"].items()
        }
        described["requestBody"] = {
            "required": _is_needed(body),
            "content": {"application/json": {"schema": references[body, "validation"]}},
        }
    return described


def _is_needed(body: type[Fields]) -> bool:
    try:
        body()
    except ValidationError:
        return True
    return False


def _answer(shape: object, schemas: Json) -> Json:
    (schema,), found = msgspec.json.schema_components(
        [shape], schema_hook=_number, ref_template=_SCHEMAS + "{name}"
    )
    schemas |= found
    return {"application/json": {"schema": schema}}


def _number(shape: type) -> Json:
    if shape is not Number:
        raise NotImplementedError
    return {"type": "number"}


def _parameters(operation: Operation) -> list[Json]:
    fields = operation.query.model_json_schema()["properties"] if operation.query else {}
    return [
        {"name": name, "in": "path", "required": True} | _IN_PATH[name]
        for name in re.findall(r"{(\w+)}", operation.path)
    ] + [{"name": name, "in": "query", "schema": _not_null(it)} for name, it in fields.items()]


def _not_null(schema: Json) -> Json:
    """A query cannot say null: the field is left out instead."""
    choices: list[Json] = schema.get("anyOf", [schema])
    return next(it for it in choices if it.get("type") != "null")


def _errors(operation: Operation) -> list[tuple[str, str]]:
    usual = [
        (400, operation.query or operation.body, "The input is wrong, as the message tells."),
        (403, operation.audience.scopes, "The caller may not do this."),
        (404, "{" in operation.path, "What it names is not there."),
        (413, operation.body, "The body is too large."),
        (429, operation.audience.scopes, "A notebook's token has called too often."),
    ]
    errors = {status: why for status, applies, why in usual if applies}
    for status, why in operation.errors.items():
        errors[status] = f"{errors.get(status, '')} {why}".strip()
    return [(str(status), errors[status]) for status in sorted(errors)]
