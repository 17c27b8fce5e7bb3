"""Turns a file or a dict into a checked catalog, or into a list of all that is wrong."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .catalog import Catalog
from .conflicts import KeyPath, Problem, conflicts
from .fields import Section, did_you_mean
from .yaml_text import MAX_BYTES, YamlText

CatalogSource = str | os.PathLike[str] | Mapping[str, Any] | None


class CatalogError(ValueError):
    def __init__(self, origin: str, problems: list[str]) -> None:
        self.problems = problems
        super().__init__("\n  ".join([f"HubSlice cannot use {origin}:", *problems]))


def load_catalog(source: CatalogSource) -> Catalog:
    """Load a catalog from a path or a dict. None is the empty catalog."""
    text = None
    if source is None or isinstance(source, Mapping):
        origin, data = "the catalog", dict(source or {})
    else:
        origin = os.fspath(source)
        try:
            with Path(source).expanduser().open("rb") as file:
                text = YamlText(file.read(MAX_BYTES + 1))
        except OSError as error:
            raise CatalogError(origin, [str(error.strerror)]) from None
        except ValueError as error:
            raise CatalogError(origin, [str(error)]) from None
        data = text.data
    if isinstance(data, dict):
        # Keys that begin with "x-" are a place to keep anchors.
        data = {key: value for key, value in data.items() if not str(key).startswith("x-")}

    try:
        catalog = Catalog.model_validate(data)
        problems = conflicts(catalog)
    except ValidationError as error:
        problems = [_explain(details, data) for details in error.errors()]
    if problems:
        lines = dict.fromkeys(_locate(problem, text) for problem in problems)
        raise CatalogError(origin, list(lines))
    return catalog


def _explain(details: ErrorDetails, data: object) -> Problem:
    path, kind = tuple(step for step in details["loc"] if step != "[key]"), details["type"]
    if kind == "extra_forbidden":
        key = str(path[-1])
        return path, f"unknown key {key!r}; {did_you_mean(key, _keys_beside(path))}"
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


def _keys_beside(path: KeyPath) -> list[str]:
    section: type[Section] = Catalog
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


def _locate(problem: Problem, text: YamlText | None) -> str:
    path, message = problem
    line = text.line_of(path) if text else None
    parts = [f"line {line}" if line else "", ".".join(map(str, path)), message]
    return ": ".join(filter(None, parts))
