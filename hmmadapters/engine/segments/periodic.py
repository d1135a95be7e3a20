"""Scores for candidate segments of a sequence of four symbols: Markov chains of period three, and windows.

Codes above 3 are unknown symbols, and a word that holds one scores 0. A table has a column for each word, or for each
ending of some shorter width.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike, NDArray

from ...core.arrays import Floats, Integers
from ..compiling import inlined, kernel

PLAIN, OPENS, CLOSES, WALL = range(4)
LANES = 4
_BLOCK = 128


class Words:
    """The `width` symbols that end at each position, as a number in base 4 whose lowest digit is the last symbol."""

    def __init__(self, codes: NDArray[np.uint8], width: int) -> None:
        if not 1 <= width <= 7:
            raise ValueError(f"words have 1 to 7 symbols, not {width}")
        self.n_words = 4**width
        self.values = np.empty(len(codes), np.uint16)
        read_words(codes, width, self.values)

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
            sum_intervals(self.values, laid.ravel(), *intervals, sums[first : first + LANES])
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
            subtract_running(running.ravel(), first, starts, ends, phases, row)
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
        accumulate(self.values[first:], laid.ravel(), turn, running.ravel())

    def counts(self, starts: ArrayLike, ends: ArrayLike, phases: ArrayLike = 0) -> Floats:
        """How often each known word ends in each phase of the intervals, as (3, words)."""
        counts = np.zeros((3, self.n_words + 1), np.int64)
        count_intervals(self.values, *self._intervals(starts, ends, phases), counts)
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
        sum_windows(self.values, self.n_words, table, starts, sums)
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
    while (count := find_spans(codes, marks, shortest, found := np.empty((4, room), np.int64))) > room:
        room = count
    return Spans(found[0, :count], found[1, :count], found[2, :count] > 0, found[3, :count] > 0)


@kernel
def read_words(codes: Any, width: int, words: Any) -> None:
    unknown = 1 << 2 * width
    word = known = 0
    for t in range(len(codes)):
        word = word << 2 | codes[t] & 3
        known = known + 1 if codes[t] < 4 else 0
        words[t] = word & unknown - 1 if known >= width else unknown


@inlined
def _plus(totals: Any, table: Any, phase: int, word: int) -> Any:
    first = uint64((word * 3 + phase) * LANES)  # unsigned indices spare the test for a negative one
    a, b, c, d = totals
    return a + table[first], b + table[first + uint64(1)], c + table[first + uint64(2)], d + table[first + uint64(3)]


@kernel
def sum_intervals(words: Any, table: Any, starts: Any, ends: Any, phases: Any, sums: Any) -> None:
    """The sums of LANES tables at once. `table` is (words, 3, LANES), flattened."""
    totals = zeros = 0.0, 0.0, 0.0, 0.0
    for i in range(len(starts)):
        t, phase = starts[i], phases[i]
        extends = i > 0 and ends[i] == ends[i - 1] and t <= starts[i - 1]
        extends = extends and (phase + starts[i - 1] - t) % 3 == phases[i - 1]
        end, totals = (starts[i - 1], totals) if extends else (ends[i], zeros)
        while t < end:
            if phase == 0 and t + 3 <= end:
                for offset in range(3):
                    totals = _plus(totals, table, offset, words[uint64(t + offset)])
                t += 3
            else:
                totals = _plus(totals, table, phase, words[t])
                t, phase = t + 1, (phase + 1) % 3
        sums[0, i], sums[1, i], sums[2, i], sums[3, i] = totals


@kernel
def accumulate(words: Any, table: Any, turn: int, running: Any) -> None:
    """Three running sums, as (positions + 1, 3). `table` is (words, rows 0, 1, 2, 0, 1), flattened.

    Sum i reads row i at first. If `turn` is 1, each moves on a row with each position.
    """
    running[0] = running[1] = running[2] = a = b = c = 0.0
    phase = 0
    for t in range(len(running) // 3 - 1):
        row, at = uint64(words[uint64(t)] * 5 + phase), uint64(3 * t + 3)
        a, b, c = a + table[row], b + table[row + uint64(1)], c + table[row + uint64(2)]
        running[at], running[at + uint64(1)], running[at + uint64(2)] = a, b, c
        phase = 0 if phase == 2 else phase + turn


@kernel
def subtract_running(running: Any, first: int, starts: Any, ends: Any, phases: Any, sums: Any) -> None:
    """The sums over intervals from what `accumulate` stored, with turns, from position `first` on."""
    for i in range(len(starts)):
        low, high = uint64(starts[i] - first), uint64(ends[i] - first)
        frame = (uint64(2) * low + uint64(phases[i])) % uint64(3)  # the sum that reads this phase at the start
        sums[i] = running[uint64(3) * high + frame] - running[uint64(3) * low + frame]


@kernel
def count_intervals(words: Any, starts: Any, ends: Any, phases: Any, counts: Any) -> None:
    for i in range(len(starts)):
        for offset in range(3):
            row = counts[(phases[i] + offset) % 3]
            for t in range(starts[i] + offset, ends[i], 3):
                row[words[uint64(t)]] += 1


@kernel
def sum_windows(words: Any, unknown: int, table: Any, starts: Any, sums: Any) -> None:
    mask = table.shape[1] - 1
    for first in range(0, len(starts), _BLOCK):  # a block's sums do not wait for each other, and share a row
        for offset in range(len(table)):
            row = table[offset]
            for i in range(uint64(first), uint64(min(first + _BLOCK, len(starts)))):
                word = words[uint64(starts[i] + offset)]
                if word != unknown:
                    sums[i] += row[uint64(word & mask)]


@kernel
def find_spans(codes: Any, marks: Any, shortest: int, spans: Any) -> int:
    """The search for spans. It returns their number, and stores as many as there is room for."""
    count = 0
    for last in range(len(codes) - 3, len(codes) - 6, -1):
        end, closed = last + 3, False
        for t in range(last, -1, -3):
            mark = marks[codes[uint64(t)], codes[uint64(t + 1)], codes[uint64(t + 2)]]
            if mark == PLAIN:
                continue
            start = t + 3 if mark == WALL else t
            if mark != CLOSES and end - start >= shortest:
                if count < spans.shape[1]:
                    spans[0, count], spans[1, count] = start, end
                    spans[2, count], spans[3, count] = mark == OPENS, closed
                count += 1
            if mark != OPENS:
                closed = mark == CLOSES
                end = t + 3 if closed else t
    return count
