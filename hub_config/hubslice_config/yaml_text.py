"""Reads YAML or JSON within limits, keeping values as typed and knowing their lines."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from .findings import Finding, Unreadable
from .yaml_tree import Node, Tree

MAX_BYTES = 256 * 1024

_INVISIBLE = {
    b"\n\t": "YAML is indented with spaces, and this file has tabs",
    b"\xc2\xa0": "this file has non-breaking spaces, which YAML does not take for spaces",
}
_USUAL_CAUSES = {
    "mapping values are not": "indent it like the keys beside it, or quote a text that has ': '",
    "expected <block end>": "indent it like the keys beside it, and quote each text whole",
}
_NULLS = {"", "~", "null", "Null", "NULL"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_file(path: Path, limit: int = MAX_BYTES) -> bytes:
    """No more of a file than it takes to tell that it is too large."""
    with expanded(path).open("rb") as file:
        return file.read(limit + 1)


def expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises for `~copy.yaml`


class _TabScanner(Scanner):
    """YAML and Helm allow a tab after a key or a value, and ruamel.yaml does not."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while not self.allow_simple_key and self.reader.peek() == "\t":
            self.reader.forward()
            super().scan_to_next_token()


class YamlText:
    """Raises Unreadable for text that is not YAML, or is past a limit.

    YAML reads the label `1.10` as 1.1 and the user `007` as 7, so `data` has scalars as text.
    `kubespawner_override` has no schema, and keeps YAML's types.
    """

    def __init__(self, content: bytes, lines_above: int = 0) -> None:
        if len(content) > MAX_BYTES:
            raise Unreadable(f"the file is larger than {MAX_BYTES // 1024} KiB")
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.Scanner = _TabScanner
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
            return Tree(self._yaml.parse(content), lines_above)
        except MarkedYAMLError as error:
            hints = [hint for mark, hint in _INVISIBLE.items() if mark in content]
            hints = hints or [hint for said, hint in _USUAL_CAUSES.items() if said in error.problem]
            problem = "; ".join([str(error.problem), *hints])
            raise Unreadable(problem, lines_above + error.problem_mark.line + 1) from None
        except Unreadable:
            raise
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:
            problem, line = str(error).partition("\n")[0], None
            if isinstance(error, ReaderError) and error.encoding == "utf-8":
                problem = "save the file as UTF-8"
                line = lines_above + content.count(b"\n", 0, error.position) + 1
            raise Unreadable(f"not YAML in UTF-8 or UTF-16: {problem}", line) from None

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
