"""Gaussian emissions, and mixtures of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel
from ..core.probabilities import as_floats, check_totals, check_weights, normalised
from .covariances import as_covariances, check_covariances, floored, variances_of
from .moments import Moments
from .numeric import LARGEST, NumericEmissions, by_feature, require

DEFAULT_SHRINKAGE = 1e-6  # the default floor, as a share of the smallest starting variance: units do not matter


class GaussianEmissions(NumericEmissions):
    """A normal distribution for each state.

    Args:
        means: (states,) or (states, features).
        covariances: variances, shaped as `means`, or full matrices, as (states, features, features).
        ties: for each state, the first state that shares its emissions.
        min_variance: below which training takes no variance: one number, or one for each feature.
            By default, a millionth of the feature's smallest variance in `covariances`.
    """

    name, parameter_names, support = "gaussian", ("means", "covariances"), f"a number within ±{LARGEST:g}"

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike,
        *,
        ties: Sequence[int] | None = None,
        min_variance: ArrayLike | None = None,
    ) -> None:
        self.means = by_feature(means, "means")
        self.covariances = as_covariances(covariances, self.means.shape)
        self.is_full = self.covariances.ndim == 3
        super().__init__(len(self.means), self.means.shape[1], ties)
        self.min_variance = self.default_min_variance if min_variance is None else self._checked_floor(min_variance)

    @property
    def default_min_variance(self) -> Floats:
        return np.maximum(DEFAULT_SHRINKAGE * variances_of(self.covariances).min(0), np.finfo(float).tiny)

    def _checked_floor(self, min_variance: ArrayLike) -> Floats:
        floor = as_floats(min_variance, "min_variance")
        if floor.shape not in ((), (self.n_features,)) or not np.all((floor > 0) & (floor < np.inf)):
            raise InvalidModel(f"min_variance must be a number above 0, or one for each feature, not {floor.tolist()}")
        return np.broadcast_to(floor, self.n_features)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        self.check_rows(list(map(repr, state_names)))

    def check_rows(self, owners: Sequence[str]) -> None:
        require(np.abs(self.means) <= LARGEST, self.means, "mean", owners, self.support)
        check_covariances(self.covariances, owners)

    def _outside_support(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        return (values > np.float64(LARGEST)) | (values < np.float64(-LARGEST))

    def reestimated(self, tally: Moments, pseudocount: float) -> "GaussianEmissions":
        _, counts, means, scatter = tally.pooled(self.ties)
        is_seen = counts > np.finfo(float).tiny  # a denormal weight has too few digits to divide by
        totals = (counts * is_seen)[..., None] if self.is_full else counts * is_seen
        covariances = floored(normalised(scatter, totals, self.covariances), self.covariances, self.min_variance)
        means = np.where(is_seen, means, self.means)
        return GaussianEmissions(means, covariances, ties=self.ties, min_variance=self.min_variance)

    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        noise = rng.standard_normal((len(path), self.n_features))
        if not self.is_full:
            return self.means[path] + np.sqrt(self.covariances)[path] * noise
        values, factors = self.means[path], np.linalg.cholesky(self.covariances)
        for feature in range(self.n_features):
            values += factors[path, :, feature] * noise[:, feature, None]
        return values


class GaussianMixtureEmissions(NumericEmissions):
    """A mixture of normal distributions for each state. A state that needs fewer gives the rest a weight of 0.

    Args:
        weights: (states, components); each row sums to 1.
        means: (states, components) or (states, components, features).
        covariances: variances, shaped as `means`, or (states, components, features, features).
        ties, min_variance: as for `GaussianEmissions`.
    """

    name, parameter_names, support = "gaussian mixture", ("weights", "means", "covariances"), GaussianEmissions.support

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        *,
        ties: Sequence[int] | None = None,
        min_variance: ArrayLike | None = None,
    ) -> None:
        self.weights, self.means = as_floats(weights, "weights"), by_feature(means, "means", ("states", "components"))
        self.covariances = as_covariances(covariances, self.means.shape)
        n_states, self.n_components, n_features = self.means.shape
        if self.weights.shape != self.means.shape[:2]:
            raise InvalidModel(f"weights have shape {self.weights.shape}, but the means need {self.means.shape[:2]}")
        super().__init__(n_states, n_features, ties)
        self.components = GaussianEmissions(  # in the order of the rows of `Moments`
            np.concatenate(self.means.swapaxes(0, 1)),
            np.concatenate(self.covariances.swapaxes(0, 1)),
            ties=None
            if ties is None
            else np.add.outer(np.arange(self.n_components) * n_states, self.ties).ravel().tolist(),
            min_variance=min_variance,
        )
        self.is_full, self.min_variance = self.components.is_full, self.components.min_variance

    def by_state(self, rows: Floats) -> Floats:
        """An array with a row for each of `components`, as (states, components, ...)."""
        return rows.reshape(self.n_components, self.n_states, *rows.shape[1:]).swapaxes(0, 1)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        check_weights(self.weights, lambda state, at: f"the weight of component {at} of {state_names[state]!r}")
        if check_sums:
            check_totals(self.weights.sum(1), lambda state: f"the weights of {state_names[state]!r}")
        self.components.check_rows(
            [f"component {at} of {name!r}" for at in range(self.n_components) for name in state_names]
        )

    def _outside_support(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        return self.components._outside_support(values)

    def reestimated(self, tally: Moments, pseudocount: float) -> "GaussianMixtureEmissions":
        components, visits = self.components.reestimated(tally, pseudocount), np.zeros_like(self.weights)
        np.add.at(visits, list(self.ties), self.by_state(tally.visits))
        visits = visits[list(self.ties)]
        counts = visits + pseudocount * (visits.any(1, keepdims=True) & (self.weights > 0))
        return GaussianMixtureEmissions(
            normalised(counts, counts.sum(1, keepdims=True), self.weights),
            self.by_state(components.means),
            self.by_state(components.covariances),
            ties=self.ties,
            min_variance=self.min_variance,
        )

    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        thresholds = self.weights.cumsum(1)
        if not (totals := thresholds[path, -1]).all():
            raise InvalidModel(f"the mixture weights of state {path[totals.argmin()]} are all zero")
        draws, rows = rng.random(len(path)) * totals, path.astype(np.int64)
        for column in thresholds.T[:-1]:
            rows += self.n_states * (draws >= column[path])
        return self.components.sample(rows, rng)
