"""The recursions in `Scaled` numbers, with a matrix for each step. Row n * K + i of `steps` leaves state i.

A loop gives up if a number might have underflowed, the sequence is impossible or a matrix is not sound. Matrices
are checked as they are used, since reading them from memory is most of the cost.
"""

import math
from typing import Any

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from ...simd.elementary import load_clipped, store_clipped
from ..columns import IN_RANGE, rescale
from ..numbers import FLOOR, Scaled


@inlined
def _is_sound(steps: Any, first: int, totals: Any, tolerance: float, width: int, zeros: Any) -> bool:
    """Whether a step's rows have their totals, and no weight is negative or too small for `Scaled`."""
    least, are_summed = zeros, True
    for state in range(len(totals)):
        total = zeros
        for at in range(0, width, v.lane_count(zeros)):
            weights = load_clipped(steps, first + state, at, zeros)
            least, total = v.minimum(least, v.where(weights > 0.0, weights - FLOOR, weights)), total + weights
        are_summed &= abs(v.lane_sum(total) - totals[state]) <= tolerance
    return are_summed and not v.any_lane(0.0 - least > 0.0)


@specialised
def go_forward(lanes: int, single: bool, trace_as: str) -> Kernel:
    """Compile alpha, which `trace_as` keeps as "nothing" or "values"; or, with "pointers", Viterbi's recursion.

    `columns[0]` is the start or the column before, and then the last one. Returns the scale taken out, or NaN.
    """
    maximises, keeps_values = trace_as == "pointers", trace_as == "values"

    def loop(
        steps: Any,
        totals: Any,
        tolerance: float,
        table: Any,
        scales: Any,
        rows: Any,
        opens: bool,
        columns: Any,
        trace: Any,
    ) -> float:
        zeros, scale, n_states = v.zeros(lanes), 0.0, steps.shape[1]
        tiles = 1 if single else columns.shape[1] // lanes
        for t in range(len(rows)):
            before, now, first = t & 1, ~t & 1, (t - opens) * n_states
            if first >= 0 and not _is_sound(steps, first, totals, tolerance, tiles * lanes, zeros):
                return math.nan
            usable = dangerous = False
            for at in range(0, tiles * lanes, lanes):
                total = source = zeros
                if first < 0:
                    total = v.load(columns, before, at, zeros)
                else:
                    for state in range(n_states):
                        term = load_clipped(steps, first + state, at, zeros) * columns[before, state]
                        if maximises:
                            source = v.where(term > total, v.splat(state, zeros), source)
                        total = v.maximum(total, term) if maximises else total + term
                column = Scaled(total * v.load(table, rows[t], at, zeros))
                column.store(columns, now, at)
                tile_usable, tile_dangerous = column.health()
                usable, dangerous = usable | tile_usable, dangerous | tile_dangerous
                if maximises:
                    v.store(trace, t, at, source)
            scale += scales[rows[t]]
            if dangerous or not usable:
                outcome, removed = rescale(columns, now, tiles, Scaled(zeros))
                if outcome != IN_RANGE:
                    return math.nan
                scale += removed
            if keeps_values:
                for at in range(0, tiles * lanes, lanes):
                    store_clipped(trace, t, at, v.load(columns, now, at, zeros))
        for at in range(columns.shape[1]):
            columns[0, at] = columns[len(rows) & 1, at]
        return scale

    return loop


@specialised
def go_back(lanes: int, single: bool) -> Kernel:
    """Compile beta, which turns the alphas in `values` into posteriors. Returns whether that was safe.

    `columns[0]` is the ends or beta * emissions just after the rows, and then that product at their first.
    """

    def loop(steps: Any, table: Any, rows: Any, closes: bool, columns: Any, values: Any) -> bool:
        zeros, n_states = v.zeros(lanes), steps.shape[1]
        tiles = 1 if single else columns.shape[1] // lanes
        for done in range(len(rows)):
            t, after, now = len(rows) - 1 - done, done & 1, ~done & 1
            usable, dangerous, total = False, False, zeros
            for at in range(0, tiles * lanes, lanes):
                beta = v.load(columns, after, at, zeros)
                if done or not closes:
                    for index in range(lanes):
                        terms = zeros
                        if at + index < n_states:
                            for target in range(0, tiles * lanes, lanes):
                                weights = load_clipped(steps, t * n_states + at + index, target, zeros)
                                terms = terms + weights * v.load(columns, after, target, zeros)
                        beta = v.with_lane(beta, index, v.lane_sum(terms))
                joint, column = beta * load_clipped(values, t, at, zeros), beta * v.load(table, rows[t], at, zeros)
                v.store(columns, 2, at, joint)
                v.store(columns, now, at, column)
                tile_usable, tile_dangerous = Scaled(column).health()
                usable, dangerous, total = usable | tile_usable, dangerous | tile_dangerous, total + joint
            share = 1.0 / v.lane_sum(total)
            for at in range(0, tiles * lanes, lanes):
                store_clipped(values, t, at, v.load(columns, 2, at, zeros) * share)
            if (dangerous or not usable) and rescale(columns, now, tiles, Scaled(zeros))[0] != IN_RANGE:
                return False
        for at in range(columns.shape[1]):
            columns[0, at] = columns[len(rows) & 1, at]
        return True

    return loop
