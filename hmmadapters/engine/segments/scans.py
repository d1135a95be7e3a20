"""Passes over a sequence of four symbols and its words. engine/periodic.py checks what they are given."""

from typing import Any

from numba import uint64

from ..compiling import Kernel, inlined, specialised

PLAIN, OPENS, CLOSES, WALL = range(4)
LANES = 4
_BLOCK = 128


@specialised
def read_words() -> Kernel:
    def loop(codes: Any, width: int, words: Any) -> None:
        unknown = 1 << 2 * width
        word = known = 0
        for t in range(len(codes)):
            word = word << 2 | codes[t] & 3
            known = known + 1 if codes[t] < 4 else 0
            words[t] = word & unknown - 1 if known >= width else unknown

    return loop


@inlined
def _plus(totals: Any, table: Any, phase: int, word: int) -> Any:
    first = uint64((word * 3 + phase) * LANES)  # unsigned indices spare the test for a negative one
    a, b, c, d = totals
    return a + table[first], b + table[first + uint64(1)], c + table[first + uint64(2)], d + table[first + uint64(3)]


@specialised
def sum_intervals() -> Kernel:
    """Compile the sums of LANES tables at once. `table` is (words, 3, LANES), flattened."""

    def loop(words: Any, table: Any, starts: Any, ends: Any, phases: Any, sums: Any) -> None:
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

    return loop


@specialised
def accumulate() -> Kernel:
    """Compile three running sums, as (positions + 1, 3). `table` is (words, rows 0, 1, 2, 0, 1), flattened.

    Sum i reads row i at first. If `turn` is 1, each moves on a row with each position.
    """

    def loop(words: Any, table: Any, turn: int, running: Any) -> None:
        running[0] = running[1] = running[2] = a = b = c = 0.0
        phase = 0
        for t in range(len(running) // 3 - 1):
            row, at = uint64(words[uint64(t)] * 5 + phase), uint64(3 * t + 3)
            a, b, c = a + table[row], b + table[row + uint64(1)], c + table[row + uint64(2)]
            running[at], running[at + uint64(1)], running[at + uint64(2)] = a, b, c
            phase = 0 if phase == 2 else phase + turn

    return loop


@specialised
def subtract_running() -> Kernel:
    """Compile the sums over intervals from what `accumulate` stored, with turns, from position `first` on."""

    def loop(running: Any, first: int, starts: Any, ends: Any, phases: Any, sums: Any) -> None:
        for i in range(len(starts)):
            low, high = uint64(starts[i] - first), uint64(ends[i] - first)
            frame = (uint64(2) * low + uint64(phases[i])) % uint64(3)  # the sum that reads this phase at the start
            sums[i] = running[uint64(3) * high + frame] - running[uint64(3) * low + frame]

    return loop


@specialised
def count_intervals() -> Kernel:
    def loop(words: Any, starts: Any, ends: Any, phases: Any, counts: Any) -> None:
        for i in range(len(starts)):
            for offset in range(3):
                row = counts[(phases[i] + offset) % 3]
                for t in range(starts[i] + offset, ends[i], 3):
                    row[words[uint64(t)]] += 1

    return loop


@specialised
def sum_windows() -> Kernel:
    def loop(words: Any, unknown: int, table: Any, starts: Any, sums: Any) -> None:
        mask = table.shape[1] - 1
        for first in range(0, len(starts), _BLOCK):  # a block's sums do not wait for each other, and share a row
            for offset in range(len(table)):
                row = table[offset]
                for i in range(uint64(first), uint64(min(first + _BLOCK, len(starts)))):
                    word = words[uint64(starts[i] + offset)]
                    if word != unknown:
                        sums[i] += row[uint64(word & mask)]

    return loop


@specialised
def find_spans() -> Kernel:
    """Compile the search for spans. It returns their number, and stores as many as there is room for."""

    def loop(codes: Any, marks: Any, shortest: int, spans: Any) -> int:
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

    return loop
