"""The best alignment, in float64.

Extending a gap is free here, so a gap along a row is a running maximum: one pass fills a row. Only the match
scores are kept, and no pointers. The traceback looks outwards for the cell that reproduces a score exactly.
"""

import math
from typing import Any

from numba import uint64

from .. import vector as v
from ..compiling import Kernel, inlined, specialised
from .stripes import LANES, MATCH, X_ALONE, Y_ALONE, mark, moved, vectors_for


@inlined
def _fill(profile: Any, x: Any, opening: float, rows: Any, x_gaps: Any, width: int, n_kept: int) -> None:
    """Add a row for each symbol of x to the first of `rows`, going round once `n_kept` are in use."""
    none = v.splat(-math.inf, v.zeros(LANES))
    peaks, before = none, 0
    for k in range(width):
        peaks = v.maximum(peaks, v.load(rows, k, 0, none))
    for i in range(len(x)):
        after = 0 if before == (n_kept - 1) * width else before + width
        scores = x[i] * width
        y_gap = moved(peaks, 1, none)
        y_gap = v.maximum(y_gap, moved(peaks, 2, none))
        y_gap = v.maximum(y_gap, moved(y_gap, 2, none))
        y_gap = v.maximum(y_gap, moved(y_gap, 4, none)) + opening
        peaks = none
        for k in range(width - 1):
            best, y_gap = _leave(rows, before + k, x_gaps, k, y_gap, opening)
            match = best + v.load(profile, scores + k + 1, 0, none)
            v.store(rows, after + k + 1, 0, match)
            peaks = v.maximum(peaks, match)
        best, _ = _leave(rows, before + width - 1, x_gaps, width - 1, y_gap, opening)
        match = moved(best, 1, none) + v.load(profile, scores, 0, none)
        v.store(rows, after, 0, match)
        peaks, before = v.maximum(peaks, match), after


@inlined
def _leave(rows: Any, at: int, x_gaps: Any, k: int, y_gap: Any, opening: float) -> tuple[Any, Any]:
    """The best of a cell's three states, and Y in the next column. X moves on to the next row."""
    match, x_gap = v.load(rows, at, 0, y_gap), v.load(x_gaps, k, 0, y_gap)
    opened = match + opening
    v.store(x_gaps, k, 0, v.maximum(x_gap, opened))
    return v.maximum(v.maximum(match, x_gap), y_gap), v.maximum(y_gap, opened)


@inlined
def _cell(table: Any, row_start: int, place: int) -> float:
    return table[uint64(row_start + (place >> 3)), uint64(place & 7)]


@inlined
def _ending(rows: Any, last: int, x_gaps: Any, places: Any, m: int, opening: float, closing: float) -> float:
    """The score of the whole alignment, from the last row. No match lies beyond column m."""
    y_gap = -math.inf
    for j in range(m):
        y_gap = max(y_gap, _cell(rows, last, places[j]))
    return max(_cell(rows, last, places[m]), max(y_gap + opening, _cell(x_gaps, 0, places[m])) + closing)


@inlined
def _trace(profile: Any, x: Any, opening: float, rows: Any, width: int, places: Any, path: Any, cursor: Any) -> Any:
    """Follow the path up to the first of `rows`, and return the cursor for the rows before.

    It holds the column, where the path starts so far, the score to explain, and what was added to a match and
    to a gap to reach that score; NaN for a match, in a gap in X that crosses into earlier rows.
    """
    j, start, target, after_match, after_gap = cursor
    i = len(x)
    while i > 0:
        score = _cell(rows, i * width, places[j])
        if score + after_match != target:
            state, length = MATCH, 0
            reach = 0 if math.isnan(after_match) else j
            while state == MATCH and length < max(i, reach):
                length += 1
                if length <= i and _cell(rows, (i - length) * width, places[j]) + opening + after_gap == target:
                    state = X_ALONE
                elif length <= reach and _cell(rows, i * width, places[j - length]) + opening + after_gap == target:
                    state = Y_ALONE
            if state == MATCH:
                return j, mark(path, start, X_ALONE, i), target, math.nan, after_gap
            start = mark(path, start, state, length)
            i, j = (i - length, j) if state == X_ALONE else (i, j - length)
            score = _cell(rows, i * width, places[j])
            if i == 0:
                return j, start, score, 0.0, math.nan
        start -= 1
        path[start] = MATCH
        target = score
        after_match = after_gap = _cell(profile, x[i - 1] * width, places[j])
        i, j = i - 1, j - 1
    return j, start, target, after_match, after_gap


@specialised
def sweep_block() -> Kernel:
    """Compile the filling of some rows of one pair. It returns the score of ending there."""

    def loop(profile: Any, x: Any, opening: float, closing: float, rows: Any, x_gaps: Any, places: Any) -> float:
        width = len(x_gaps)
        n_kept = len(rows) // width
        _fill(profile, x, opening, rows, x_gaps, width, n_kept)
        return _ending(rows, len(x) % n_kept * width, x_gaps, places, len(places) - 1, opening, closing)

    return loop


@specialised
def trace_block() -> Kernel:
    def loop(profile: Any, x: Any, opening: float, rows: Any, places: Any, path: Any, cursor: Any) -> Any:
        return _trace(profile, x, opening, rows, vectors_for(len(places) - 1), places, path, cursor)

    return loop


@inlined
def _lay_out(table: Any, y: Any, width: int, places: Any, striped: Any, profile: Any) -> None:
    """The table's last column pads the rows."""
    for lane in range(LANES):
        for k in range(width):
            j = lane * width + k
            places[uint64(j)] = k * LANES + lane
            striped[uint64(k * LANES + lane)] = y[uint64(j - 1)] if 0 < j <= len(y) else table.shape[1] - 1
    for symbol in range(len(table)):
        for k in range(width):
            for lane in range(LANES):
                profile[uint64(symbol * width + k), lane] = table[symbol, uint64(striped[uint64(k * LANES + lane)])]


@specialised
def align_many() -> Kernel:
    """Compile the alignment of pairs whose rows all fit. A path ends where its pair does in `codes`."""

    def loop(weights: Any, codes: Any, bounds: Any, chosen: Any, work: Any, results: Any) -> None:
        table, opening, closing = weights
        profile, rows, x_gaps, places, striped = work
        scores, paths, starts = results
        none = v.splat(-math.inf, v.zeros(LANES))
        for pair in chosen:
            first, middle, end = bounds[2 * pair], bounds[2 * pair + 1], bounds[2 * pair + 2]
            x, y = codes[first:middle], codes[middle:end]
            width = vectors_for(len(y))
            _lay_out(table, y, width, places, striped, profile)
            for k in range(width):
                v.store(rows, k, 0, none)
                v.store(x_gaps, k, 0, none)
            rows[0, 0] = 0.0
            _fill(profile, x, opening, rows, x_gaps, width, len(x) + 1)
            scores[pair] = score = _ending(rows, len(x) * width, x_gaps, places, len(y), opening, closing)
            if score > -math.inf:
                cursor = _trace(profile, x, opening, rows, width, places, paths, (len(y), end, score, 0.0, closing))
                starts[pair] = mark(paths, cursor[1], Y_ALONE, cursor[0])

    return loop
