"""Checks data against any section's schema, and words what is wrong for whoever typed it."""

from collections.abc import Iterable
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .fields import Section, did_you_mean
from .findings import Finding, KeyPath, Problem, Unreadable
from .yaml_text import YamlText

Model = TypeVar("Model", bound=Section)


def read_section(model: type[Model], content: bytes) -> tuple[Model | None, list[Finding]]:
    """What a YAML or JSON file holds, or else None and all of its errors."""
    try:
        text = YamlText(content)
    except Unreadable as error:
        return None, [error.finding]
    section, problems = validate(model, text.data)
    return section, locate(problems, text)


def validate(model: type[Model], data: object) -> tuple[Model | None, list[Problem]]:
    if isinstance(data, dict):
        # Keys that begin with "x-" are a place to keep anchors.
        data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
    try:
        return model.model_validate(data), []
    except ValidationError as error:
        return None, [_explain(details, model, data) for details in error.errors()]


def locate(problems: Iterable[Problem], text: YamlText | None) -> list[Finding]:
    findings = (
        Finding(text.line_of(path) if text else None, ".".join(map(str, path)), message)
        for path, message in problems
    )
    return list(dict.fromkeys(findings))


def _explain(details: ErrorDetails, model: type[Section], data: object) -> Problem:
    path, kind = tuple(step for step in details["loc"] if step != "[key]"), details["type"]
    if kind == "extra_forbidden":
        key = str(path[-1])
        return path, f"unknown key {key!r}; {did_you_mean(key, _keys_beside(model, path))}"
    if kind == "missing":
        return path, "is required"
    if kind == "value_error":
        message = str(details["ctx"]["error"])
    elif kind in ("model_type", "dict_type"):
        message = f"expected keys and values, not {details['input']!r:.60}"
    else:
        message = f"{details['msg']}, not {details['input']!r:.60}"
    return _as_written(path, data), message


def _as_written(path: KeyPath, data: Any) -> KeyPath:
    """Cut off the keys that a shorthand such as `cpu: 2` stands for."""
    for depth, step in enumerate(path):
        if not isinstance(data, dict | list):
            return path[:depth]
        data = data.get(step) if isinstance(data, dict) else data[int(step)]
    return path


def _keys_beside(section: type[Section], path: KeyPath) -> list[str]:
    steps = iter(path[:-1])
    for step in steps:
        annotation = section.model_fields[str(step)].annotation
        if getattr(annotation, "__origin__", None) in (dict, list):
            next(steps)
        section = _sections_in(annotation)[0]
    return list(section.model_fields)


def _sections_in(annotation: Any) -> list[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for part in get_args(annotation) for section in _sections_in(part)]
