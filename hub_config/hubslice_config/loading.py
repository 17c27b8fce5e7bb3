"""Turns a file or a dict into a checked catalog, or into a list of all that is wrong."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .catalog import Catalog
from .conflicts import conflicts
from .findings import Finding, Unreadable
from .validation import locate, validate
from .yaml_text import YamlText, read_file

CatalogSource = str | os.PathLike[str] | Mapping[str, Any] | None


class CatalogError(ValueError):
    def __init__(self, origin: str, problems: list[str]) -> None:
        self.problems = problems
        super().__init__("\n  ".join([f"HubSlice cannot use {origin}:", *problems]))


@dataclass(frozen=True)
class Checked:
    catalog: Catalog | None
    """None where the hub cannot use it."""
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)


def check_catalog(content: bytes) -> Checked:
    """All that is wrong with a catalog's text. Never raises for what the text holds."""
    try:
        text = YamlText(content)
    except Unreadable as error:
        return Checked(None, [error.finding])
    return _check(text.data, text)


def load_catalog(source: CatalogSource) -> Catalog:
    """Load a catalog from a path or a dict. None is the empty catalog."""
    if source is None or isinstance(source, Mapping):
        origin, checked = "the catalog", _check(dict(source or {}), None)
    else:
        origin = os.fspath(source)
        try:
            checked = check_catalog(read_file(Path(source)))
        except OSError as error:
            raise CatalogError(origin, [str(error.strerror)]) from None
    if checked.catalog is None:
        raise CatalogError(origin, list(map(str, checked.errors)))
    return checked.catalog


def _check(data: object, text: YamlText | None) -> Checked:
    catalog, problems = validate(Catalog, data)
    if catalog is not None:
        problems = conflicts(catalog)
    return Checked(None if problems else catalog, locate(problems, text))
