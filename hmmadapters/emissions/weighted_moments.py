"""Weighted moments of a span of values, free of cancellation."""

from functools import cache

import numpy as np

from ..core.arrays import Floats, Integers
from ..engine.simd.memory import aligned
from .kernels import LANES, add_moments
from .moments import Moments

_LEAST_KEPT = 1e-3  # of a sum of squares, once the mean is taken out; with less, too many digits have cancelled
_MAX_PASSES = 3


def as_columns(rows: Floats) -> Floats:
    """A (states, parameters) matrix as the kernels read it: transposed, and padded with zeros."""
    columns = aligned(rows.shape[1], -(-len(rows) // LANES) * LANES)
    columns.fill(0.0)
    columns[:, : len(rows)] = rows.T
    return columns


@cache
def _pairs(n_features: int, is_full: bool) -> Integers:
    """Each feature with itself, and then with those before it."""
    others = [(first, second) for first in range(n_features if is_full else 0) for second in range(first)]
    return np.array([(feature, feature) for feature in range(n_features)] + others)


def moments_of(values: Floats, weights: Floats, centres: Floats | None, is_full: bool) -> Moments:
    """Sums are taken about `centres`, and again about the means if those turn out to be far away.

    With None, only the means are of use. If `is_full`, no value may be NaN.
    """
    n_rows, n_features = weights.shape[1], values.shape[1]
    pairs, means = _pairs(n_features, is_full), np.zeros((n_rows, n_features)) if centres is None else centres
    for _ in range(1 if centres is None else _MAX_PASSES):
        sums = as_columns(np.zeros((n_rows, 3 * len(pairs))))
        add_moments()(values, weights.reshape(1, -1), n_rows, as_columns(means), pairs, sums)
        counts, totals, products = (sums[part::3, :n_rows].T for part in range(3))
        counts = counts[:, :n_features]
        shifts = totals[:, :n_features] / np.where(counts > 0, counts, 1.0)
        means, scatter = means + shifts, products - totals * shifts[:, pairs[:, 1]]
        if (scatter >= _LEAST_KEPT * products)[:, :n_features].all():
            break
    if is_full:
        triangles, scatter = scatter, np.empty((n_rows, n_features, n_features))
        scatter[:, pairs[:, 0], pairs[:, 1]] = scatter[:, pairs[:, 1], pairs[:, 0]] = triangles
    visits = counts[:, 0]
    if n_features > 1 and (missing := np.isnan(values)).any():
        visits = weights[~missing.all(1)].sum(0)
    return Moments(visits, counts, means, scatter)
