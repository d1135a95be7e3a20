"""The best local or semi-global alignments.

One Viterbi pass finds each one's last match, and a pass back from there its first. The rest is a global alignment.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, bounds_of
from ..compiling import Kernel, inlined, specialised
from ..parallel import map_in_order
from ..simd import vector as v
from ..simd.memory import aligned
from .stripes import LANES, MATCH, X_ALONE, Y_ALONE, Mode, Weights, larger, load, store, vectors_for
from .viterbi import best_paths, by_code_of_y, cell, gaps_into_lanes, lay_out, leave, tasks_of

_CORNER, _EDGES, _ANYWHERE = range(3)  # where an alignment may start or end


@inlined
def _fill_row(
    scores: int, width: int, work: Any, before: int, after: int, peaks: Any, opening: float, flanks: Any
) -> Any:
    """Returns the best match of each lane: as it is, and less the flanks' weight up to the cell before it.

    `flanks` has that weight in each lane's first column, what a column adds, and log 0 unless the row allows a start.
    """
    (profile, rows, x_gaps, _, _), (flank, per_letter, entry) = work, flanks
    none = v.splat(-math.inf, flank)
    y_gap, peaks, ends = gaps_into_lanes(peaks + opening, none), none, none
    for k in range(width):
        best, y_gap = leave(rows, before + k, x_gaps, k, y_gap, opening)
        best, at = larger(best, flank + entry), k + 1
        if at == width:
            best, flank, at = v.moved(best, 1, none), v.moved(flank, 1, flank), 0
        match = best + load(profile, scores + at)
        store(rows, after + at, match)
        peaks, ends, flank = larger(peaks, match), larger(ends, match - flank), flank + per_letter
    return peaks, ends


@specialised
def _ends_kernel() -> Kernel:
    """`spans` has the start and end of each x and y. `found` gets each pair's last match, counted from 1, or zeros."""

    def loop(weights: Any, codes: Any, spans: Any, chosen: Any, starts: int, ends: int, work: Any, found: Any) -> None:
        (table, n_codes, opening, per_letter), (_, rows, x_gaps, places, _) = weights, work
        none = v.splat(-math.inf, v.zeros(LANES))
        for pair in chosen:
            x, y = codes[spans[pair, 0] : spans[pair, 1]], codes[spans[pair, 2] : spans[pair, 3]]
            width, peaks, best, best_i, best_j = vectors_for(len(y)), none, -math.inf, 0, 0
            lay_out(table, n_codes, y, 0, width, work)
            for k in range(width):
                store(rows, k, none)
                store(x_gaps, k, none)
            before, kept = 0, 2 * width  # of three rows, one keeps the best so far
            for i in range(len(x)):
                after = 3 * width - before - kept if before != kept else (kept + width) % (3 * width)
                x_gaps[0, 0] = per_letter * i if starts == _EDGES or i == 0 else -math.inf  # a start before y
                entry = 0.0 if starts == _ANYWHERE or (starts == _EDGES and i == 0) else -math.inf
                flanks = (v.lane_numbers(none) * width + i) * per_letter, per_letter, entry
                peaks, highest = _fill_row(x[i] * width, width, work, before, after, peaks, opening, flanks)
                is_open, before = ends == _ANYWHERE or i == len(x) - 1, after
                last = cell(rows, after, places[len(y)]) - per_letter * (i + len(y) - 1)
                score = v.lane_max(highest) if is_open else last
                if score > best:
                    best, best_i, best_j, kept = score, i + 1, 0 if is_open else len(y), after
            if best_i and not best_j:
                best = -math.inf
                for j in range(1, len(y) + 1):
                    if cell(rows, kept, places[j]) - per_letter * j > best:
                        best, best_j = cell(rows, kept, places[j]) - per_letter * j, j
            found[pair, 0], found[pair, 1] = best_i, best_j

    return loop


def _last_matches(
    weights: Weights, table: Floats, codes: Integers, spans: Integers, starts: int, threads: int | None
) -> Integers:
    found, n_codes, (n, m) = np.empty((len(spans), 2), np.int64), len(weights.table), (spans[:, 1::2] - spans[:, ::2]).T
    costs, ends = (table, n_codes, weights.opening, weights.flank), _ANYWHERE if weights.mode == "local" else _EDGES

    def find(chosen: Integers) -> None:
        width = vectors_for(m[chosen].max())
        work = (
            *(aligned(size * width, LANES) for size in (n_codes + LANES, 3, 1)),
            *np.empty((2, width * LANES), np.int64),
        )
        _ends_kernel()(costs, codes, spans, chosen, starts, ends, work, found)

    list(map_in_order(find, tasks_of(np.arange(len(spans)), n * m), threads))
    return found


def best_flanked_paths(
    weights: Weights, codes: Integers, bounds: Integers, threads: int | None
) -> tuple[Floats, list[Integers], Integers]:
    """As `best_paths`, but each path runs from its first match to its last. Also gives where in x and y it starts."""
    table, codes, origins = by_code_of_y(weights.table), codes.astype(np.int32), bounds[:-1].reshape(-1, 2)
    spans = np.column_stack([bounds[:-1], bounds[1:]]).reshape(-1, 4)
    lasts = _last_matches(weights, table, codes, spans, _ANYWHERE if weights.mode == "local" else _EDGES, threads)
    is_possible, lasts = lasts[:, 0] > 0, np.maximum(lasts, 1) + origins - 1
    backwards = len(codes) - np.stack([lasts + 1, origins], 2).reshape(-1, 4)
    firsts = lasts + 1 - np.maximum(_last_matches(weights, table, codes[::-1].copy(), backwards, _CORNER, threads), 1)
    is_long, between = lasts[:, 0] > firsts[:, 0], np.maximum(lasts - firsts - 1, 0)
    scores = weights.table[tuple(codes[firsts].T)] + np.where(is_long, weights.table[tuple(codes[lasts].T)], 0.0)
    scores += weights.flank * (np.diff(bounds).reshape(-1, 2) - (lasts + 1 - firsts)).sum(1)
    has_both = between.all(1)
    scores[between.any(1) & ~has_both] += weights.opening
    inner: Any = iter(())
    if has_both.any():
        sizes = between[has_both].ravel()
        inner_bounds = bounds_of(sizes)
        places = np.arange(inner_bounds[-1]) + (firsts[has_both].ravel() + 1 - inner_bounds[:-1]).repeat(sizes)
        inner_scores, inner_paths = best_paths(
            Weights(weights.table, weights.opening, 0.0), codes[places], inner_bounds, threads
        )
        scores[has_both], inner = scores[has_both] + inner_scores, iter(inner_paths)
    match, paths = np.array([MATCH], np.int8), []
    for (n, m), has_two in zip(between.tolist(), is_long.tolist(), strict=True):
        middle = next(inner) if n and m else np.full(n + m, X_ALONE if n else Y_ALONE, np.int8)
        paths.append(np.concatenate([match, middle, match]) if has_two else match.copy())
    return np.where(is_possible, scores, -np.inf), paths, firsts - origins


def heaviest_flanked_matches(gains: Floats, mode: Mode) -> tuple[Integers, tuple[int, int]]:
    """As `heaviest_matches`. Also gives where in x and y the path starts."""
    n, m = gains.shape
    positions, bounds = np.append(np.arange(n), np.arange(m)), np.array([0, n, n + m])
    _, (path,), starts = best_flanked_paths(Weights(gains, 0.0, 0.0, mode), positions, bounds, 1)
    return path, (int(starts[0, 0]), int(starts[0, 1]))
