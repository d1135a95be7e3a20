"""Forward and backward sums over all alignments, by the recursion of viterbi.py.

Every cell is a mantissa and an exponent of its own, so nothing can underflow. Matches are brought back to [1, 2);
a gap adds at most one of them for each symbol, and needs no rescaling. Tables are (mantissas, exponents).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..compiling import Kernel, inlined, kernel, specialised
from ..parallel import stop_if_abandoned
from ..simd import vector as v
from .stripes import (
    LANES,
    MATCH,
    X_ALONE,
    Y_ALONE,
    Mode,
    Weights,
    larger,
    load,
    mark,
    new_rows,
    places_of,
    profile_of,
    store,
    vectors_for,
)

_CALL_CELLS = 1 << 26
_LOG_2 = math.log(2)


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
        return v.moved(a[0], distance, zeros), v.moved(a[1], distance, v.splat(-math.inf, zeros))

    return move


@specialised
def _forward_kernel(backward: bool) -> Kernel:
    """Compile a pass that adds a row for each symbol of x to the first of `rows`, going round when they run out.

    Gaps that leave that first row open at `first_opening`. Going backward, the pass takes x from its end and one
    further step, turns the mantissas of `forward` into posteriors, and returns the expected number of steps
    from a match, or the start, straight to a match or the end. `scale` is one over the total.

    `flanks` is None for a global alignment, and otherwise a `_Flanks`.
    """
    step = -1 if backward else 1
    by_1, by_2, by_4 = (_lane_mover(step * distance) for distance in (1, 2, 4))

    def loop(profile: Any, x: Any, openings: Any, rows: Any, x_gaps: Any, smoothing: Any, flanks: Any) -> float:
        (first_opening, opening), (forward, scale) = openings, smoothing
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
            totals = ends = entering = none
            entries = exits = 0
            if flanks is not None:
                entering = _get(flanks.running, 0)
                entries, exits = width * (flanks.done + done > 0), width * (flanks.done + done < flanks.n_rows - 1)
            for count in range(width):
                k = width - 1 - count if backward else count
                match, x_gap = _get(rows, before + k), _get(x_gaps, k)
                opened, arriving = _times(match, cost), _plus(_plus(match, x_gap), y_gap)
                if flanks is not None:
                    arriving = _plus(arriving, _times(entering, _get(flanks.entries, entries + k)))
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
                if flanks is not None:
                    ends = _plus(ends, _times(match, _get(flanks.exits, exits + k)))
            if flanks is not None:
                _put(flanks.running, 0, _normalised(_times(entering, flanks.per_letter)))
                _put(flanks.running, 1, _normalised(_plus(_times(_get(flanks.running, 1), flanks.per_letter), ends)))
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


@kernel
def draw_path(
    profile: Any, x: Any, gaps: Any, rows: Any, width: int, places: Any, total: Any, draws: Any, path: Any
) -> int:
    """A random traceback through the forward rows. It returns where the path starts."""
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


@kernel
def add_up(values: Any, codes: Any, bounds: Any, counts: Any, sums: Any) -> None:
    """Counting first keeps the rounding error independent of the length. `counts` starts and ends as zeros."""
    for pair in range(len(sums)):
        for code in codes[bounds[2 * pair] : bounds[2 * pair + 2]]:
            counts[code] += 1
        total = 0.0
        for code in range(len(values)):
            total += counts[code] * values[code]
            counts[code] = 0
        sums[pair] = total


def _split(logs: Any) -> tuple[Any, Any]:
    """exp(logs) as mantissas and exponents of two."""
    exponents = np.floor(logs / _LOG_2)
    return np.exp(logs - np.where(exponents > -np.inf, exponents, 0.0) * _LOG_2), exponents


def _wide_sum(mantissas: Floats, exponents: Floats) -> tuple[float, float]:
    if (largest := exponents.max()) == -np.inf:
        return 0.0, -math.inf
    return float(mantissas @ np.exp2(np.maximum(exponents - largest, -1000))), float(largest)


def sum_by_pair(values: Floats, codes: Integers, bounds: Integers) -> Floats:
    """The sum of `values[codes]` over each x with its y."""
    sums = np.empty(len(bounds) // 2)
    add_up(values, codes, bounds, np.zeros(len(values), np.int64), sums)
    return sums


class WideWeights(NamedTuple):
    table: tuple[Floats, Floats]  # with a last column of zeros
    opening: tuple[float, float]
    last_opening: tuple[float, float]  # of a gap that ends the alignment
    mode: Mode
    flank: float

    @staticmethod
    def of(weights: Weights) -> "WideWeights":
        padded = np.pad(weights.table, [(0, 0), (0, 1)], constant_values=-np.inf)
        table, opening, last_opening = map(_split, (padded, weights.opening, weights.opening + weights.closing))
        return WideWeights(table, opening, last_opening, weights.mode, weights.flank)


class _Flanks(NamedTuple):
    """What the flanks of y weigh, by column. Each table has a row for the edge of x, and one for its other letters."""

    entries: Any  # by the cell before a first match
    exits: Any  # by the cell of a last match
    running: Any  # a vector for the flank of x so far, and one for the alignments that have ended
    per_letter: tuple[float, float]
    done: int  # rows, before this call
    n_rows: int


class Smoothed(NamedTuple):
    """The posteriors of one pair."""

    striped: Floats  # a row for each symbol of x
    places: Integers  # of each symbol of y
    straight: float  # the expected number of steps from a match, or the start, straight to a match or the end

    def matches(self) -> Floats:
        return np.take(self.striped, self.places, axis=1)


class Forward:
    """The forward pass over one pair. Without `keep` it holds two rows, and gives only `log_total`."""

    def __init__(self, weights: WideWeights, x: Integers, y: Integers, keep: bool) -> None:
        self._weights, self._x = weights, x.astype(np.int64)
        self._width, self._places = vectors_for(len(y)), places_of(len(y))
        self._profile = tuple(profile_of(part, y) for part in weights.table)
        flanks = self._flanks(backward=False)
        self._rows, x_gaps = self._start(len(x) + 1 if keep else 2, 0)
        height = len(x) if keep else 2 * max(1, _CALL_CELLS // len(y) // 2)  # even, to end in the first row
        for first in range(0, len(x), height):
            stop_if_abandoned()
            block, opening = self._x[first : first + height], weights.opening
            own = flanks and flanks._replace(done=first)
            _forward_kernel(False)(
                self._profile, block, (opening, opening), self._rows, x_gaps, (self._rows, opening), own
            )
        if flanks is None:
            self._total = self._ending(len(x) if keep else len(x) % 2, x_gaps)
        else:
            self._total = _wide_sum(flanks.running[0][1], flanks.running[1][1])
        self.log_total = math.log(self._total[0]) + self._total[1] * _LOG_2 if self._total[0] else -math.inf

    def _start(self, n_rows: int, column: int) -> tuple[Any, Any]:
        """Rows whose first holds a one in a column, and gaps that are all zero."""
        rows, x_gaps = ((new_rows(n, self._width, 0.0), new_rows(n, self._width, -np.inf)) for n in (n_rows, 1))
        at = column % self._width, column // self._width
        if self._weights.mode == "global":
            rows[0][at], rows[1][at] = 1.0, 0.0
        return rows, x_gaps

    def _flanks(self, backward: bool) -> _Flanks | None:
        if self._weights.mode == "global":
            return None
        m, columns = len(self._places) - 1, np.arange(self._width * LANES).reshape(LANES, -1).T
        tables = []
        for letters in (m + 1 - columns if backward else columns, m - columns):
            at_edge = np.where((letters >= 0) & (letters < m), letters * self._weights.flank, -np.inf)
            elsewhere = at_edge if self._weights.mode == "local" else np.where(letters == 0, 0.0, -np.inf)
            tables.append(_split(np.ascontiguousarray(np.vstack([at_edge, elsewhere]))))
        running = _split(np.repeat([[0.0], [-np.inf]], LANES, 1))
        return _Flanks(tables[0], tables[1], running, _split(self._weights.flank), 0, len(self._x))

    def _ending(self, row: int, x_gaps: Any) -> tuple[float, float]:
        """The last cell's match, and the gaps that reach it from its row and from above."""
        mantissas, exponents = (
            np.append(part.reshape(-1, self._width * LANES)[row, self._places], gaps.flat[self._places[-1]])
            for part, gaps in zip(self._rows, x_gaps, strict=True)
        )
        opening, last = self._weights.opening, self._weights.last_opening
        mantissas[:-2] *= last[0]
        exponents[:-2] += last[1]
        mantissas[-1] *= last[0] / opening[0]
        exponents[-1] += last[1] - opening[1]
        return _wide_sum(mantissas, exponents)

    def sample(self, random: np.random.Generator) -> Integers:
        """Of a global alignment."""
        n, m = len(self._x), len(self._places) - 1
        path, draws = np.empty(n + m, np.int8), random.random(min(n, m) + 1)
        gaps = self._weights.opening, self._weights.last_opening
        lattice = self._rows, self._width, self._places, self._total
        return path[draw_path(self._profile, self._x, gaps, *lattice, draws, path) :]

    def smooth(self) -> Smoothed:
        """This uses up the forward rows."""
        rows, x_gaps = self._start(2, len(self._places))
        gaps, scale = (self._weights.last_opening, self._weights.opening), (1 / self._total[0], -self._total[1])
        straight = _forward_kernel(True)(
            self._profile, self._x, gaps, rows, x_gaps, (self._rows, scale), self._flanks(True)
        )
        striped = self._rows[0].reshape(len(self._x) + 1, -1)[1:]
        del self._rows
        return Smoothed(striped, self._places[1:], straight)
