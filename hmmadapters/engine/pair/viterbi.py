"""The best global alignment, in float64.

Extending a gap is free here, so a gap along a row is a running maximum: one pass fills a row. Only the match
scores are kept, and no pointers. The traceback looks outwards for the cell that reproduces a score exactly.

A large pair is cut into tiles. A first pass keeps each tile's top row and left edge, and the traceback fills
again only the tiles that it visits. An edge holds, for each row, the Y gap that comes in and the best state beside it.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numba import uint64

from ...core.arrays import Floats, Integers
from ..compiling import Kernel, inlined, specialised
from ..parallel import map_in_order
from ..simd import vector as v
from ..simd.memory import aligned
from .stripes import LANES, MATCH, X_ALONE, Y_ALONE, Weights, larger, load, mark, store, transpose

WHOLE_CELLS = 3 << 19  # a pair of up to so many cells is one tile, which stays in the processor's caches
TILE_ROWS, TILE_COLUMNS = 256, 512
_TASK_CELLS = 1 << 26


@inlined
def lay_out(table: Any, n_codes: int, y: Any, first: int, width: int, work: Any) -> None:
    """The profile of the columns from `first`. The table has a row for each code of y, and a last one to pad."""
    profile, _, _, places, sources = work
    depth = (n_codes + LANES - 1) // LANES
    for lane in range(LANES):
        for k in range(width):
            j = first + lane * width + k
            places[uint64(j - first)] = k * LANES + lane
            sources[uint64(k * LANES + lane)] = y[uint64(j - 1)] * depth if 0 < j <= len(y) else len(table) - depth
    for d in range(depth):
        for k in range(width):
            s = sources[k * LANES :]
            picks = s[0] + d, s[1] + d, s[2] + d, s[3] + d, s[4] + d, s[5] + d, s[6] + d, s[7] + d
            transpose(table, picks, profile, d * LANES * width + k, width)


@inlined
def gaps_into_lanes(opened: Any, coming: Any) -> Any:
    """The best Y gap that enters each lane, given the best that opens in each and the one that enters the row."""
    y_gap = larger(v.moved(opened, 1, coming), v.moved(opened, 2, coming))
    y_gap = larger(larger(y_gap, coming), v.moved(y_gap, 2, coming))
    return larger(y_gap, v.moved(y_gap, 4, coming))


@inlined
def _fill(x: Any, opening: float, width: int, work: Any, left: Any, right: Any, n_kept: int) -> None:
    """Add a row for each symbol of x to the first row, going round once `n_kept` are in use."""
    profile, rows, x_gaps, _, _ = work
    none = v.splat(-math.inf, v.zeros(LANES))
    peaks, before = none, 0
    for k in range(width):
        peaks = larger(peaks, load(rows, k))
    for i in range(len(x)):
        after = 0 if before == (n_kept - 1) * width else before + width
        scores = x[i] * width
        y_gap, peaks = gaps_into_lanes(peaks + opening, v.splat(left[i, 0], none)), none
        for k in range(width - 1):
            best, y_gap = leave(rows, before + k, x_gaps, k, y_gap, opening)
            match = best + load(profile, scores + k + 1)
            store(rows, after + k + 1, match)
            peaks = larger(peaks, match)
        best, y_gap = leave(rows, before + width - 1, x_gaps, width - 1, y_gap, opening)
        match = v.moved(best, 1, v.splat(left[i, 1], none)) + load(profile, scores)
        store(rows, after, match)
        peaks, before = larger(peaks, match), after
        if len(right):
            right[i, 0], right[i, 1] = v.lane(y_gap, LANES - 1), v.lane(best, LANES - 1)


@inlined
def leave(rows: Any, at: int, x_gaps: Any, k: int, y_gap: Any, opening: float) -> tuple[Any, Any]:
    """The best of a cell's three states, and Y in the next column. X moves on to the next row."""
    match, x_gap = load(rows, at), load(x_gaps, k)
    opened = match + opening
    store(x_gaps, k, larger(x_gap, opened))
    return larger(larger(match, x_gap), y_gap), larger(y_gap, opened)


@inlined
def cell(table: Any, row_start: int, place: int) -> float:
    return table[uint64(row_start + (place >> 3)), uint64(place & 7)]


