"""Scores for candidate segments of a sequence of four symbols: Markov chains of period three, and windows.

Codes above 3 are unknown symbols, and a word that holds one scores 0. A table has a column for each word, or for each
ending of some shorter width.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core.arrays import Floats, Integers
from . import scans
from .scans import CLOSES, LANES, OPENS, PLAIN, WALL

__all__ = ["CLOSES", "OPENS", "PLAIN", "WALL", "Spans", "Words", "spans"]


class Words:
    """The `width` symbols that end at each position, as a number in base 4 whose lowest digit is the last symbol."""

    def __init__(self, codes: NDArray[np.uint8], width: int) -> None:
        if not 1 <= width <= 7:
            raise ValueError(f"words have 1 to 7 symbols, not {width}")
        self.n_words = 4**width
        self.values = np.empty(len(codes), np.uint16)
        scans.read_words()(codes, width, self.values)

    def sums(self, tables: ArrayLike, starts: ArrayLike, ends: ArrayLike, phases: ArrayLike = 0) -> Floats:
        """For each interval, the sum of table[phase, word] over its positions. `phases` are those of the starts.

        A stack of tables gives a row each, and four cost no more than one. An interval that extends the one before it
        to the left costs only the extension.
        """
        intervals, tables = self._intervals(starts, ends, phases), self._checked(tables)
        if tables.shape[-2] != 3:
            raise ValueError("a periodic table has three rows")
        stack = tables.reshape(-1, *tables.shape[-2:])
        sums = np.empty((math.ceil(len(stack) / LANES) * LANES, len(intervals[0])))
        for first in range(0, len(stack), LANES):
            group, laid = stack[first : first + LANES], np.zeros((self.n_words + 1, 3, LANES))
            laid[:-1, :, : len(group)] = np.tile(group, self.n_words // group.shape[-1]).T
            scans.sum_intervals()(self.values, laid.ravel(), *intervals, sums[first : first + LANES])
        return sums[: len(stack)].reshape(*tables.shape[:-2], sums.shape[1])

    def overlapping_sums(self, tables: ArrayLike, starts: ArrayLike, ends: ArrayLike, phases: ArrayLike = 0) -> Floats:
        """As `sums`, for a stack of finite tables, in time that follows the stretch covered and not the lengths."""
        (starts, ends, phases), tables = self._intervals(starts, ends, phases), self._checked(tables)
        if tables.ndim != 3 or tables.shape[1] != 3:
            raise ValueError("each periodic table of the stack has three rows")
        if not len(starts) or (ends - starts).sum() < len(tables) * (ends.max() - starts.min()):
            return self.sums(tables, starts, ends, phases)
        sums, first = np.empty((len(tables), len(starts))), int(starts.min(initial=len(self.values)))
        running = np.empty((int(ends.max(initial=first)) - first + 1, 3))
        for table, row in zip(tables, sums, strict=True):
            self._accumulate(table, first, 1, running)
            scans.subtract_running()(running.ravel(), first, starts, ends, phases, row)
        return sums

    def running_sums(self, tables: ArrayLike, positions: Integers) -> Floats:
        """For each of some finite tables without phases, the sums from the lowest of `positions` up to each."""
        if (tables := self._checked(tables)).ndim != 2:
            raise ValueError("give tables of one row each")
        first, last = int(positions.min(initial=len(self.values))), int(positions.max(initial=0))
        if len(tables) > 3 or 16 * positions.size <= max(last - first, 0):  # sorting a few is quicker than storing all
            marks, places = np.unique(positions, return_inverse=True)
            steps = self.sums(np.repeat(tables[:, None], 3, axis=1), np.append(marks[:1], marks[:-1]), marks)
            return np.cumsum(steps, axis=1)[:, places]
        self._intervals([first], [last], 0)
        running = np.empty((last - first + 1, 3))
        self._accumulate(np.resize(tables, (3, tables.shape[1])), first, 0, running)
        cells = 3 * (positions - first)
        return np.array([running.ravel()[row:].take(cells) for row in range(len(tables))])

    def _accumulate(self, rows: Floats, first: int, turn: int, running: Floats) -> None:
        laid = np.zeros((self.n_words + 1, 5))
        laid[:-1] = np.tile(rows, self.n_words // rows.shape[1]).T[:, [0, 1, 2, 0, 1]]
        scans.accumulate()(self.values[first:], laid.ravel(), turn, running.ravel())

    def counts(self, starts: ArrayLike, ends: ArrayLike, phases: ArrayLike = 0) -> Floats:
        """How often each known word ends in each phase of the intervals, as (3, words)."""
        counts = np.zeros((3, self.n_words + 1), np.int64)
        scans.count_intervals()(self.values, *self._intervals(starts, ends, phases), counts)
        return counts[:, :-1].astype(np.float64)

    def column_counts(self, starts: Integers, length: int, width: int) -> Floats:
        """How often each word of `width` symbols ends at each offset from the starts, as (length, words)."""
        windows = np.lib.stride_tricks.sliding_window_view(self.values, length)[starts]
        cells = (windows & 4**width - 1) + 4**width * np.arange(length)
        counts = np.bincount(cells[windows < self.n_words], minlength=length * 4**width)
        return counts.reshape(length, -1).astype(np.float64)

    def window_sums(self, table: ArrayLike, starts: ArrayLike) -> Floats:
        """For each start, the sum over offsets of table[offset, word at start + offset]."""
        table = self._checked(table)
        starts = self._intervals(starts, np.add(starts, len(table)), 0)[0]
        sums = np.zeros(len(starts))
        scans.sum_windows()(self.values, self.n_words, table, starts, sums)
        return sums

    def _checked(self, table: ArrayLike) -> Floats:
        table = np.array(table, np.float64, order="C")
        if table.ndim < 2 or table.shape[-1] not in [4**width for width in range(8) if 4**width <= self.n_words]:
            raise ValueError(f"a table of shape {table.shape} does not have a column for each word")
        return table

    def _intervals(self, starts: ArrayLike, ends: ArrayLike, phases: ArrayLike) -> tuple[Integers, Integers, Integers]:
        starts, ends = np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(ends, np.int64)
        if starts.ndim != 1 or starts.shape != ends.shape:
            raise ValueError("each interval needs one start and one end")
        if len(starts) and (starts.min() < 0 or ends.max() > len(self.values) or (ends < starts).any()):
            raise ValueError("intervals must lie within the sequence")
        if np.min(phases, initial=0) < 0 or np.max(phases, initial=0) > 2:  # the remainder is slow, and seldom needed
            phases = np.mod(phases, 3)
        return starts, ends, np.full(len(starts), phases, np.int8)


class Spans(NamedTuple):
    starts: Integers
    ends: Integers
    opened: NDArray[np.bool_]  # by a triplet that opens, rather than just after a wall
    closed: NDArray[np.bool_]

    def take(self, which: Any) -> "Spans":
        return Spans(*(column[which] for column in self))


def spans(codes: NDArray[np.uint8], marks: NDArray[np.uint8], shortest: int) -> Spans:
    """The runs of whole triplets from one that OPENS to the next that CLOSES, both included.

    `marks[a, b, c]` is a triplet's role. A WALL cuts runs, which then begin or end beside it; the sequence's end does
    too. Runs with one end are listed together, the shortest first.
    """
    if marks.ndim != 3 or codes.max(initial=0) >= min(marks.shape) or shortest < 1:
        raise ValueError("every triplet of codes needs a mark, and spans cannot be empty")
    room = len(codes) // 32
    while (count := scans.find_spans()(codes, marks, shortest, found := np.empty((4, room), np.int64))) > room:
        room = count
    return Spans(found[0, :count], found[1, :count], found[2, :count] > 0, found[3, :count] > 0)
