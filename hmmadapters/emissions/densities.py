"""Lay parameters out for the kernels, and call them."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, log, run_bounds
from ..engine import FeatureObservations, Observations, Source, as_kernel_floats
from ..engine.compiling import Kernel
from ..engine.simd.memory import aligned
from . import kernels
from .density import Density, Moments
from .kernels import LANES, correlated_logs, mix, weighted_moments

_MIXTURE_CELLS = 1 << 18  # positions x components x states that are held at once
_NO_POSTERIORS = np.empty((1, 0))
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
    """Sums begin about `centres`. With None, only the means are of use. If `is_full`, no value may be NaN."""
    n_rows, n_features, pairs = weights.shape[1], values.shape[1], _pairs(values.shape[1], is_full)
    means, n_passes = (
        (np.zeros((n_rows, n_features)), 1) if centres is None else (np.array(centres, order="C"), _MAX_PASSES)
    )
    counts, scatter = np.empty(means.shape), np.empty((n_rows, len(pairs)))
    room = np.empty((n_features + 3 * len(pairs), -(-n_rows // LANES) * LANES))
    kernel = weighted_moments(LANES // max(n_rows, 2) or 1, is_full)
    kernel(values, weights.reshape(1, -1), pairs, n_passes, room, counts, means, scatter)
    if is_full:
        triangles, scatter = scatter, np.empty((n_rows, n_features, n_features))
        scatter[:, pairs[:, 0], pairs[:, 1]] = scatter[:, pairs[:, 1], pairs[:, 0]] = triangles
    visits = counts[:, 0]
    if n_features > 1 and (missing := np.isnan(values)).any():
        visits = weights[~missing.all(1)].sum(0)
    return Moments(visits, counts, means, scatter)


def _room(length: int, width: int) -> tuple[Floats, Floats]:
    """A matrix as the kernels write it, and the same memory as (length, width)."""
    row = np.empty((1, length * width + LANES))
    return row, row[0, : length * width].reshape(length, width)


class Independent(Density):
    """Independent features, which the engine evaluates as it goes by the inlined functions in `kernels.py`.

    Args:
        rows: for each parameter of the term, (states, features).
        centres: about which second moments are taken. Without any, only the means are of use.
        transform: gives the features that the term reads, from the values.
        statistics_of: another density, for a family whose M step needs more than moments.
    """

    def __init__(
        self,
        term: Kernel,
        rows: list[Floats],
        shared: Kernel | None = None,
        centres: Floats | None = None,
        transform: Callable[[NDArray[Any]], Floats] = np.asarray,
        statistics_of: Density | None = None,
    ) -> None:
        self.term, self.shared, self.centres, self.n_states = term, shared, centres, len(rows[0])
        self.transform, self.statistics_of = transform, statistics_of
        self.parameters = Source.laid_out(np.array(rows).transpose(1, 2, 0).reshape(self.n_states, -1))

    def source(self, values: NDArray[Any]) -> Source:
        return Source(as_kernel_floats(self.transform(values)), self.n_states, self.term, self.parameters, self.shared)

    def logs(self, values: NDArray[Any]) -> Floats:
        return self.source(values).logs()

    def observations(self, values: NDArray[Any], bounds: Integers) -> Observations:
        return FeatureObservations(lambda start, stop: self.source(values[start:stop]), bounds)

    def statistics(self, values: NDArray[Any], weights: Floats) -> Any:
        if self.statistics_of:
            return self.statistics_of.statistics(values, weights)
        features = as_kernel_floats(self.transform(values))
        return moments_of(features, as_kernel_floats(weights), self.centres, is_full=False)


def linear(sufficient: Callable[[NDArray[Any]], list[Floats]], slopes: list[Floats], constant: Floats) -> Independent:
    """An exponential family: each feature's log density is sum(slopes * sufficient(values)) + constant."""
    rows = [np.hstack(slopes), np.hstack([constant, *[np.zeros_like(constant)] * (len(slopes) - 1)])]
    return Independent(kernels.linear, rows, transform=lambda values: np.hstack(sufficient(values)))


