"""The best alignments: small pairs many to a kernel call, and large ones a block of rows at a time."""

import math
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats, Integers
from ..kernels.pair.best import align_many, sweep_block, trace_block
from ..kernels.pair.stripes import LANES, MATCH, X_ALONE, Y_ALONE, vectors_for
from ..memory import aligned
from ..parallel import map_in_order, stop_if_abandoned
from .layout import Weights, new_rows, places_of, profile_of

BLOCK_CELLS = 1 << 21  # rows of up to so many cells are kept; beyond that, it is quicker to fill them twice
_TASK_CELLS = 1 << 25
_WITH_SEQUENCES_EXCHANGED = np.array([MATCH, Y_ALONE, X_ALONE], np.int8)


def best_paths(
    weights: Weights, codes: Integers, bounds: Integers, threads: int | None
) -> tuple[Floats, list[Integers]]:
    """Scores and paths for sequences laid end to end, x and y in turn. A path that scores -inf means nothing."""
    n, m = np.diff(bounds).reshape(-1, 2).T
    widths = vectors_for(m)
    cells = (n + 1) * widths * LANES
    scores, paths, starts = np.empty(len(n)), np.empty(len(codes), np.int8), bounds[2::2].copy()

    def align(chosen: Integers) -> None:
        if cells[pair := chosen[0]] > BLOCK_CELLS:
            first, middle, end = bounds[2 * pair : 2 * pair + 3]
            scores[pair], path = _large_pair(weights, codes[first:middle], codes[middle:end])
            starts[pair] = end - len(path)
            paths[starts[pair] : end] = path
            return
        width = widths[chosen].max()
        tables = (aligned(size, LANES) for size in (len(weights.table) * width, cells[chosen].max() // LANES, width))
        work = (*tables, *np.empty((2, width * LANES), np.int64))
        align_many()(tuple(weights), codes, bounds, chosen, work, (scores, paths, starts))

    small = np.flatnonzero(cells <= BLOCK_CELLS)
    cuts = np.flatnonzero(np.diff(np.cumsum(cells[small]) // _TASK_CELLS)) + 1
    tasks = [small[first:end] for first, end in pairwise([0, *cuts, len(small)]) if end > first]
    list(map_in_order(align, [*np.flatnonzero(cells > BLOCK_CELLS)[:, None], *tasks], threads))
    return scores, [paths[start:end] for start, end in zip(starts.tolist(), bounds[2::2].tolist(), strict=True)]


def _large_pair(weights: Weights, x: Integers, y: Integers) -> tuple[float, Integers]:
    if len(y) > len(x):  # memory grows with the length of a row, but only with the root of their number
        score, path = _large_pair(Weights.of(weights.table[:, :-1].T, weights.opening, weights.closing), y, x)
        return score, _WITH_SEQUENCES_EXCHANGED[path]
    return best_path(profile_of(weights.table, y), x, len(y), weights.opening, weights.closing)


def best_path(profile: Floats, x: Integers, m: int, opening: float, closing: float) -> tuple[float, Integers]:
    """Keep the first row of each block on the way down, and fill each block again on the way back."""
    width, places, x = vectors_for(m), places_of(m), x.astype(np.int64)
    height = min(len(x), max(math.isqrt(2 * len(x)), BLOCK_CELLS // (width * LANES)))
    blocks = [x[first : first + height] for first in range(0, len(x), height)]
    rows, x_gaps = new_rows(height + 1, width, -np.inf), new_rows(1, width, -np.inf)
    rows[0, 0] = 0.0
    checkpoints = [(rows[:width].copy(), x_gaps.copy())]
    for block in blocks[:-1]:
        stop_if_abandoned()
        sweep_block()(profile, block, opening, closing, rows[: 2 * width], x_gaps, places)
        checkpoints.append((rows[height % 2 * width :][:width].copy(), x_gaps.copy()))
        rows[:width] = checkpoints[-1][0]

    path, cursor, score = np.empty(len(x) + m, np.int8), None, -math.inf
    for block in reversed(blocks):
        stop_if_abandoned()
        rows[:width], x_gaps[:] = checkpoints.pop()
        ending = sweep_block()(profile, block, opening, closing, rows, x_gaps, places)
        if cursor is None:
            score, cursor = ending, (m, len(path), ending, 0.0, closing)
        if score == -math.inf:
            return score, path[:0]
        cursor = trace_block()(profile, block, opening, rows, places, path, cursor)
    assert cursor is not None
    column, start = cursor[:2]
    path[start - column : start] = Y_ALONE
    return score, path[start - column :]
