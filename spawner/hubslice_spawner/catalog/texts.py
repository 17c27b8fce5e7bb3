"""Differences between texts, line by line, and two people's edits put together."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple


class Line(NamedTuple):
    sign: str
    """`+`, `-`, or a space for a line that stays."""
    number: int
    """In the new text, or for a removed line in the old."""
    text: str


class _Edit(NamedTuple):
    start: int
    end: int
    lines: list[str]
    mine: bool


def hunks(old: str, new: str) -> list[list[Line]]:
    before, after = _lines(old), _lines(new)

    def lines_of(kind: str, start: int, end: int, new_start: int, new_end: int) -> Iterator[Line]:
        if kind != "equal":
            yield from (Line("-", n + 1, before[n].rstrip("\n")) for n in range(start, end))
        sign = " " if kind == "equal" else "+"
        yield from (Line(sign, n + 1, after[n].rstrip("\n")) for n in range(new_start, new_end))

    groups = difflib.SequenceMatcher(None, before, after).get_grouped_opcodes()
    return [[line for step in group for line in lines_of(*step)] for group in groups]


def merge(base: str, mine: str, theirs: str) -> tuple[str, int]:
    """With the number of clashes. Those keep both sides, between marks that fail the check."""
    lines = _lines(base)
    edits = sorted(_edits(lines, mine, True) + _edits(lines, theirs, False))
    merged: list[str] = []
    done = clashes = 0
    while edits:
        touching = [edits.pop(0)]
        start, end = touching[0][:2]
        # Lines that are added right after the other's change may belong to what that removed.
        while edits and (edits[0].start < end or edits[0].start == start or edits[0].end == end):
            touching.append(edits.pop(0))
            end = max(end, touching[-1].end)
        ours, others = (
            _applied(lines, start, end, [edit for edit in touching if edit.mine is side])
            for side in (True, False)
        )
        merged += lines[done:start]
        if len(touching) == 1 or ours == others:
            merged += ours if touching[0].mine else others
        else:
            merged += ["<<<<<<< yours\n", *ours, "=======\n", *others, ">>>>>>> theirs\n"]
            clashes += 1
        done = end
    return "".join(merged + lines[done:]), clashes


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also splits where an editor does not."""
    return [line.removesuffix("\n") + "\n" for line in re.findall(r".*\n|.+", text)]


def _edits(base: list[str], text: str, mine: bool) -> list[_Edit]:
    lines = _lines(text)
    steps = difflib.SequenceMatcher(None, base, lines).get_opcodes()
    return [_Edit(a, b, lines[c:d], mine) for kind, a, b, c, d in steps if kind != "equal"]


def _applied(base: list[str], start: int, end: int, edits: list[_Edit]) -> list[str]:
    lines: list[str] = []
    for edit in edits:
        lines += base[start : edit.start] + edit.lines
        start = edit.end
    return lines + base[start:end]
