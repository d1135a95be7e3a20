"""The total weight of all alignments, and what follows from it: posteriors and samples."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..parallel import stop_if_abandoned
from .kernels.stripes import LANES, vectors_for
from .kernels.sums import add_up, draw_path, sweep
from .layout import Weights, new_rows, places_of, profile_of

_CALL_CELLS = 1 << 26
_LOG_2 = math.log(2)


def _split(logs: Any) -> tuple[Any, Any]:
    """exp(logs) as mantissas and exponents of two."""
    exponents = np.floor(logs / _LOG_2)
    return np.exp(logs - np.where(exponents > -np.inf, exponents, 0.0) * _LOG_2), exponents


def sum_by_pair(values: Floats, codes: Integers, bounds: Integers) -> Floats:
    """The sum of `values[codes]` over each x with its y."""
    sums = np.empty(len(bounds) // 2)
    add_up()(values, codes, bounds, np.zeros(len(values), np.int64), sums)
    return sums


class WideWeights(NamedTuple):
    table: tuple[Floats, Floats]  # with a last column of zeros
    opening: tuple[float, float]
    last_opening: tuple[float, float]  # of a gap that ends the alignment

    @staticmethod
    def of(weights: Weights) -> "WideWeights":
        padded = np.pad(weights.table, [(0, 0), (0, 1)], constant_values=-np.inf)
        return WideWeights(*map(_split, (padded, weights.opening, weights.opening + weights.closing)))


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
        self._rows, x_gaps = self._start(len(x) + 1 if keep else 2, 0)
        height = len(x) if keep else 2 * max(1, _CALL_CELLS // len(y) // 2)  # even, to end in the first row
        for first in range(0, len(x), height):
            stop_if_abandoned()
            block, opening = self._x[first : first + height], weights.opening
            sweep(False)(self._profile, block, opening, opening, self._rows, x_gaps, self._rows, opening)
        self._total = self._ending(len(x) if keep else len(x) % 2, x_gaps)
        self.log_total = math.log(self._total[0]) + self._total[1] * _LOG_2 if self._total[0] else -math.inf

    def _start(self, n_rows: int, column: int) -> tuple[Any, Any]:
        """Rows whose first holds a one in a column, and gaps that are all zero."""
        rows, x_gaps = ((new_rows(n, self._width, 0.0), new_rows(n, self._width, -np.inf)) for n in (n_rows, 1))
        at = column % self._width, column // self._width
        rows[0][at], rows[1][at] = 1.0, 0.0
        return rows, x_gaps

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
        if (largest := exponents.max()) == -np.inf:
            return 0.0, -math.inf
        return float(mantissas @ np.exp2(np.maximum(exponents - largest, -1000))), float(largest)

    def sample(self, random: np.random.Generator) -> Integers:
        n, m = len(self._x), len(self._places) - 1
        path, draws = np.empty(n + m, np.int8), random.random(min(n, m) + 1)
        gaps = self._weights.opening, self._weights.last_opening
        lattice = self._rows, self._width, self._places, self._total
        return path[draw_path()(self._profile, self._x, gaps, *lattice, draws, path) :]

    def smooth(self) -> Smoothed:
        """This uses up the forward rows."""
        rows, x_gaps = self._start(2, len(self._places))
        gaps, scale = (self._weights.last_opening, self._weights.opening), (1 / self._total[0], -self._total[1])
        straight = sweep(True)(self._profile, self._x, *gaps, rows, x_gaps, self._rows, scale)
        striped = self._rows[0].reshape(len(self._x) + 1, -1)[1:]
        del self._rows
        return Smoothed(striped, self._places[1:], straight)
