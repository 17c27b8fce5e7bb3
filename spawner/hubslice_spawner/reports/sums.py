"""Exact sums and peaks over millions of stretches of time. NumPy does them without the GIL."""

from collections.abc import Sequence
from math import lcm
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]

_ROW_BITS = 27  # leaves a bit for the kind of an event, and a thousand years of seconds
_PEAK_UNIT = 10**9
_PEAK_DIGITS = 4


class Amounts(NamedTuple):
    """One for each size, over a common denominator."""

    numerators: Sequence[int]
    denominator: int

    @classmethod
    def of(cls, ratios: Sequence[tuple[int, int]]) -> Self:
        common = lcm(*{denominator for _, denominator in ratios})
        return cls([numerator * common // denominator for numerator, denominator in ratios], common)


class Cells(NamedTuple):
    """Seconds, each of one size and for one of the `lines`."""

    lines: int
    line: Numbers
    size: Numbers
    seconds: Numbers

    def total(self, amounts: Amounts) -> Numbers:
        """For each line, the seconds times their size's numerator, in Python's own integers."""
        whole, totals = amounts.numerators, np.zeros(self.lines, object)
        # As many bits of the amounts at a time as cannot overflow. Mostly, that is all of them.
        bits = 63 - int(self.seconds.sum()).bit_length()
        for shift in range(0, max(whole, default=0).bit_length(), bits):
            digits = np.array([(amount >> shift) % 2**bits for amount in whole], np.int64)
            part = _sum_by(self.line, digits.take(self.size) * self.seconds, self.lines)
            totals += part.astype(object) << shift
        return totals


class Timeline:
    """The starts and ends of stretches, in order. All lie within the first and last of `edges`."""

    def __init__(
        self, edges: Numbers, start: Numbers, end: Numbers, size: Numbers, sizes: int
    ) -> None:
        self._edges, self._sizes = edges - edges[0], sizes
        self._size, self._seconds = size, end - start
        # Sorting plain numbers is the quickest there is, so each event is packed into one.
        # At the same moment, ends come first: a server that follows another makes no peak.
        events = np.concatenate([end, start])
        events -= edges[0]
        events <<= 1
        events[len(end) :] += 1
        events <<= _ROW_BITS
        events |= np.arange(len(events))
        events.sort(kind="stable")  # it merges, and so gains from a ledger's rough order
        self._cuts = events.searchsorted((self._edges * 2 + 1) << _ROW_BITS)
        self._order = events & (2**_ROW_BITS - 1)
        self._moments = np.right_shift(events, _ROW_BITS + 1, out=events)
        self._change = np.concatenate([size, size + sizes], dtype=np.intp).take(self._order)
        """The size that ends, or `sizes` more than the one that starts."""

    def by_step(self) -> Cells:
        """A line for each step from one edge to the next."""
        steps, sizes = len(self._edges) - 1, self._sizes
        cells = steps * 2 * sizes
        cell = np.repeat(np.arange(steps) * 2 * sizes, np.diff(self._cuts))
        cell += self._change

        def net(by_cell: Numbers) -> Numbers:
            ends, starts = by_cell.reshape(steps, 2, sizes).swapaxes(0, 1)
            return np.subtract(starts, ends)

        running = net(np.bincount(cell, minlength=cells)).cumsum(axis=0)
        # Those that run at a step's end count in full, less what came before each start or end.
        seconds = np.diff(running * self._edges[1:, None], axis=0, prepend=0)
        seconds -= net(_sum_by(cell, self._moments, cells))
        line, size = seconds.nonzero()
        return Cells(steps, line, size, seconds[line, size])

    def by_line(self, line: Numbers, count: int) -> Cells:
        """`line` has one for each stretch."""
        return Cells(count, line, self._size, self._seconds)

    def peaks_by_step(self, amounts: Sequence[Amounts]) -> list[Numbers]:
        return [_peaks(self._change, self._cuts, each) for each in amounts]

    def peaks_by_line(self, line: Numbers, count: int, amounts: Sequence[Amounts]) -> list[Numbers]:
        """Each line's events come to nothing, so they can be followed one line after another."""
        narrow = line.astype(np.min_scalar_type(count))  # so that the sort is a radix sort
        change = self._change.take(np.tile(narrow, 2).take(self._order).argsort(kind="stable"))
        cuts = np.concatenate([[0], 2 * np.bincount(line, minlength=count).cumsum()])
        return [_peaks(change, cuts, each) for each in amounts]


def _peaks(changes: Numbers, cuts: Numbers, amounts: Amounts) -> Numbers:
    """The highest level from each cut to the next."""
    units = np.array([n * _PEAK_UNIT // amounts.denominator for n in amounts.numerators], np.int64)
    levels = np.zeros(len(changes) + 1, np.int64)
    np.concatenate([-units, units]).take(changes, out=levels[1:], mode="wrap")
    levels.cumsum(out=levels)
    highest = np.maximum(np.maximum.reduceat(levels, cuts)[:-1], levels[cuts[1:]])
    return np.round(highest / _PEAK_UNIT, _PEAK_DIGITS)


def _sum_by(line: Numbers, values: Numbers, count: int) -> Numbers:
    totals = np.zeros(count, np.int64)
    np.add.at(totals, line, values)
    return totals
