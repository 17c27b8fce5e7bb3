"""Turns a file or a dict into a checked catalog, or into a list of all that is wrong."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any

from .catalog import Catalog
from .conflicts import conflicts
from .findings import Finding, KeyPath, Problem, Unreadable, dotted
from .group_warnings import group_warnings
from .validation import in_order, locate, validate
from .values_files import catalogs_in, chart_values
from .warnings import (
    approval_warnings,
    gpu_warnings,
    nesting_warnings,
    setting_warnings,
    size_warnings,
)
from .wording import as_written, quote_as_typed
from .yaml_text import YamlText, read_file

CatalogSource = str | os.PathLike[str] | Mapping[str, Any] | None
Locate = Callable[[Iterable[Problem]], list[Finding]]
OwnSettings = Collection[str] | None
"""Those that the hub's spawner has beyond KubeSpawner's. Where they are not known, a slip in an
override is only a warning."""

_NO_CATALOG = (
    "these Helm values hold no catalog: expected one under custom.hubslice, or as the data or "
    "stringData of an entry of hub.extraFiles such as hubslice.yaml"
)


class CatalogError(ValueError):
    def __init__(self, origin: str, problems: list[str]) -> None:
        self.problems = problems
        super().__init__("\n  ".join([f"HubSlice cannot use {origin}:", *problems]))


@dataclass(frozen=True)
class Checked:
    catalog: Catalog | None
    """None where there are errors."""
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    locate: Locate = field(default=partial(locate, text=None), compare=False, repr=False)
    """Gives lines to what else is found about this catalog."""
    values: dict[str, Any] = field(default_factory=dict, repr=False)
    """The chart's values, where the catalog stands among them."""


def check_catalog(content: bytes) -> Checked:
    """All that is wrong with a catalog's text, as a hub sees it."""
    try:
        text = YamlText(content)
    except Unreadable as error:
        return Checked(None, [error.finding])
    return _with_errors(_check(text.data, partial(locate, text=text)), text.repeats)


def check_file(content: bytes, own_settings: OwnSettings = ()) -> Checked:
    """For a catalog, or Helm values that hold one."""
    try:
        text = YamlText(content)
    except Unreadable as error:
        return Checked(None, [error.finding])
    chart = chart_values(text.data)
    if chart is None:
        checked = _check(text.data, partial(locate, text=text), own_settings)
        return _with_errors(checked, text.repeats)
    at, values = chart
    places = {at + path: data for path, data in catalogs_in(values)}
    found = [_check_within(text, path, data, own_settings) for path, data in places.items()]
    first, *others = found or [Checked(None, [Finding(None, "", _NO_CATALOG)])]
    errors = [error for each in others for error in each.errors]
    warnings = [warning for each in found for warning in each.warnings]
    for repeat in text.repeats:
        # Helm keeps the last. That is our concern where it loses the catalog, or a part of it.
        steps = repeat.path.split(".")
        ours = any(all(map(eq, steps, dotted(path).split("."))) for path in places)
        (errors if ours else warnings).append(repeat)
    return _with_errors(replace(first, warnings=in_order(warnings), values=values), errors)


def load_catalog(source: CatalogSource) -> Catalog:
    """Load a catalog from a path or a dict. None is the empty catalog."""
    if source is None or isinstance(source, Mapping):
        origin, checked = "the catalog", _check(dict(source or {}), partial(locate, text=None))
    else:
        origin = os.fspath(source)
        try:
            checked = check_catalog(read_file(Path(source)))
        except OSError as error:
            raise CatalogError(origin, [str(error.strerror)]) from None
    if checked.catalog is None:
        raise CatalogError(origin, list(map(str, checked.errors)))
    return checked.catalog


def _check(data: Any, place: Locate, own_settings: OwnSettings = None) -> Checked:
    catalog, errors, gaps = validate(Catalog, data)
    warnings: list[Problem] = []
    if catalog is not None:
        errors += [
            (path, quote_as_typed(message, as_written(path, data)[1]))
            for path, message in conflicts(catalog, gaps)
        ]
        warnings += gpu_warnings(catalog, gaps)
        warnings += size_warnings(catalog)
        warnings += nesting_warnings(catalog)
        warnings += approval_warnings(catalog, gaps)
        warnings += group_warnings(catalog.quotas, gaps)
        for problem, is_slip in setting_warnings(catalog, own_settings or ()):
            (errors if is_slip and own_settings is not None else warnings).append(problem)
    return Checked(None if errors else catalog, place(errors), place(warnings), place)


def _check_within(text: YamlText, at: KeyPath, data: Any, own_settings: OwnSettings) -> Checked:
    if at[-1] != "stringData" or not isinstance(data, str):
        return _check(data, partial(locate, text=text, at=at), own_settings)
    block_line = text.block_line(at)

    def moved(findings: list[Finding]) -> list[Finding]:
        return [
            Finding(
                (block_line and finding.line) or text.line_of(at),
                dotted((*at, finding.path) if finding.path else at),
                finding.message,
            )
            for finding in findings
        ]

    try:
        inner = YamlText(data.encode(), block_line or 0)
    except Unreadable as error:
        return Checked(None, moved([error.finding]))
    checked = _check(inner.data, lambda problems: moved(locate(problems, inner)), own_settings)
    return _with_errors(checked, moved(inner.repeats))


def _with_errors(checked: Checked, more: list[Finding]) -> Checked:
    return (
        replace(checked, catalog=None, errors=in_order(checked.errors + more)) if more else checked
    )
