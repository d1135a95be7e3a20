"""The best alignments: small pairs many to a kernel call, and large ones in tiles."""

from itertools import pairwise

import numpy as np

from ...core.arrays import Floats, Integers
from ..parallel import map_in_order
from ..simd.memory import aligned
from .kernels.best import align_many
from .kernels.stripes import LANES
from .layout import Weights

WHOLE_CELLS = 3 << 19  # a pair of up to so many cells is one tile, which stays in the processor's caches
TILE_ROWS, TILE_COLUMNS = 256, 512
_TASK_CELLS = 1 << 26


def best_paths(
    weights: Weights, codes: Integers, bounds: Integers, threads: int | None
) -> tuple[Floats, list[Integers]]:
    """Scores and paths for sequences laid end to end, x and y in turn. A path that scores -inf means nothing."""
    n, columns = bounds[1::2] - bounds[:-1:2], bounds[2::2] - bounds[1::2] + 1
    is_large = n * columns > WHOLE_CELLS
    n_strips = np.where(is_large, -(-columns // TILE_COLUMNS), 1)
    heights, widths = np.where(is_large, TILE_ROWS, n), -(-columns // (n_strips * LANES))
    shapes, n_saved = np.stack([heights, widths], axis=1), -(-n // heights) * n_strips * 2 * widths
    table, data = _by_code_of_y(weights.table), (codes.astype(np.int32), bounds)
    scores, paths, starts = np.empty(len(n)), np.empty(len(codes), np.int8), np.empty(len(n), np.int64)

    def align(chosen: Integers) -> None:
        width, n_codes = widths[chosen].max(), len(weights.table)
        sizes = (n_codes + LANES) * width, ((heights[chosen] + 1) * widths[chosen]).max(), width
        work = (*(aligned(size, LANES) for size in sizes), *np.empty((2, width * LANES), np.int64))
        edges = np.empty((n_strips[chosen[0]] + 1, n[chosen].max() + 1, 2))
        edges[0] = -np.inf
        kept, costs = (aligned(n_saved[chosen].max(), LANES), edges), (table, n_codes, *weights[1:])
        align_many()(costs, data, chosen, shapes, work, kept, (scores, paths, starts))

    small = np.flatnonzero(~is_large)
    cuts = np.flatnonzero(np.diff(np.cumsum((n * columns)[small]) // _TASK_CELLS)) + 1
    tasks = [small[first:end] for first, end in pairwise([0, *cuts, len(small)]) if end > first]
    list(map_in_order(align, [*np.flatnonzero(is_large)[:, None], *tasks], threads))
    return scores, [paths[start:end] for start, end in zip(starts.tolist(), bounds[2::2].tolist(), strict=True)]


def heaviest_matches(gains: Floats) -> Integers:
    """The path whose matches have the largest sum of gains, by position in x and y.

    Unlike gaps that adjoin could be traded for a match, so where no gain is negative, forbidding them loses nothing.
    """
    n, m = gains.shape
    positions = np.concatenate([np.arange(n), np.arange(m)])
    return best_paths(Weights(gains, 0.0, 0.0), positions, np.array([0, n, n + m]), 1)[1][0]


def _by_code_of_y(table: Floats) -> Floats:
    """Transposed, in whole vectors, with a last row that allows no match."""
    n_x, n_y = table.shape
    padded = aligned(n_y + 1, -(-n_x // LANES) * LANES)
    padded[:-1, :n_x], padded[:-1, n_x:], padded[-1] = table.T, -np.inf, -np.inf
    return padded.reshape(-1, LANES)