@inlined
def _ending(i: int, j: int, opening: float, closing: float, width: int, work: Any, y_gap: float) -> float:
    """The score of ending in row i and column j, given the Y gap that enters the row."""
    _, rows, x_gaps, places, _ = work
    last, k, lane = i * width, places[j] >> 3, places[j] & 7
    peaks = before_k = v.splat(-math.inf, v.zeros(LANES))
    for at in range(width):
        before_k = peaks if at == k else before_k
        peaks = larger(peaks, load(rows, last + at))
    for earlier in range(lane + 1):
        y_gap = max(y_gap, v.lane(peaks if earlier < lane else before_k, earlier) + opening)
    return max(cell(rows, last, places[j]), max(y_gap, cell(x_gaps, 0, places[j])) + closing)


@inlined
def _trace(x: Any, j: int, opening: float, width: int, work: Any, left: Any, path: Any, cursor: Any) -> Any:
    """Follow the path out of a tile, from column j of its last row. Return the row, the column and the cursor.

    That holds where the path starts so far; the gap that it is in, if any; the score to explain; and what was
    added to a match and to a gap to reach that score.
    """
    profile, rows, _, places, _ = work
    start, gap, target, after_match, after_gap = cursor
    i = len(x)
    while i > 0 and j >= 0:
        score = cell(rows, i * width, places[uint64(j)])
        if gap != MATCH or score + after_match != target:
            up, back = -1 if gap == Y_ALONE else i, -1 if gap == X_ALONE else j
            state, length = MATCH, 0 if gap == MATCH else -1
            while state == MATCH and length < max(up, back):
                length += 1
                if length <= up and cell(rows, (i - length) * width, places[j]) + opening + after_gap == target:
                    state = X_ALONE
                elif length <= back and cell(rows, i * width, places[j - length]) + opening + after_gap == target:
                    state = Y_ALONE
            if state == MATCH and back >= 0 and left[i, 0] + after_gap == target:
                return i, -1, (mark(path, start, Y_ALONE, j + 1), Y_ALONE, target, after_match, after_gap)
            if state == MATCH:
                return 0, j, (mark(path, start, X_ALONE, i), X_ALONE, target, after_match, after_gap)
            start, gap = mark(path, start, state, length), MATCH
            i, j = (i - length, j) if state == X_ALONE else (i, j - length)
            score = cell(rows, i * width, places[j])
            if i == 0:
                return 0, j, (start, gap, score, 0.0, 0.0)
        start -= 1
        path[uint64(start)] = MATCH
        target = score
        after_match = after_gap = cell(profile, x[uint64(i - 1)] * width, places[uint64(j)])
        i, j = i - 1, j - 1
    return i, j, (start, gap, target, after_match, after_gap)


@specialised
def align_many() -> Kernel:
    """Compile the alignment of chosen pairs. A path ends where its pair does in `codes`.

    `shapes` has each pair's tile: its rows, even unless it is the only one, and its vectors.
    The first edge is all minus infinity.
    """

    def loop(weights: Any, data: Any, chosen: Any, shapes: Any, work: Any, kept: Any, results: Any) -> None:
        (table, n_codes, opening, closing), (codes, bounds) = weights, data
        (tops, edges), (scores, paths, starts) = kept, results
        rows, x_gaps, none = work[1], work[2], v.splat(-math.inf, v.zeros(LANES))
        for pair in chosen:
            first, middle, end = bounds[2 * pair], bounds[2 * pair + 1], bounds[2 * pair + 2]
            x, y = codes[first : middle + 1], codes[middle:end]  # a spare row after x brings out its last edge
            i, j, height, width = middle - first, len(y), shapes[pair, 0], shapes[pair, 1]
            n_blocks, laid_out = (i - 1) // height + 1, j // (width * LANES)
            for strip in range(laid_out + 1):
                lay_out(table, n_codes, y, strip * width * LANES, width, work)
                for k in range(width):
                    store(rows, k, none)
                    store(x_gaps, k, none)
                rows[0, 0] = -math.inf if strip else 0.0
                for block in range(n_blocks):
                    saved, top, is_last = (strip * n_blocks + block) * 2 * width, block * height, block == n_blocks - 1
                    for k in range(width):
                        store(tops, saved + k, load(rows, k))
                        store(tops, saved + width + k, load(x_gaps, k))
                    if not (is_last and strip == laid_out):
                        part = x[top : top + height + is_last]
                        _fill(part, opening, width, work, edges[strip, top:], edges[strip + 1, top:], 2)

            cursor = (end, MATCH, math.nan, 0.0, closing)
            while i > 0 and cursor[2] != -math.inf:
                strip, block = j // (width * LANES), (i - 1) // height
                saved, top, side = (strip * n_blocks + block) * 2 * width, block * height, strip * width * LANES
                if strip != laid_out:
                    lay_out(table, n_codes, y, side, width, work)
                    laid_out = strip
                for k in range(width):
                    store(rows, k, load(tops, saved + k))
                    store(x_gaps, k, load(tops, saved + width + k))
                left = edges[strip, top:]
                _fill(x[top:i], opening, width, work, left, left[:0], height + 1)
                if math.isnan(cursor[2]):
                    scores[pair] = _ending(i - top, j - side, opening, closing, width, work, left[i - top, 0])
                    cursor = (end, cursor[1], scores[pair], 0.0, closing)
                if scores[pair] > -math.inf:
                    i, j, cursor = _trace(x[top:i], j - side, opening, width, work, left, paths, cursor)
                    i, j = i + top, j + side
            starts[pair] = mark(paths, cursor[0], Y_ALONE, j)

    return loop


