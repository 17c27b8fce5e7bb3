"""Reads the catalog's YAML within limits, keeping values as typed and knowing their lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from .findings import Unreadable

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

_INVISIBLE = {
    b"\n\t": "YAML is indented with spaces, and this file has tabs",
    b"\xc2\xa0": "this file has non-breaking spaces, which YAML does not take for spaces",
}
_TAG = "tag:yaml.org,2002:"
_GUESSED_TAGS = {_TAG + kind for kind in ("int", "float", "bool", "timestamp", "value")}


def read_file(path: Path) -> bytes:
    """No more of a file than it takes to tell that it is too large."""
    with path.expanduser().open("rb") as file:
        return file.read(MAX_BYTES + 1)


class YamlText:
    """Raises Unreadable for text that is not YAML, or is past a limit."""

    def __init__(self, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise Unreadable(f"the file is larger than {MAX_BYTES // 1024} KiB")
        yaml = YAML(typ="safe", pure=True)
        yaml.max_depth = MAX_DEPTH
        try:
            self._root: Node | None = yaml.compose(content)
            self.data: Any = None
            if self._root is not None:
                _keep_as_typed(self._root)
                self.data = yaml.constructor.construct_document(self._root)
        except MaxDepthExceededError:
            raise Unreadable(f"values are nested more than {MAX_DEPTH} deep") from None
        except MarkedYAMLError as error:
            hints = [hint for mark, hint in _INVISIBLE.items() if mark in content]
            problem = "; ".join([str(error.problem), *hints])
            raise Unreadable(problem, error.problem_mark.line + 1) from None
        except YAMLError as error:
            raise Unreadable(f"not YAML in UTF-8 or UTF-16: {error}") from None

    def line_of(self, path: Sequence[str | int]) -> int | None:
        """The line of the deepest part of the path that the file has."""
        node, line = self._root, None
        for step in path:
            found = next((pair for key, pair in _children(node) if key == step), None)
            if found is None:
                break
            line, node = found[0].start_mark.line + 1, found[1]
        return line


def _children(node: Node | None) -> Iterator[tuple[object, tuple[Node, Node]]]:
    if isinstance(node, MappingNode):
        yield from ((key.value, (key, value)) for key, value in node.value)
    elif isinstance(node, SequenceNode):
        yield from ((index, (item, item)) for index, item in enumerate(node.value))


def _keep_as_typed(root: Node) -> None:
    """YAML reads the label `1.10` as 1.1 and the user `007` as 7, so the schema gets the text.

    `kubespawner_override` has no schema, and keeps YAML's types.
    """
    scalars: dict[bool, dict[int, Node]] = {True: {}, False: {}}
    pending, seen = [(root, 0, False)], 0
    while pending:
        node, depth, raw = pending.pop()
        seen += 1
        if depth > MAX_DEPTH:
            raise Unreadable(f"values are nested more than {MAX_DEPTH} deep")
        if seen > MAX_VALUES:
            raise Unreadable(f"with aliases expanded, there are more than {MAX_VALUES} values")
        if isinstance(node, ScalarNode) and node.tag in _GUESSED_TAGS:
            scalars[raw][id(node)] = node
        for name, (key, value) in _children(node):
            if key is not value:
                pending.append((key, depth + 1, False))
            pending.append((value, depth + 1, raw or name == "kubespawner_override"))
    for identity, node in scalars[False].items():
        if identity not in scalars[True]:
            node.tag = _TAG + "str"