class Correlated(Density):
    """Positions that miss the same features share a marginal distribution, and are handled together."""

    def __init__(self, means: Floats, covariances: Floats) -> None:
        self.means, self.covariances, self.n_states = means, covariances, len(means)
        factors = np.linalg.cholesky(2 * covariances)
        peaks = -np.log(factors.diagonal(axis1=1, axis2=2) * math.sqrt(math.pi)).sum(1, keepdims=True)
        triangles = np.linalg.inv(factors)[:, np.tri(means.shape[1], dtype=bool)]
        self.parameters = as_columns(np.hstack([means, peaks, triangles]))

    def logs(self, values: NDArray[Any]) -> Floats:
        values = as_kernel_floats(values)
        row, logs = _room(len(values), len(self.means))
        if not (missing := np.isnan(values)).any():
            correlated_logs()(values, self.parameters, len(self.means), row)
            return logs
        logs.fill(0.0)
        for positions, seen in _patterns(missing):
            marginal = Correlated(self.means[:, seen], self.covariances[:, seen[:, None], seen])
            logs[positions] = marginal.logs(values[positions[:, None], seen])
        return logs

    def statistics(self, values: NDArray[Any], weights: Floats) -> Moments:
        values = as_kernel_floats(values)
        if not (missing := np.isnan(values)).any():
            return moments_of(values, as_kernel_floats(weights), self.means, is_full=True)
        total = Moments.of_nothing(len(self.means), self.means.shape[1], is_full=True)
        for positions, seen in _patterns(missing):
            known = as_kernel_floats(values[positions[:, None], seen]), as_kernel_floats(weights[positions])
            total = total.merged(self._completed(moments_of(*known, self.means[:, seen], is_full=True), seen))
        return total

    def _completed(self, known: Moments, seen: Integers) -> Moments:
        """The expected moments of all features, by regression on those that were seen."""
        n_features, cross = self.means.shape[1], self.covariances[:, seen]
        if len(seen) == n_features:
            return known
        slopes = np.linalg.solve(cross[:, :, seen], cross).mT
        slopes[:, seen] = np.eye(len(seen))
        unexplained = self.covariances - slopes @ cross
        unexplained[:, :, seen] = 0.0
        means = self.means + (slopes @ (known.means - self.means[:, seen])[..., None])[..., 0]
        means[:, seen] = known.means
        scatter = slopes @ known.scatter @ slopes.mT + known.visits[:, None, None] * unexplained
        return Moments(known.visits, np.repeat(known.visits[:, None], n_features, 1), means, scatter)


def _patterns(missing: NDArray[np.bool_]) -> Iterator[tuple[Integers, Integers]]:
    """Each set of positions at which the same features, and at least one, were seen; and those features."""
    packed = np.packbits(missing, axis=1)
    order = np.lexsort(packed.T)
    bounds = run_bounds(packed[order].view(f"V{packed.shape[1]}")[:, 0])
    for positions in np.split(order, bounds[1:-1]):
        if (seen := np.flatnonzero(~missing[positions[0]])).size:
            yield positions, seen


class Mixture(Density):
    def __init__(self, weights: Floats, components: Density) -> None:
        self.components, self.log_weights = components, as_columns(log(weights))
        self.n_states, self.n_rows = len(weights), components.n_states

    def _blocks(self, length: int) -> list[slice]:
        step = max(_MIXTURE_CELLS // self.n_rows, 1)
        return [slice(start, min(start + step, length)) for start in range(0, length, step)]

    def _mix(self, values: NDArray[Any], posteriors: Floats, out: Floats) -> None:
        logs, room = self.components.logs(values).reshape(1, -1), np.empty_like(self.log_weights)
        kernel = mix(posteriors is not _NO_POSTERIORS)
        kernel(logs, self.log_weights, len(values), self.n_states, posteriors, room, out)

    def logs(self, values: NDArray[Any]) -> Floats:
        row, logs = _room(len(values), self.n_states)
        for block in self._blocks(len(values)):
            self._mix(values[block], _NO_POSTERIORS, row[0, block.start * self.n_states :].reshape(1, -1))
        return logs

    def statistics(self, values: NDArray[Any], weights: Floats) -> Moments:
        total = None
        for block in self._blocks(len(values)):
            row, shares = _room(block.stop - block.start, self.n_rows)
            self._mix(values[block], as_kernel_floats(weights[block]).reshape(1, -1), row)
            moments = self.components.statistics(values[block], shares)
            total = moments if total is None else total.merged(moments)
        assert total is not None
        return total
