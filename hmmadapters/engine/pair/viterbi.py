"""The best global, semi-global or local alignment, in float64.

Extending a gap is free here, so a gap along a row is a running maximum: one pass fills a row. Only the match
scores are kept, and no pointers. The traceback looks outwards for the cell that reproduces a score exactly.

A large pair is cut into tiles. A first pass keeps each tile's top row and left edge, and the traceback fills
again only the tiles that it visits. An edge holds, for each row, the Y gap that comes in and the best state beside it.

`flanks` is None for a global alignment. Otherwise it has the weight of a flanking letter, and whether the alignment is
local. A first match then adds the weight of the letters before it, of which those of y follow the X gaps in `work`.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numba import uint64

from ...core.arrays import Floats, Integers
from ..compiling import inlined, kernel
from ..parallel import map_in_order
from ..simd import vector as v
from ..simd.memory import aligned
from .stripes import LANES, MATCH, X_ALONE, Y_ALONE, Mode, Weights, larger, load, mark, store, transpose

WHOLE_CELLS = 3 << 19  # a pair of up to so many cells is one tile, which stays in the processor's caches
TILE_ROWS, TILE_COLUMNS = 256, 512
_TASK_CELLS = 1 << 26
_STARTED = -1  # in place of a gap's kind, once a traceback has found the first match


@inlined
def _lay_out(table: Any, n_codes: int, y: Any, first: int, width: int, work: Any) -> None:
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
def _gaps_into_lanes(opened: Any, coming: Any) -> Any:
    """The best Y gap that enters each lane, given the best that opens in each and the one that enters the row."""
    y_gap = larger(v.moved(opened, 1, coming), v.moved(opened, 2, coming))
    y_gap = larger(larger(y_gap, coming), v.moved(y_gap, 2, coming))
    return larger(y_gap, v.moved(y_gap, 4, coming))


@inlined
def _fill(x: Any, opening: float, tile: Any, work: Any, left: Any, right: Any, n_kept: int, flanks: Any) -> Any:
    """Add a row for each symbol of x to the first row, going round once `n_kept` are in use.

    With flanks, returns the best last match less the weight of all the letters up to it as flanks, and its row.
    """
    (profile, rows, x_gaps, places, _), (top, side, width, n, m) = work, tile
    none = v.splat(-math.inf, v.zeros(LANES))
    peaks, before, best_end, best_row = none, 0, -math.inf, 0
    for k in range(width):
        peaks = larger(peaks, load(rows, k))
    for i in range(len(x)):
        after = 0 if before == (n_kept - 1) * width else before + width
        scores, entering, ends = x[i] * width, none, none
        if flanks is not None:
            if flanks[1] or top + i == 0:
                entering = v.splat((top + i) * flanks[0], none)
            elif side == 0:
                x_gaps[0, 0] = (top + i) * flanks[0]  # a start before y
        y_gap, peaks = _gaps_into_lanes(peaks + opening, v.splat(left[i, 0], none)), none
        for k in range(width - 1):
            best, y_gap = _leave(rows, before + k, x_gaps, k, y_gap, opening)
            if flanks is not None:
                best = larger(best, load(x_gaps, width + k) + entering)
            match = best + load(profile, scores + k + 1)
            store(rows, after + k + 1, match)
            peaks = larger(peaks, match)
            if flanks is not None:
                ends = larger(ends, match - load(x_gaps, width + k + 1))
        best, y_gap = _leave(rows, before + width - 1, x_gaps, width - 1, y_gap, opening)
        if flanks is not None:
            best = larger(best, load(x_gaps, 2 * width - 1) + entering)
        match = v.moved(best, 1, v.splat(left[i, 1], none)) + load(profile, scores)
        store(rows, after, match)
        peaks, before = larger(peaks, match), after
        if len(right):
            right[i, 0], right[i, 1] = v.lane(y_gap, LANES - 1), v.lane(best, LANES - 1)
        if flanks is not None:
            row, end = top + i + 1, -math.inf
            if row == n or (flanks[1] and row < n):
                end = v.lane_max(larger(ends, match - load(x_gaps, width)))
            elif row < n and m - side < width * LANES:
                end = _cell(rows, after, places[m - side]) - m * flanks[0]
            if end - row * flanks[0] > best_end:
                best_end, best_row = end - row * flanks[0], row
    return best_end, best_row


@inlined
def _leave(rows: Any, at: int, x_gaps: Any, k: int, y_gap: Any, opening: float) -> tuple[Any, Any]:
    """The best of a cell's three states, and Y in the next column. X moves on to the next row."""
    match, x_gap = load(rows, at), load(x_gaps, k)
    opened = match + opening
    store(x_gaps, k, larger(x_gap, opened))
    return larger(larger(match, x_gap), y_gap), larger(y_gap, opened)