def best_paths(
    weights: Weights, codes: Integers, bounds: Integers, threads: int | None
) -> tuple[Floats, list[Integers]]:
    """Scores and paths for sequences laid end to end, x and y in turn. A path that scores -inf means nothing."""
    n, columns = bounds[1::2] - bounds[:-1:2], bounds[2::2] - bounds[1::2] + 1
    is_large = n * columns > WHOLE_CELLS
    n_strips = np.where(is_large, -(-columns // TILE_COLUMNS), 1)
    heights, widths = np.where(is_large, TILE_ROWS, n), -(-columns // (n_strips * LANES))
    shapes, n_saved = np.stack([heights, widths], axis=1), -(-n // heights) * n_strips * 2 * widths
    table, data = by_code_of_y(weights.table), (codes.astype(np.int32), bounds)
    scores, paths, starts = np.empty(len(n)), np.empty(len(codes), np.int8), np.empty(len(n), np.int64)

    def align(chosen: Integers) -> None:
        width, n_codes = widths[chosen].max(), len(weights.table)
        sizes = (n_codes + LANES) * width, ((heights[chosen] + 1) * widths[chosen]).max(), width
        work = (*(aligned(size, LANES) for size in sizes), *np.empty((2, width * LANES), np.int64))
        edges = np.empty((n_strips[chosen[0]] + 1, n[chosen].max() + 1, 2))
        edges[0] = -np.inf
        kept, costs = (aligned(n_saved[chosen].max(), LANES), edges), (table, n_codes, weights.opening, weights.closing)
        align_many()(costs, data, chosen, shapes, work, kept, (scores, paths, starts))

    tasks = tasks_of(np.flatnonzero(~is_large), n * columns)
    list(map_in_order(align, [*np.flatnonzero(is_large)[:, None], *tasks], threads))
    return scores, [paths[start:end] for start, end in zip(starts.tolist(), bounds[2::2].tolist(), strict=True)]


def tasks_of(pairs: Integers, cells: Integers) -> list[Integers]:
    """Runs of those pairs, each worth a thread's while."""
    cuts = np.flatnonzero(np.diff(np.cumsum(cells[pairs]) // _TASK_CELLS)) + 1
    return [pairs[first:end] for first, end in pairwise([0, *cuts, len(pairs)]) if end > first]


def heaviest_matches(gains: Floats) -> Integers:
    """The path whose matches have the largest sum of gains, by position in x and y.

    Unlike gaps that adjoin could be traded for a match, so where no gain is negative, forbidding them loses nothing.
    """
    n, m = gains.shape
    positions = np.concatenate([np.arange(n), np.arange(m)])
    return best_paths(Weights(gains, 0.0, 0.0), positions, np.array([0, n, n + m]), 1)[1][0]


def by_code_of_y(table: Floats) -> Floats:
    """Transposed, in whole vectors, with a last row that allows no match."""
    n_x, n_y = table.shape
    padded = aligned(n_y + 1, -(-n_x // LANES) * LANES)
    padded[:-1, :n_x], padded[:-1, n_x:], padded[-1] = table.T, -np.inf, -np.inf
    return padded.reshape(-1, LANES)
