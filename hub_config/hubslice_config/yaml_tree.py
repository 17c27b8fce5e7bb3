"""Builds a tree with lines from a YAML parser's events, within limits.

A loader would stop at the first repeated key, forget lines, and expand aliases without end.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .findings import Finding, KeyPath, Unreadable, dotted

MAX_DEPTH = 32
MAX_VALUES = 100_000

_CHARACTERS_A_VALUE = 100
_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
_MAP, _SEQ, _SET, _OMAP = (f"tag:yaml.org,2002:{kind}" for kind in ("map", "seq", "set", "omap"))


@dataclass(slots=True)
class Node:
    line: int
    text: str = ""
    style: str | None = None
    """Of a scalar: its quote, `|` or `>`. Empty for a plain one."""
    tag: str | None = None
    entries: "dict[Any, tuple[int, Node]] | None" = None
    """Of a collection: each value with its line, by key or by position."""
    is_list: bool = False
    size: int = 1
    height: int = 0


class Tree:
    def __init__(self, events: Iterable[Any], lines_above: int = 0) -> None:
        self.root = Node(lines_above + 1)
        self.repeats: list[Finding] = []
        self._events = iter(events)
        self._first_line = lines_above + 1
        self._anchors: dict[str, Node | None] = {}
        documents = (self._node(next(self._events), ()) for event in self._events if _begins(event))
        for document in documents:
            if document.entries is None and not document.text:
                continue  # such as after a last `---`
            if self.root.entries is not None or self.root.text:
                raise Unreadable("a second document begins here; keep one to a file", document.line)
            self.root = document

    def _node(self, event: Any, path: KeyPath) -> Node:
        kind, line = type(event).__name__, event.start_mark.line + self._first_line
        if kind == "ScalarEvent":
            node = Node(line, event.value, event.style, None if event.tag == "!" else event.tag)
            node.size += len(node.text) // _CHARACTERS_A_VALUE
        elif kind == "AliasEvent":
            return self._aliased(event.anchor, line, len(path))
        else:
            if len(path) >= MAX_DEPTH:
                raise Unreadable(_TOO_DEEP, line)
            if event.tag not in (None, "!", _MAP, _SEQ, _SET, _OMAP):
                raise Unreadable(f"the tag {event.tag!r} is not supported", line)
            if event.anchor:
                self._anchors[event.anchor] = None
            node = Node(line, is_list=kind == "SequenceStartEvent")
            node.entries = self._items(node, path) if node.is_list else self._pairs(node, path)
            # As programs write a set, and an ordered dict.
            if event.tag == _SET and not node.is_list:
                members = [(at, Node(at, key, "'")) for key, (at, _) in node.entries.items()]
                node.entries, node.is_list = dict(enumerate(members)), True
            elif event.tag == _OMAP and node.is_list:
                pairs = [_to_merge(item, at).items() for at, item in node.entries.values()]
                node.entries, node.is_list = dict(chain(*pairs)), False
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _aliased(self, anchor: str, line: int, depth: int) -> Node:
        if anchor not in self._anchors:
            raise Unreadable(f"*{anchor} has no anchor &{anchor} above it", line)
        node = self._anchors[anchor]
        if node is None or depth + node.height > MAX_DEPTH:  # None: it is within itself
            raise Unreadable(_TOO_DEEP, line)
        return node

    def _child(self, parent: Node, event: Any, path: KeyPath) -> Node:
        child = self._node(event, path)
        parent.size += child.size
        if child.height >= parent.height:
            parent.height = child.height + 1
        if parent.size > MAX_VALUES:
            message = f"with aliases expanded, there are more than {MAX_VALUES} values"
            raise Unreadable(message, event.start_mark.line + self._first_line)
        return child

    def _items(self, parent: Node, path: KeyPath) -> dict[Any, tuple[int, Node]]:
        items: dict[Any, tuple[int, Node]] = {}
        while type(event := next(self._events)).__name__ != "SequenceEndEvent":
            line = event.start_mark.line + self._first_line
            items[len(items)] = line, self._child(parent, event, (*path, len(items)))
        return items

    def _pairs(self, parent: Node, path: KeyPath) -> dict[Any, tuple[int, Node]]:
        own: dict[Any, tuple[int, Node]] = {}
        merged: dict[Any, tuple[int, Node]] = {}
        lines: dict[str, int] = {}
        while type(event := next(self._events)).__name__ != "MappingEndEvent":
            line = event.start_mark.line + self._first_line
            key = self._child(parent, event, (*path, ""))
            if key.entries is not None:
                raise Unreadable("a key must be text; is this a placeholder such as {{x}}?", line)
            name = key.text.strip()
            value = self._child(parent, next(self._events), (*path, name))
            if name in lines:
                message = f"repeated key {name!r}; it is on line {lines[name]} too, so keep one"
                self.repeats.append(Finding(line, dotted((*path, name)), message))
            lines.setdefault(name, line)
            if name == "<<" and not key.style:
                merged = _to_merge(value, line) | merged
            else:
                own[name] = line, _both(own[name][1], value) if name in own else value
        return merged | own if merged else own


def _begins(event: Any) -> bool:
    return type(event).__name__ == "DocumentStartEvent"


def _to_merge(value: Node, line: int) -> dict[Any, tuple[int, Node]]:
    sources = [item for _, item in (value.entries or {}).values()] if value.is_list else [value]
    merged: dict[Any, tuple[int, Node]] = {}
    for source in reversed(sources):
        if source.entries is None or source.is_list:
            raise Unreadable("<< takes an alias of keys and values, or a list of such", line)
        merged |= source.entries
    return merged


def _both(earlier: Node, later: Node) -> Node:
    """What a repeated key is taken to hold, so that the errors of both of its values show."""
    if earlier.entries is None or later.entries is None or earlier.is_list or later.is_list:
        return later
    return Node(later.line, entries=earlier.entries | later.entries)