@inlined
def _cell(table: Any, row_start: int, place: int) -> float:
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
    return max(_cell(rows, last, places[j]), max(y_gap, _cell(x_gaps, 0, places[j])) + closing)


@inlined
def _last_match(i: int, tile: Any, work: Any, is_local: bool) -> int:
    """The column of a tile's row i in which an alignment with flanks ends best."""
    (_, rows, x_gaps, places, _), (top, side, width, n, m) = work, tile
    best, column = -math.inf, 0
    for j in range(0 if is_local or top + i == n else m - side, min(width * LANES, m - side + 1)):
        score = _cell(rows, i * width, places[j]) - _cell(x_gaps, width, places[j])
        if score > best:
            best, column = score, j
    return column


@inlined
def _trace(x: Any, j: int, opening: float, tile: Any, work: Any, left: Any, path: Any, cursor: Any, flanks: Any) -> Any:
    """Follow the path out of a tile, from column j of its last row. Return the row, the column and the cursor.

    That holds where the path starts so far; the gap that it is in, if any; the score to explain; and what was
    added to a match and to a gap to reach that score.
    """
    (profile, rows, x_gaps, places, _), (top, side, width, _, _) = work, tile
    start, gap, target, after_match, after_gap = cursor
    i = len(x)
    while i > 0 and j >= 0:
        if flanks is not None:
            entry = _cell(x_gaps, width, places[uint64(j)]) + (top + i) * flanks[0]
            if gap == MATCH and (flanks[1] or side + j == 0) and entry + after_gap == target:
                return i, j, (start, _STARTED, target, after_match, after_gap)
        score = _cell(rows, i * width, places[uint64(j)])
        if gap != MATCH or score + after_match != target:
            up, back = -1 if gap == Y_ALONE else i, -1 if gap == X_ALONE else j
            state, length = MATCH, 0 if gap == MATCH else -1
            while state == MATCH and length < max(up, back):
                length += 1
                if length <= up and _cell(rows, (i - length) * width, places[j]) + opening + after_gap == target:
                    state = X_ALONE
                elif length <= back and _cell(rows, i * width, places[j - length]) + opening + after_gap == target:
                    state = Y_ALONE
            if state == MATCH and back >= 0 and left[i, 0] + after_gap == target:
                return i, -1, (mark(path, start, Y_ALONE, j + 1), Y_ALONE, target, after_match, after_gap)
            if state == MATCH:
                return 0, j, (mark(path, start, X_ALONE, i), X_ALONE, target, after_match, after_gap)
            start, gap = mark(path, start, state, length), MATCH
            i, j = (i - length, j) if state == X_ALONE else (i, j - length)
            score = _cell(rows, i * width, places[j])
            if i == 0:
                return 0, j, (start, gap, score, 0.0, -math.inf)
        start -= 1
        path[uint64(start)] = MATCH
        target = score
        after_match = after_gap = _cell(profile, x[uint64(i - 1)] * width, places[uint64(j)])
        i, j = i - 1, j - 1
    return i, j, (start, gap, target, after_match, after_gap)


@inlined
def _lay_out_strip(weights: Any, y: Any, side: int, width: int, work: Any, flanks: Any) -> None:
    _lay_out(weights[0], weights[1], y, side, width, work)
    if flanks is not None:
        for k in range(width):
            store(work[2], width + k, (v.lane_numbers(v.zeros(LANES)) * width + (side + k)) * flanks[0])


