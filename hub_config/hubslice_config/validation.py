"""Checks data against any section's schema, and finds all of its errors in one go."""

from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .fields import Section
from .findings import Finding, KeyPath, Problem, Unreadable, dotted
from .wording import Slip, explain, mentions
from .yaml_text import YamlText

Model = TypeVar("Model", bound=Section)


class Gaps:
    """The places whose value is not known, because of an error that has been reported."""

    def __init__(self) -> None:
        self.paths: set[KeyPath] = set()
        self._keys_under: dict[KeyPath, set[str | int]] = {}

    def add(self, path: KeyPath) -> None:
        self.paths.add(path)
        for depth, key in enumerate(path):
            self._keys_under.setdefault(path[:depth], set()).add(key)

    def hide(self, *path: str | int) -> bool:
        return any(path[:depth] in self.paths for depth in range(len(path) + 1))

    def touch(self, *path: str | int) -> bool:
        return path in self._keys_under or self.hide(*path)

    def may_cause(self, slip: Slip, section: KeyPath) -> bool:
        """A rule that names a key which was left out might hold with it."""
        keys = self._keys_under.get(section, ())
        return self.hide(*slip.path) or any(mentions(slip.message, key) for key in keys)


class Validated(NamedTuple, Generic[Model]):
    sound_part: Model | None
    """The data without what is wrong in it."""
    problems: list[Problem]
    gaps: Gaps


def read_section(model: type[Model], content: bytes) -> tuple[Model | None, list[Finding]]:
    """What a YAML or JSON file holds, or else None and all of its errors."""
    try:
        text = YamlText(content)
    except Unreadable as error:
        return None, [error.finding]
    section, problems, _ = validate(model, text.data)
    errors = in_order(text.repeats + locate(problems, text))
    return None if errors else section, errors


def validate(model: type[Model], data: Any) -> Validated[Model]:
    """A bad value keeps the rules around it from being tried, so try again without it."""
    if isinstance(data, dict):
        # Keys that begin with "x-" are a place to keep anchors.
        data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
    problems: list[Problem] = []
    gaps = Gaps()
    while True:
        try:
            return Validated(model.model_validate(data), problems, gaps)
        except ValidationError as error:
            errors = error.errors(include_url=False)
        found = [(explain(details, model, data), details) for details in errors]
        problems += _worth_telling(found, gaps)
        spoilt = [path for slip, _ in found for path in slip.spoilt]
        if () in spoilt or not isinstance(data, dict):
            return Validated(None, problems, gaps)
        for path in spoilt + [slip.meant for slip, _ in found if slip.meant]:
            gaps.add(path)
        data = _without(data, spoilt)


def locate(problems: Iterable[Problem], text: YamlText | None, at: KeyPath = ()) -> list[Finding]:
    """`at` is where in the text the checked data stands."""
    return in_order(
        Finding(text.line_of(at + path) if text else None, dotted(at + path), message)
        for path, message in problems
    )


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line or 0)


def _worth_telling(found: list[tuple[Slip, ErrorDetails]], gaps: Gaps) -> Iterable[Problem]:
    """One for each place, though a union has one for each member, and none that another causes."""
    misspelt = {slip.meant for slip, details in found if details["type"] != "missing"}
    entered = {slip.path[:-1] for slip, _ in found if slip.path}
    told: dict[KeyPath, str] = {}
    for slip, details in found:
        kind = details["type"]
        if not (
            (kind == "missing" and slip.path in misspelt)
            or (kind.endswith("_type") and slip.path in entered)
            or gaps.may_cause(slip, details["loc"])
        ):
            told.setdefault(slip.path, slip.message)
    return told.items()


def _without(data: Any, paths: list[KeyPath]) -> Any:
    """A copy. A list goes whole, since its other items would move."""
    below: dict[str | int, list[KeyPath]] = {}
    for key, *rest in paths:
        below.setdefault(key, []).append(tuple(rest))
    return {
        key: _without(value, below[key]) if key in below else value
        for key, value in data.items()
        if key not in below or (isinstance(value, dict) and () not in below[key])
    }
