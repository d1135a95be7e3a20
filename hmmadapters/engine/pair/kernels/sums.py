"""Sums over all alignments, by the recursion of best.py.

Every cell is a mantissa and an exponent of its own, so nothing can underflow. Matches are brought back to [1, 2);
a gap adds at most one of them for each symbol, and needs no rescaling. Tables are (mantissas, exponents).
"""

import math
from typing import Any

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from .stripes import LANES, MATCH, X_ALONE, Y_ALONE, larger, load, mark, moved, store


@inlined
def _get(table: Any, at: int) -> Any:
    return load(table[0], at), load(table[1], at)


@inlined
def _put(table: Any, at: int, value: Any) -> None:
    store(table[0], at, value[0])
    store(table[1], at, value[1])


@inlined
def _plus(a: Any, b: Any) -> Any:
    exponent = larger(a[1], b[1])
    return a[0] * v.power_of_two(a[1] - exponent) + b[0] * v.power_of_two(b[1] - exponent), exponent


@inlined
def _times(a: Any, b: Any) -> Any:
    return a[0] * b[0], a[1] + b[1]


@inlined
def _normalised(a: Any) -> Any:
    shift = v.exponent_of(a[0])
    return a[0] * v.power_of_two(0.0 - shift), a[1] + shift


@inlined
def _plain(a: Any) -> Any:
    return a[0] * v.power_of_two(a[1])


def _lane_mover(distance: int) -> Any:
    @inlined
    def move(a: Any) -> Any:
        zeros = v.zeros(LANES)
        return moved(a[0], distance, zeros), moved(a[1], distance, v.splat(-math.inf, zeros))

    return move


@specialised
def sweep(backward: bool) -> Kernel:
    """Compile a pass that adds a row for each symbol of x to the first of `rows`, going round when they run out.

    Gaps that leave that first row open at `first_opening`. Going backward, the pass takes x from its end and one
    further step, turns the mantissas of `forward` into posteriors, and returns the expected number of steps
    from a match, or the start, straight to a match or the end. `scale` is one over the total.
    """
    step = -1 if backward else 1
    by_1, by_2, by_4 = (_lane_mover(step * distance) for distance in (1, 2, 4))

    def loop(
        profile: Any, x: Any, first_opening: Any, opening: Any, rows: Any, x_gaps: Any, forward: Any, scale: Any
    ) -> float:
        width, straight, before = len(x_gaps[0]), v.zeros(LANES), 0
        totals = none = (v.zeros(LANES), v.splat(-math.inf, straight))
        for k in range(width):
            totals = _plus(totals, _get(rows, k))
        for done in range(len(x) + backward):
            after = 0 if before + width == len(rows[0]) else before + width
            i = len(x) - done if backward else done + 1
            scores = x[max(i - 1, 0)] * width
            cost = opening if done else first_opening
            y_gap = by_1(totals)
            y_gap = _plus(y_gap, by_1(y_gap))
            y_gap = _plus(y_gap, by_2(y_gap))
            y_gap = _times(_plus(y_gap, by_4(y_gap)), cost)
            totals = none
            for count in range(width):
                k = width - 1 - count if backward else count
                match, x_gap = _get(rows, before + k), _get(x_gaps, k)
                opened, arriving = _times(match, cost), _plus(_plus(match, x_gap), y_gap)
                _put(x_gaps, k, _plus(x_gap, opened))
                y_gap = _plus(y_gap, opened)
                k += step
                if count == width - 1:
                    k, arriving, match = k - step * width, by_1(arriving), by_1(match)
                if backward:
                    share = _times(_get(forward, i * width + k), scale)
                    store(forward[0], i * width + k, v.minimum(_plain(_times(share, arriving)), 1.0))
                    straight = straight + _plain(_times(share, match))
                match = _normalised(_times(arriving, _get(profile, scores + k)))
                _put(rows, after + k, match)
                totals = _plus(totals, match)
            before = after
        return v.lane_sum(straight)

    return loop


@inlined
def _cell(table: Any, row_start: int, place: int) -> tuple[float, float]:
    at = (row_start + place // LANES, place % LANES)
    return table[0][at], table[1][at]


@inlined
def _share(part: Any, whole: Any) -> float:
    return part[0] / whole[0] * 2.0 ** (part[1] - whole[1])


@specialised
def draw_path() -> Kernel:
    """Compile a random traceback through the forward rows. It returns where the path starts."""

    def loop(
        profile: Any, x: Any, gaps: Any, rows: Any, width: int, places: Any, total: Any, draws: Any, path: Any
    ) -> int:
        opening, gap = gaps
        i, j, start = len(x), len(places) - 1, len(path)
        for draw in draws:
            left = draw - _share(_cell(rows, i * width, places[j]), total)
            state, length = MATCH, 0
            for distance in range(1, max(i, j) + 1):  # if rounding leaves a little over, the last choice stands
                for kind, row, column in ((X_ALONE, i - distance, j), (Y_ALONE, i, j - distance)):
                    if left >= 0 and min(row, column) >= 0:
                        share = _share(_times(_cell(rows, row * width, places[column]), gap), total)
                        if share > 0:
                            left, state, length = left - share, kind, distance
                if left < 0:
                    break
            start = mark(path, start, state, length)
            i, j = (i - length, j) if state == X_ALONE else (i, j - length)
            if i == 0:
                break
            start = mark(path, start, MATCH, 1)
            match, weight = _cell(rows, i * width, places[j]), _cell(profile, x[i - 1] * width, places[j])
            total, gap = (match[0] / weight[0], match[1] - weight[1]), opening
            i, j = i - 1, j - 1
        return start

    return loop


@specialised
def add_up() -> Kernel:
    """Counting first keeps the rounding error independent of the length. `counts` starts and ends as zeros."""

    def loop(values: Any, codes: Any, bounds: Any, counts: Any, sums: Any) -> None:
        for pair in range(len(sums)):
            for code in codes[bounds[2 * pair] : bounds[2 * pair + 2]]:
                counts[code] += 1
            total = 0.0
            for code in range(len(values)):
                total += counts[code] * values[code]
                counts[code] = 0
            sums[pair] = total

    return loop