@kernel
def align_many(weights: Any, flanks: Any, data: Any, chosen: Any, work: Any, kept: Any, results: Any) -> None:
    """The alignment of chosen pairs. A path ends where its pair does in `codes`.

    `shapes` has each pair's tile: its rows, even unless it is the only one, and its vectors.
    The first edge is all minus infinity. `starts` gets where a path starts: in `paths`, in x and in y.
    """
    (_, _, opening, closing), (codes, bounds, shapes) = weights, data
    (tops, edges), (scores, paths, starts) = kept, results
    rows, x_gaps, none = work[1], work[2], v.splat(-math.inf, v.zeros(LANES))
    for pair in chosen:
        first, middle, end = bounds[2 * pair], bounds[2 * pair + 1], bounds[2 * pair + 2]
        x, y = codes[first : middle + 1], codes[middle:end]  # a spare row after x brings out its last edge
        n, m, height, width = middle - first, len(y), shapes[pair, 0], shapes[pair, 1]
        n_blocks, laid_out = (n - 1) // height + 1, m // (width * LANES)
        i, j, best_end, is_whole = n, m, -math.inf, n_blocks == 1 and laid_out == 0
        for strip in range(laid_out + 1):
            side = strip * width * LANES
            _lay_out_strip(weights, y, side, width, work, flanks)
            for k in range(width):
                store(rows, k, none)
                store(x_gaps, k, none)
            if flanks is None:
                rows[0, 0] = -math.inf if strip else 0.0
            for block in range(n_blocks):
                saved, top, is_last = (strip * n_blocks + block) * 2 * width, block * height, block == n_blocks - 1
                for k in range(width):
                    store(tops, saved + k, load(rows, k))
                    store(tops, saved + width + k, load(x_gaps, k))
                if flanks is not None or not (is_last and strip == laid_out):
                    part, tile = (
                        x[top : min(top + height + is_last, n + (strip < laid_out))],
                        (top, side, width, n, m),
                    )
                    left, right, n_kept = (
                        edges[strip, top:],
                        edges[strip + 1, top:],
                        2 if flanks is None or not is_whole else height + 1,
                    )
                    score, row = _fill(part, opening, tile, work, left, right, n_kept, flanks)
                    if score > best_end:
                        best_end, i, j = score, row, side
        cursor = (end, MATCH, math.nan, 0.0, closing)
        while i > 0 and cursor[1] != _STARTED and cursor[2] != -math.inf:
            strip, block = j // (width * LANES), (i - 1) // height
            saved, top, side = (strip * n_blocks + block) * 2 * width, block * height, strip * width * LANES
            left, tile = edges[strip, top:], (top, side, width, n, m)
            if strip != laid_out:
                _lay_out_strip(weights, y, side, width, work, flanks)
                laid_out = strip
            if flanks is None or not is_whole:
                for k in range(width):
                    store(rows, k, load(tops, saved + k))
                    store(x_gaps, k, load(tops, saved + width + k))
                _fill(x[top:i], opening, tile, work, left, left[:0], height + 1, flanks)
            if math.isnan(cursor[2]):
                if flanks is None:
                    scores[pair] = _ending(i - top, j - side, opening, closing, width, work, left[i - top, 0])
                    cursor = (end, cursor[1], scores[pair], 0.0, closing)
                else:
                    j = side + _last_match(i - top, tile, work, flanks[1])
                    cursor = (end, cursor[1], _cell(rows, (i - top) * width, work[3][j - side]), 0.0, -math.inf)
                    scores[pair] = cursor[2] + (n - i + m - j) * flanks[0]
            if scores[pair] > -math.inf:
                i, j, cursor = _trace(x[top:i], j - side, opening, tile, work, left, paths, cursor, flanks)
                i, j = i + top, j + side
        if flanks is None:
            starts[pair, 0] = mark(paths, cursor[0], Y_ALONE, j)
        else:
            starts[pair, 0], starts[pair, 1], starts[pair, 2] = cursor[0], i, j


