"""Writes the catalog's reference page from its JSON Schema."""

import json
import re
from collections.abc import Iterator
from typing import Any

from .json_schema import catalog_schema

Schema = dict[str, Any]

_INTRODUCTION = """\
# Catalog reference

Every key of [the catalog](catalog.md), which also tells how cores, memory and cards are written.
This page is the output of `hubslice schema --markdown`.
"""
_BOUNDS = {"exclusiveMinimum": "above", "minimum": "from", "maximum": "up to"}
_NAMES = {
    "integer": "whole number",
    "number": "number",
    "string": "text",
    "date": "date",
    "zoneinfo": "time zone",
}


def reference_page() -> str:
    schema = catalog_schema()
    sections = {"Catalog": schema}
    pending = [schema]
    while pending:  # in the order in which a reader meets them
        names = re.findall(r'"#/\$defs/(\w+)"', json.dumps(pending.pop()["properties"]))
        new = {name: schema["$defs"][name] for name in names if name not in sections}
        sections |= new
        pending += reversed(new.values())
    tables = ("\n".join(_table(name, section)) for name, section in sections.items())
    return "\n".join([_INTRODUCTION, *tables])


def _table(name: str, section: Schema) -> Iterator[str]:
    yield f"## {_heading(name)}\n\n{_one_line(section['description'])}\n"
    yield "| Key | Value | Default | Meaning |\n|---|---|---|---|"
    for key, field in section["properties"].items():
        default = "required" if key in section.get("required", ()) else _default(field)
        yield f"| `{key}` | {_value(field)} | {default} | {_one_line(field['description'])} |"
    yield ""


def _default(field: Schema) -> str:
    return f"`{json.dumps(field['default']).replace(chr(34), '')}`" if "default" in field else ""


def _value(schema: Schema) -> str:
    if "title" in schema:
        return str(schema["title"])
    if "$ref" in schema:
        heading = _heading(schema["$ref"].rpartition("/")[2])
        return f"[{heading}](#{heading.lower().replace(' ', '-')})"
    if "anyOf" in schema:
        usual = [each for each in schema["anyOf"] if not _is_spelling_or_null(each)]
        return ", or ".join(dict.fromkeys(map(_value, usual)))
    if "enum" in schema:
        return ", ".join(f"`{word}`" for word in schema["enum"])
    if "items" in schema:
        return f"list of {_value(schema['items'])}"
    if "propertyNames" in schema:
        return f"{{{_value(schema['propertyNames'])}: {_value(schema['additionalProperties'])}}}"
    bounds = (f"{word} {schema[key]:g}" for key, word in _BOUNDS.items() if key in schema)
    kind = str(schema.get("format") or schema.get("type"))
    return " ".join([_NAMES.get(kind, "anything"), *bounds])


def _is_spelling_or_null(schema: Schema) -> bool:
    return schema.get("type") == "null" or ("pattern" in schema and "title" not in schema)


def _heading(class_name: str) -> str:
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", class_name).capitalize()
    return re.sub("(?i)[cg]pu", lambda word: word[0].upper(), words)


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
