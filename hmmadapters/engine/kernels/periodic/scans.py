"""Passes over a sequence of four symbols and its words. engine/periodic.py checks what they are given."""

from typing import Any

from numba import uint64

from ..compiling import Kernel, inlined, specialised

PLAIN, OPENS, CLOSES, WALL = range(4)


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
def _periodic_sum(words: Any, table: Any, start: int, end: int, phase: int) -> float:
    total = 0.0
    while start < end and phase:
        total += table[phase, words[start]]
        start, phase = start + 1, (phase + 1) % 3
    while start + 3 <= end:  # unsigned indices spare the test for a negative one
        total += (
            table[0, words[uint64(start)]] + table[1, words[uint64(start + 1)]] + table[2, words[uint64(start + 2)]]
        )
        start += 3
    for phase in range(end - start):
        total += table[phase, words[start + phase]]
    return total


@specialised
def sum_intervals() -> Kernel:
    def loop(words: Any, table: Any, starts: Any, ends: Any, phases: Any, sums: Any) -> None:
        for i in range(len(starts)):
            extends = i > 0 and ends[i] == ends[i - 1] and starts[i] <= starts[i - 1]
            extends = extends and (phases[i] + starts[i - 1] - starts[i]) % 3 == phases[i - 1]
            end, rest = (starts[i - 1], sums[i - 1]) if extends else (ends[i], 0.0)
            sums[i] = rest + _periodic_sum(words, table, starts[i], end, phases[i])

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
    def loop(words: Any, table: Any, starts: Any, sums: Any) -> None:
        for i in range(len(starts)):
            total = 0.0
            for offset in range(len(table)):
                total += table[uint64(offset), words[uint64(starts[i] + offset)]]
            sums[i] = total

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