def best_paths(
    weights: Weights, codes: Integers, bounds: Integers, threads: int | None
) -> tuple[Floats, list[Integers], Integers]:
    """Scores, paths and their starts in x and y, for sequences laid end to end, x and y in turn.

    Unless it is global, a path runs from its first match to its last. One that scores -inf means nothing.
    """
    n, columns = bounds[1::2] - bounds[:-1:2], bounds[2::2] - bounds[1::2] + 1
    is_large = n * columns > WHOLE_CELLS
    # A read in a longer sequence is quicker in strips too, since its traceback visits few of them.
    is_tiled = is_large | ((columns > 2 * TILE_COLUMNS) & (weights.mode != "global"))
    n_strips = np.where(is_tiled, -(-columns // TILE_COLUMNS), 1)
    heights, widths = np.where(is_tiled, TILE_ROWS, n), -(-columns // (n_strips * LANES))
    shapes, n_saved = np.array([heights, widths]).T.copy(), -(-n // heights) * n_strips * 2 * widths
    table, data = _by_code_of_y(weights.table), (codes.astype(np.int32), bounds, shapes)
    flanks = None if weights.mode == "global" else (float(weights.flank), weights.mode == "local")
    scores, paths, starts = np.empty(len(n)), np.empty(len(codes), np.int8), np.zeros((len(n), 3), np.int64)

    def align(chosen: Integers) -> None:
        width, n_codes = widths[chosen].max(), len(weights.table)
        sizes = (n_codes + LANES) * width, ((heights[chosen] + 1) * widths[chosen]).max(), 2 * width
        work = (*(aligned(size, LANES) for size in sizes), *np.empty((2, width * LANES), np.int64))
        edges = np.empty((n_strips[chosen].max() + 1, n[chosen].max() + 1, 2))
        edges[0] = -np.inf
        kept, costs = (aligned(n_saved[chosen].max(), LANES), edges), (table, n_codes, weights.opening, weights.closing)
        align_many(costs, flanks, data, chosen, work, kept, (scores, paths, starts))

    tasks = [each for kind in (~is_tiled, is_tiled & ~is_large) for each in _tasks_of(kind.nonzero()[0], n * columns)]
    list(map_in_order(align, [*is_large.nonzero()[0][:, None], *tasks], threads))
    ends = bounds[2::2].tolist()
    return scores, [paths[start:end] for start, end in zip(starts[:, 0].tolist(), ends, strict=True)], starts[:, 1:]


def _tasks_of(pairs: Integers, cells: Integers) -> list[Integers]:
    """Runs of those pairs, each worth a thread's while."""
    if len(pairs) < 2:
        return [pairs] * len(pairs)
    cuts = np.flatnonzero(np.diff(np.cumsum(cells[pairs]) // _TASK_CELLS)) + 1
    return [pairs[first:end] for first, end in pairwise([0, *cuts, len(pairs)]) if end > first]


def heaviest_matches(gains: Floats, mode: Mode = "global") -> tuple[Integers, tuple[int, int]]:
    """The path whose matches have the largest sum of gains, by position in x and y; and where it starts.

    Unlike gaps that adjoin could be traded for a match, so where no gain is negative, forbidding them loses nothing.
    """
    n, m = gains.shape
    positions = np.concatenate([np.arange(n), np.arange(m)])
    _, (path,), ((i, j),) = best_paths(Weights(gains, 0.0, 0.0, mode), positions, np.array([0, n, n + m]), 1)
    return path, (int(i), int(j))


def _by_code_of_y(table: Floats) -> Floats:
    """Transposed, in whole vectors, with a last row that allows no match."""
    n_x, n_y = table.shape
    padded = aligned(n_y + 1, -(-n_x // LANES) * LANES)
    padded[:-1, :n_x], padded[:-1, n_x:], padded[-1] = table.T, -np.inf, -np.inf
    return padded.reshape(-1, LANES)
