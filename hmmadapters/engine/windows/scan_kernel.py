"""Find the windows that reach a threshold, over four symbols. Twin: `hmmreference.motifs.scan`.

A filter in bytes rules out nearly every window, 64 at a time. It adds up what each pair of neighbours loses against
the best possible pair, rounded down, so it never rules out a hit. What passes is scored in float64.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..compiling import Kernel, inlined, specialised
from ..simd.integers import TABLE_SIZE, any_lane, load, lookup, mask_bits, minimum, saturating_add, store, where, zeros

LANES = 64
STEP = 4 * LANES  # four sums share each table, and one test
BLOCK = 32 * STEP  # windows whose pairs stay in the first-level cache while every pattern reads them
REJECTED = 255  # a loss that has saturated


@inlined
def _write_pairs(codes: Any, first: int, count: int, pairs: Any) -> None:
    like, done = zeros(np.uint8, LANES), 0
    while done < count and first + done + LANES < len(codes):
        store(pairs, done, (load(codes, first + done, like) & 3) << 2 | load(codes, first + done + 1, like) & 3)
        done += LANES
    for at in range(first + done, min(first + count, len(codes))):
        pairs[at - first] = (codes[at] & 3) << 2 | codes[min(at + 1, len(codes) - 1)] & 3


@inlined
def _score(codes: Any, start: Any, terms: Any, pattern: Any) -> float:
    """A mirrored pattern reads the window backwards, with symbol s as 3 - s. NaN if any code is above 3."""
    total, word, seen, place, size = 0.0, 0, 0, pattern.first_term, 4
    at, step, flip = (start + pattern.width - 1, -1, 3) if pattern.is_mirrored else (start, 1, 0)
    for _ in range(pattern.width):
        code: Any = np.int64(codes[np.uint64(at)])
        seen |= code
        word = (word << 2 | (code & 3) ^ flip) & (size - 1)
        total += terms[np.uint64(place + word)]
        at, place, size = at + step, place + size, min(4 * size, pattern.n_words)
    return total if seen < 4 else np.nan


@specialised
def find_windows() -> Kernel:
    """The loop returns the number of hits, and writes those that fit. A key is start * len(patterns) + pattern."""

    def loop(
        codes: Any,
        n_starts: int,
        patterns: Any,
        losses: Any,
        offsets: Any,
        terms: Any,
        pairs: Any,
        keys: Any,
        scores: Any,
    ) -> int:
        zero, row_like, count = zeros(np.uint8, LANES), zeros(np.uint8, TABLE_SIZE), 0
        for block in range(0, n_starts, BLOCK):
            size = min(BLOCK, n_starts - block)
            _write_pairs(codes, block, size + len(pairs) - BLOCK - LANES, pairs)
            for index in range(len(patterns)):
                pattern = patterns[index]
                first_row, last_row = np.uint64(pattern.first_row), np.uint64(pattern.last_row)
                end = min(block + size, len(codes) - pattern.width + 1)
                for step in range(0, size, STEP):
                    a = b = c = d = zero
                    for row in range(first_row, last_row):
                        table, at = load(losses, (row, 0), row_like), step + offsets[row]
                        a = saturating_add(a, lookup(table, load(pairs, at, zero)))
                        b = saturating_add(b, lookup(table, load(pairs, at + LANES, zero)))
                        c = saturating_add(c, lookup(table, load(pairs, at + 2 * LANES, zero)))
                        d = saturating_add(d, lookup(table, load(pairs, at + 3 * LANES, zero)))
                    if not any_lane(minimum(minimum(a, b), minimum(c, d)) != REJECTED):
                        continue
                    first = block + step
                    for loss in (a, b, c, d):
                        passed = mask_bits(loss != REJECTED)
                        while passed:
                            start = first + np.int64(trailing_zeros(passed))
                            passed &= passed - np.uint64(1)
                            score = _score(codes, start, terms, pattern) if start < end else np.nan
                            if score >= pattern.threshold:
                                if count < len(keys):
                                    keys[count], scores[count] = start * len(patterns) + index, score
                                count += 1
                        first += LANES
        return count

    return loop


@specialised
def score_windows() -> Kernel:
    """Fills `scores[pattern, start]`, with minus infinity where there is no whole window of four symbols."""

    def loop(codes: Any, patterns: Any, terms: Any, scores: Any) -> None:
        for index in range(len(patterns)):
            pattern = patterns[index]
            for start in range(scores.shape[1]):
                score = _score(codes, start, terms, pattern) if start + pattern.width <= len(codes) else np.nan
                scores[index, start] = score if score == score else -np.inf

    return loop


@specialised
def best_windows() -> Kernel:
    """For each interval and pattern, the best window that overlaps the interval, or spans it if it is empty."""

    def loop(codes: Any, starts: Any, ends: Any, patterns: Any, terms: Any, scores: Any, places: Any) -> None:
        for interval in range(len(starts)):
            for index in range(len(patterns)):
                pattern, best, place = patterns[index], -np.inf, -1
                last = min(ends[interval], len(codes) - pattern.width + 1)
                for start in range(max(starts[interval] - pattern.width + 1, 0), last):
                    score = _score(codes, start, terms, pattern)
                    if score > best:
                        best, place = score, start
                scores[interval, index], places[interval, index] = best, place

    return loop


@specialised
def translate_letters() -> Kernel:
    """Code ASCII letters of either case by their low four bits. Returns whether each was `expected` at those bits."""

    def loop(text: Any, expected: Any, meanings: Any, codes: Any) -> bool:
        like, row_like = zeros(np.uint8, LANES), zeros(np.uint8, TABLE_SIZE)
        letter_table, code_table, wrong = load(expected, 0, row_like), load(meanings, 0, row_like), like
        for step in range(0, len(text), LANES):
            at = min(step, len(text) - LANES)  # the text fills at least one vector
            letters = load(text, at, like)
            wrong = where(lookup(letter_table, letters & 15) == letters | 32, wrong, 1)
            store(codes, at, lookup(code_table, letters & 15))
        return not any_lane(wrong != 0)

    return loop
