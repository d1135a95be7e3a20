"""Search a sequence of four symbols for windows that reach a threshold. Twin: `hmmreference.motifs.scan`.

A filter in bytes rules out nearly every window, 64 at a time. It adds up what each pair of neighbours loses against
the best possible pair, rounded down, so it never rules out a hit. What passes is scored in float64.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, read_only
from ..compiling import Kernel, inlined, kernel, specialised
from ..simd.integers import TABLE_SIZE, any_lane, load, lookup, mask_bits, minimum, saturating_add, store, where, zeros

_PATTERN = np.dtype(
    [(name, np.int64) for name in ("width", "n_words", "is_mirrored", "first_term", "first_row", "last_row")]
    + [("threshold", np.float64)]
)
_SLACK = 1e-6  # far above the rounding of a sum of scores, which therefore cannot make the filter lose a hit
LANES = 64
STEP = 4 * LANES  # four sums share one test
BLOCK = 32 * STEP  # windows whose pairs stay in the first-level cache while every pattern reads them
REJECTED = 255  # a loss that has saturated


class Pattern(NamedTuple):
    """A window scores the sum of `terms[i][symbols i - k to i]`, where k is the lesser of i and the order."""

    terms: Sequence[Floats] | Floats
    threshold: float = np.inf


class WindowSearch:
    """With `mirror`, each pattern also reads windows backwards, with symbol s as 3 - s.

    Pattern i is then reported as 2i, or as 2i + 1 when mirrored. A window with a code above 3 is never a hit.
    """

    def __init__(self, patterns: Sequence[Pattern], mirror: bool) -> None:
        flat, records, n_terms, n_rows = [_flattened(terms) for terms, _ in patterns], [], 0, 0
        for (terms, threshold), values in zip(patterns, flat, strict=True):
            width, n_words = len(terms), terms[-1].size
            last_row = n_rows + ((width + 1) // 2 if n_words == 4 else width - 1)
            threshold = max(threshold, -sys.float_info.max)  # -inf is no hit
            records += [(width, n_words, strand, n_terms, n_rows, last_row, threshold) for strand in range(1 + mirror)]
            n_terms, n_rows = n_terms + len(values), last_row
        self._patterns, self._mirror = np.array(records, _PATTERN), bool(mirror)
        self._tables = np.empty((n_rows, 2 * TABLE_SIZE), np.uint8), np.empty(n_rows, np.int64), np.concatenate(flat)
        self.n_patterns, self.longest = len(records), max(records)[0]
        _write_filters(self._patterns, self._tables, np.empty((self.longest, TABLE_SIZE)))

    def find(self, codes: Integers, first: int, last: int) -> tuple[Integers, Integers, Floats]:
        """The starts, patterns and scores of the hits that start from `first` up to `last`, in that order."""
        block = _as_bytes(codes[first : last + self.longest - 1])
        pairs = np.zeros(BLOCK + self.longest + LANES, np.uint8)
        n_starts, count, room = min(last - first, len(block)), 1 << 15, 0
        while count > room:
            keys, scores = np.empty(room := count, np.int64), np.empty(room)
            count = find_windows(self._mirror)(block, n_starts, self._patterns, self._tables, pairs, (keys, scores))
        in_order = np.argsort(keys[:count], kind="stable")  # it merges the runs that are sorted already
        starts, patterns = np.divmod(keys[in_order], self.n_patterns)
        return starts + first, patterns, scores[in_order]

    def scores(self, codes: Integers, n_starts: int) -> Floats:
        """Of the first windows, whatever the thresholds, as (patterns, starts). One that is no hit has -inf."""
        scores = np.empty((self.n_patterns, n_starts))
        score_windows(_as_bytes(codes), self._patterns, self._tables[-1], scores)
        return scores

    def best(self, codes: Integers, starts: Integers, ends: Integers) -> tuple[Floats, Integers, NDArray[np.bool_]]:
        """The score and start of the best window over each interval, and whether it is mirrored.

        They are (intervals, patterns), for a search with `mirror`. Ties go to the plain pattern, then to the left.
        """
        scores, places = (np.empty((len(starts), self.n_patterns), kind) for kind in (np.float64, np.int64))
        best_windows(_as_bytes(codes), starts, ends, self._patterns, self._tables[-1], scores, places)
        is_mirrored = scores[:, 1::2] > scores[:, ::2]
        best = np.maximum(scores[:, 1::2], scores[:, ::2])
        return best, np.where(is_mirrored, places[:, 1::2], places[:, ::2]), is_mirrored


def _as_bytes(codes: Integers) -> Integers:
    """One type of array, so one compiled kernel."""
    return read_only(np.ascontiguousarray(codes, np.uint8))


def _flattened(terms: Sequence[Floats] | Floats) -> Floats:
    return terms.ravel() if isinstance(terms, np.ndarray) else np.concatenate([term.ravel() for term in terms])


@inlined
def _pair_bound(terms: Any, pattern: Any, row: int, offset: int, pair: int) -> float:
    """The most that a row's terms can add, if the window has this pair of symbols at the row's offset."""
    first, width, bound = pattern.first_term, pattern.width, 0.0
    if pattern.n_words == 4:  # independent positions go two to a row, and an odd one has the last
        for position in range(2 * row, min(2 * row + 2, width)):
            at = 4 * position + (pair >> 2 if position == offset else pair & 3)
            bound += terms[first + (4 * width - 1 - at if pattern.is_mirrored else at)]
        return bound
    if pattern.is_mirrored:
        row, pair = width - 2 - row, 15 - ((pair & 3) << 2 | pair >> 2)
    start, size, bound = first, 4, -np.inf
    for _ in range(row + 1):
        start, size = start + size, min(4 * size, pattern.n_words)
    for at in range(start + pair, start + size, TABLE_SIZE):  # over all but the latest symbol of its context
        bound = max(bound, terms[at])
    return bound if row else bound + terms[first + (pair >> 2)]


@kernel
def _write_filters(patterns: Any, tables: Any, gaps: Any) -> None:
    """Give each row its offset in the window and 16 losses in bytes, rounded down, then those of its mirror image."""
    losses, offsets, terms = tables
    for pattern in patterns:
        n_rows, allowed = pattern.last_row - pattern.first_row, 0.0
        for row in range(n_rows):
            offset, best = min(2 * row, max(pattern.width - 2, 0)) if pattern.n_words == 4 else row, -np.inf
            for pair in range(TABLE_SIZE):
                gaps[row, pair] = _pair_bound(terms, pattern, row, offset, pair)
                best = max(best, gaps[row, pair])
            for pair in range(TABLE_SIZE):
                gaps[row, pair] = best - gaps[row, pair]
            offsets[pattern.first_row + row], allowed = offset, allowed + best
        allowed = allowed - pattern.threshold + _SLACK
        scale = (REJECTED - 1) / min(allowed, 1e300)
        for row in range(n_rows):
            for pair in range(TABLE_SIZE):
                loss = min(gaps[row, pair] * scale, REJECTED) if allowed > _SLACK / 2 else REJECTED
                losses[pattern.first_row + row, pattern.is_mirrored * TABLE_SIZE + pair] = int(loss)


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
def find_windows(mirror: bool) -> Kernel:
    """The loop returns the number of hits, and writes those that fit. A key is start * len(patterns) + pattern.

    A step has four sums. With `mirror` two are for each strand, which halves the loads of pairs, the slowest part.
    """
    n_strands = 1 + mirror

    def loop(codes: Any, n_starts: int, patterns: Any, tables: Any, pairs: Any, out: Any) -> int:
        (losses, offsets, terms), (keys, scores) = tables, out
        zero, row_like, count = zeros(np.uint8, LANES), zeros(np.uint8, TABLE_SIZE), 0
        for block in range(0, n_starts, BLOCK):
            size = min(BLOCK, n_starts - block)
            _write_pairs(codes, block, size + len(pairs) - BLOCK - LANES, pairs)
            for index in range(0, len(patterns), n_strands):
                first_row, last_row = np.uint64(patterns[index].first_row), np.uint64(patterns[index].last_row)
                end = min(block + size, len(codes) - patterns[index].width + 1)
                for step in range(0, size, STEP // n_strands):
                    a = b = c = d = zero
                    for row in range(first_row, last_row):
                        table, at = load(losses, (row, 0), row_like), step + offsets[row]
                        low, high = load(pairs, at, zero), load(pairs, at + LANES, zero)
                        a, b = saturating_add(a, lookup(table, low)), saturating_add(b, lookup(table, high))
                        if mirror:
                            table = load(losses, (row, TABLE_SIZE), row_like)
                        else:
                            low, high = load(pairs, at + 2 * LANES, zero), load(pairs, at + 3 * LANES, zero)
                        c, d = saturating_add(c, lookup(table, low)), saturating_add(d, lookup(table, high))
                    if not any_lane(minimum(minimum(a, b), minimum(c, d)) != REJECTED):
                        continue
                    for number, loss in enumerate((a, b, c, d)):
                        strand, vector = divmod(number, 4 // n_strands)
                        pattern, passed = patterns[index + strand], mask_bits(loss != REJECTED)
                        while passed:
                            start = block + step + vector * LANES + np.int64(trailing_zeros(passed))
                            passed &= passed - np.uint64(1)
                            score = _score(codes, start, terms, pattern) if start < end else np.nan
                            if score >= pattern.threshold:
                                if count < len(keys):
                                    keys[count], scores[count] = start * len(patterns) + index + strand, score
                                count += 1
        return count

    return loop


@kernel
def score_windows(codes: Any, patterns: Any, terms: Any, scores: Any) -> None:
    """Fills `scores[pattern, start]`, with minus infinity where there is no whole window of four symbols."""
    for index in range(len(patterns)):
        pattern = patterns[index]
        for start in range(scores.shape[1]):
            score = _score(codes, start, terms, pattern) if start + pattern.width <= len(codes) else np.nan
            scores[index, start] = score if score == score else -np.inf


@kernel
def best_windows(codes: Any, starts: Any, ends: Any, patterns: Any, terms: Any, scores: Any, places: Any) -> None:
    """For each interval and pattern, the best window that overlaps the interval, or spans it if it is empty."""
    for interval in range(len(starts)):
        for index in range(len(patterns)):
            pattern, best, place = patterns[index], -np.inf, -1
            last = min(ends[interval], len(codes) - pattern.width + 1)
            for start in range(max(starts[interval] - pattern.width + 1, 0), last):
                score = _score(codes, start, terms, pattern)
                if score > best:
                    best, place = score, start
            scores[interval, index], places[interval, index] = best, place


@kernel
def translate_letters(text: Any, expected: Any, meanings: Any, codes: Any) -> bool:
    """Code ASCII letters of either case by their low four bits. Returns whether each was `expected` at those bits."""
    like, row_like = zeros(np.uint8, LANES), zeros(np.uint8, TABLE_SIZE)
    letter_table, code_table, wrong = load(expected, 0, row_like), load(meanings, 0, row_like), like
    for step in range(0, len(text), LANES):
        at = min(step, len(text) - LANES)  # the text fills at least one vector
        letters = load(text, at, like)
        wrong = where(lookup(letter_table, letters & 15) == letters | 32, wrong, 1)
        store(codes, at, lookup(code_table, letters & 15))
    return not any_lane(wrong != 0)
