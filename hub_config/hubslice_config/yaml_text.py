"""Reads YAML or JSON within limits, keeping values as typed and knowing their lines."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml as libyaml  # type: ignore[import-untyped]
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode

from .findings import Finding, Unreadable
from .yaml_tree import Node, Tree

MAX_BYTES = 256 * 1024

_INVISIBLE = {
    b"\n\t": "YAML is indented with spaces, and this file has tabs",
    b"\xc2\xa0": "this file has non-breaking spaces, which YAML does not take for spaces",
}
_NULLS = {"", "~", "null", "Null", "NULL"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_file(path: Path) -> bytes:
    """No more of a file than it takes to tell that it is too large."""
    with path.expanduser().open("rb") as file:
        return file.read(MAX_BYTES + 1)


class YamlText:
    """Raises Unreadable for text that is not YAML, or is past a limit.

    YAML reads the label `1.10` as 1.1 and the user `007` as 7, so `data` has scalars as text.
    `kubespawner_override` has no schema, and keeps YAML's types.
    """

    def __init__(self, content: bytes, lines_above: int = 0) -> None:
        if len(content) > MAX_BYTES:
            raise Unreadable(f"the file is larger than {MAX_BYTES // 1024} KiB")
        self._yaml = YAML(typ="safe", pure=True)
        tree = self._parse(content, lines_above)
        self._root = tree.root
        self.repeats: list[Finding] = tree.repeats
        self.data: Any = self._value(tree.root, raw=False)

    def line_of(self, path: Sequence[str | int]) -> int | None:
        """The line of the deepest part of the path that the file has."""
        return self._find(path)[0]

    def block_line(self, path: Sequence[str | int]) -> int | None:
        """The line of the `|` above a text, whose lines are then the file's own."""
        node = self._find(path)[1]
        return node.line if node.style == "|" else None

    def _find(self, path: Sequence[str | int]) -> tuple[int | None, Node]:
        line, node = None, self._root
        for step in path:
            if step not in (entries := node.entries or {}):
                break
            line, node = entries[step]
        return line, node

    def _parse(self, content: bytes, lines_above: int) -> Tree:
        try:
            return Tree(libyaml.parse(content, libyaml.CBaseLoader), lines_above)
        except libyaml.YAMLError:
            # libyaml is ten times as quick, but refuses some of YAML 1.2: the anchor `&a.b`, or
            # an emoji as JSON escapes it.
            pass
        try:
            return Tree(self._yaml.parse(content), lines_above)
        except MarkedYAMLError as error:
            hints = [hint for mark, hint in _INVISIBLE.items() if mark in content]
            problem = "; ".join([str(error.problem), *hints])
            raise Unreadable(problem, lines_above + error.problem_mark.line + 1) from None
        except Unreadable:
            raise
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:
            problem = str(error).partition("\n")[0]
            raise Unreadable(f"not YAML in UTF-8 or UTF-16: {problem}") from None

    def _value(self, node: Node, raw: bool) -> Any:
        if node.entries is None:
            return self._scalar(node, raw)
        if node.is_list:
            return [self._value(item, raw) for _, item in node.entries.values()]
        return {
            _joined(key): self._value(item, raw or key == "kubespawner_override")
            for key, (_, item) in node.entries.items()
        }

    def _scalar(self, node: Node, raw: bool) -> Any:
        if not node.tag and (node.style or not raw):
            return _joined(node.text) if node.style or node.text not in _NULLS else None
        tag = node.tag or self._yaml.resolver.resolve(ScalarNode, node.text, (True, False))
        try:
            return self._yaml.constructor.construct_document(ScalarNode(tag, node.text))
        except (YAMLError, ValueError, LookupError):
            message = f"{node.text!r:.60} cannot be read as {str(tag).rpartition(':')[2]}"
            raise Unreadable(message, node.line) from None


def _joined(text: str) -> str:
    """JSON escapes an emoji as two halves."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
