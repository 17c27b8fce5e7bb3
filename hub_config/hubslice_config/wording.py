"""Words what pydantic found wrong for whoever typed it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin
from zoneinfo import available_timezones

from pydantic_core import ErrorDetails

from .fields import Section, did_you_mean, nearest
from .findings import KeyPath

_EXPECTED = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
}


class Slip(NamedTuple):
    path: KeyPath
    message: str
    spoilt: list[KeyPath]
    """What must be left out for the rest to be checked."""
    meant: KeyPath | None = None
    """The key that is absent because of it."""


def explain(details: ErrorDetails, model: type[Section], data: Any) -> Slip:
    kind, typed = details["type"], details["input"]
    path, value = as_written(tuple(details["loc"]), data)
    if kind == "extra_forbidden":
        key = str(details["loc"][-1])
        known = [name for section in _sections_at(model, path[:-1]) for name in _keys(section)]
        guess = nearest(key, known)
        message = f"unknown key {key!r:.80}; {did_you_mean(key, known)}"
        if typed is None and ":" in key:
            message = f"unknown key {key!r:.80}; put a space after the colon"
        elif typed is None and not guess:
            message += ". Within { }, a value that has a comma needs quotes"
        return Slip(path, message, [path], (*path[:-1], guess) if guess else None)
    if kind == "missing":
        absent = (*path, details["loc"][-1])
        return Slip(absent, "is required", [path], absent)
    if kind == "value_error":
        message = str(details["ctx"]["error"])
        is_key = details["loc"][-1:] == ("[key]",)
        if isinstance(value, dict) and not is_key and _sections_at(model, path):
            return _broken_rule(path, message, value)
        message = message.replace(repr(typed), f"{typed!r:.80}")
    elif kind == "literal_error":
        choices = re.findall("'(.*?)'", details["ctx"]["expected"])
        message = f"{value!r:.60} is not known; {did_you_mean(str(typed), choices)}"
    elif kind == "zoneinfo_str":
        zones = sorted(available_timezones())
        guess = nearest(str(typed), zones)
        hint = f"; did you mean {guess!r}?" if guess else ", such as Europe/Berlin"
        message = f"{typed!r:.60} is not a time zone{hint}"
    elif kind in _EXPECTED:
        message = (
            f"expected {_EXPECTED[kind]}, not {'nothing' if typed is None else repr(typed):.60}"
        )
    elif kind in ("too_long", "too_short"):
        message = details["msg"].replace(" after validation", "").lower()
    else:
        message = f"{details['msg'].removeprefix('Input ')}, not {typed!r:.60}"
    return Slip(path, message, [path])


def mentions(message: str, key: object) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(str(key))}(?![\w-])", message))


def as_written(path: KeyPath, data: Any) -> tuple[KeyPath, Any]:
    """The part of a path that was typed, and its value. A shorthand or a union adds steps."""
    written: list[str | int] = []
    for step in path:
        if (isinstance(data, dict) and step in data) or (
            isinstance(data, list) and step in range(len(data))
        ):
            written.append(step)
            data = data[step]  # type: ignore[index]
    return tuple(written), data


def quote_as_typed(message: str, typed: object) -> str:
    """Rules see `1G.5GB` as `1g.5gb`."""
    if not isinstance(typed, str):
        return message
    return message.replace(repr("".join(typed.casefold().split()).replace("+", ".")), repr(typed))


def _broken_rule(path: KeyPath, message: str, section: dict[Any, Any]) -> Slip:
    """A rule between a section's keys. Its message tells which, by their names or their values."""
    named = [key for key in section if mentions(message, key)]
    for key, typed in section.items():
        quoted = quote_as_typed(message, typed)
        if isinstance(typed, str) and repr(typed.strip()) in quoted:
            return Slip((*path, key), quoted, [(*path, each) for each in {key, *named}])
    scalars = [key for key in named or section if isinstance(section[key], str | int | float)]
    if given := ", ".join(f"{key}: {section[key]!s:.60}" for key in scalars):
        message += f" (given {given})"
    return Slip(path, message, [(*path, key) for key in named] or [path])


def _keys(section: type[Section]) -> list[str]:
    return [field.alias or name for name, field in section.model_fields.items()]


def _sections_at(model: type[Section], path: KeyPath) -> list[type[Section]]:
    found: list[Any] = [model]
    for step in path:
        found = [kind for outer in found for kind in _within(outer, step)]
    return [kind for kind in found if _is_section(kind)]


def _within(outer: Any, step: str | int) -> Iterator[Any]:
    if _is_section(outer):
        yield from _fields(outer).get(str(step), ())
    elif get_origin(outer) is dict:
        yield from _alternatives(get_args(outer)[1])
    elif get_args(outer):
        yield from _alternatives(get_args(outer)[0])


@cache
def _fields(section: type[Section]) -> dict[str, list[Any]]:
    fields = zip(_keys(section), section.model_fields.values(), strict=True)
    return {key: _alternatives(field.annotation) for key, field in fields}


def _alternatives(annotation: Any) -> list[Any]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _alternatives(parts[0])
    if origin in (None, dict, list, tuple, set, frozenset):
        return [annotation]
    return [kind for part in parts for kind in _alternatives(part)]


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)
