"""Gaussian emissions and mixtures of them, whose covariances are checked and kept from collapsing."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, check_count
from ..core.probabilities import SUM_TOLERANCE, as_floats, check_totals, check_weights, normalised
from .arguments import FEW_VALUES, by_feature, require, rounding_variance
from .base import Clusterer, Emissions, Fitter, Limits, Parameters, rests_on_few
from .constraints import REAL, Mask
from .density import Density, Moments
from .parameters import tied_totals, weighted_logs

DEFAULT_SHRINKAGE = 1e-6  # the default floor, as a share of the smallest starting variance: units do not matter
# The least floor in `learn`, as a share of the data's variance. A trend, a covariate or an outlier can make that far
# larger than any state's. Matrices need more, to stay invertible where features are collinear.
_LEAST_SHARE, _LEAST_SHARE_IF_FULL = 1e-14, 1e-8
MAX_COMPONENTS, MAX_FULL_FEATURES = 100, 200  # of a model that is learned from scratch
# Eigenvalues of a correlation matrix. Below the first, rounding could fail a Cholesky factorisation.
_SINGULAR, _TOO_FLAT_TO_LEARN = 1e-14, 1e-12
_TINY = float(np.finfo(float).tiny)
_WIDEST_RATIO = 1e250  # of a variance to the floor, so that dividing them cannot overflow


class _Normals(Emissions):
    """What a Gaussian and a mixture share."""

    means: Floats
    covariances: Floats
    is_full: bool  # whether the covariances are matrices
    min_variance: Floats

    def _set_up_normals(self, means: Floats, covariances: ArrayLike, min_variance: ArrayLike | None) -> Parameters:
        self.means, self.covariances = means, as_covariances(covariances, means.shape)
        self.is_full = self.covariances.ndim > means.ndim
        if self.is_full:
            self.constraints = {**self.constraints, "covariances": "positive definite"}
        floor = self._default_floor() if min_variance is None else as_floats(min_variance, "min_variance")
        is_valid = floor.shape in ((), means.shape[-1:]) and np.all((floor > 0) & (floor < np.inf))
        if min_variance is not None and not is_valid:
            raise InvalidModel(f"min_variance must be a number above 0, or one for each feature, not {floor.tolist()}")
        self.min_variance = np.broadcast_to(floor, means.shape[-1])
        return {"means": means, "covariances": self.covariances}

    @property
    def variances(self) -> Floats:
        return self.covariances.diagonal(0, -2, -1) if self.is_full else self.covariances

    def _default_floor(self) -> Floats:
        smallest = self.variances.reshape(-1, self.means.shape[-1]).min(0)
        return np.maximum(DEFAULT_SHRINKAGE * smallest, _TINY)

    def bounded(self, values: NDArray[Any]) -> Self:
        twin = self._copy()
        if not self.settings():  # so `min_variance` was not given
            twin.min_variance = np.array([_variance_floor(each, self.is_full) for each in self._measurements(values)])
        return twin

    def is_degenerate(self, values: NDArray[Any], statistics: Any, weight: float) -> bool:
        """`min_variance` already keeps them from being sharper than the data's rounding."""
        return rests_on_few(statistics.visits / weight, 2.5 + (self.n_features if self.is_full else 1))

    def limits(self) -> Limits:
        return {} if self.is_full else {"covariances": (np.minimum(self.min_variance, self.covariances), np.inf)}

    def settings(self) -> dict[str, Any]:
        is_default = (self.min_variance == self._default_floor()).all()
        return {} if is_default else {"min_variance": self.min_variance.tolist()}

    @classmethod
    def _from_keys(cls, parameters: Parameters, keys: list[str], **options: Any) -> Emissions:
        """The last key is that of the variances, which with "co" before it holds matrices."""
        is_full = f"co{keys[-1]}" in parameters
        *others, spread = [*keys[:-1], "co" * is_full + keys[-1]]
        made = cls(*(parameters[key] for key in (*others, spread)), **options)
        if made.n_features > 1 and made.is_full != is_full:
            raise InvalidModel(f"{spread!r} must hold {'matrices' if is_full else 'one number for each feature'}")
        return made

    def describe(self) -> str:
        return super().describe() + ", with full covariances" * self.is_full

    def reported(self, key: str) -> tuple[str, Floats]:
        if key == "covariances" and not self.is_full:
            return "sd", np.sqrt(self.covariances)
        return key.removesuffix("s"), self.parameters[key]

    def displayed(self) -> dict[str, tuple[str, Floats]]:
        tables = {key: (key, each) for key, each in self.parameters.items()}
        return tables | {"covariances": ("standard deviations", np.sqrt(self.variances))}

    def brief(self, state: int) -> list[str]:
        pairs = zip(self.means[state].flat, np.sqrt(self.variances[state]).flat, strict=True)
        return [f"{mean:.4g} ± {deviation:.3g}" for mean, deviation in pairs] if self.means[state].size <= 2 else []


class GaussianEmissions(_Normals):
    """A normal distribution for each state.

    Args:
        means: (states,) or (states, features).
        covariances: variances, shaped as `means`, or full matrices, as (states, features, features).
        min_variance: below which training takes no variance: one number, or one for each feature.
            By default, a millionth of the feature's smallest variance in `covariances`.
        ties, feature_names: as for `Emissions`.
    """

    name, constraints = "gaussian", {"means": "real", "covariances": "positive"}

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike,
        *,
        ties: Sequence[int] | None = None,
        min_variance: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        parameters = self._set_up_normals(by_feature(means, "means"), covariances, min_variance)
        self._set_up(parameters, self.means.shape[1], ties, feature_names)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        self.check_rows(list(map(repr, state_names)))

    def check_rows(self, owners: Sequence[str]) -> None:
        require(REAL.holds(self.means), self.means, "mean", owners, REAL.rule)
        check_covariances(self.covariances, owners)

    def arguments(self, covariates: Any) -> dict[str, Any]:
        """Those of each feature's marginal distribution."""
        return {"means": self.means[..., None], "covariances": self.variances[..., None]}

    def log_density(self, x: Floats, /, means: Floats, covariances: Floats) -> Floats:
        return (x - means) ** 2 * (-0.5 / covariances) - 0.5 * np.log(2 * np.pi * covariances)

    def scores(self, x: Floats, /, means: Floats, covariances: Floats) -> Parameters:
        slopes = (deviations := x - means) / covariances
        return {"means": slopes, "covariances": 0.5 * slopes * deviations - 0.5}

    def cdf(self, x: Floats, /, means: Floats, covariances: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr((x - means) / np.sqrt(covariances))

    def random(self, rng: np.random.Generator, /, means: Floats, covariances: Floats) -> NDArray[Any]:
        return means + np.sqrt(covariances) * rng.standard_normal(means.shape)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        noise = rng.standard_normal((len(path), self.n_features))
        if not self.is_full:
            return self.means[path] + np.sqrt(self.covariances)[path] * noise
        values, factors = self.means[path], np.linalg.cholesky(self.covariances)
        for feature in range(self.n_features):
            values += factors[path, :, feature] * noise[:, feature, None]
        return values

    def density(self) -> Density:
        from . import kernels
        from .densities import Correlated, Independent

        if self.is_full:
            return Correlated(self.means, self.covariances)
        sharpness = math.sqrt(0.5) / np.sqrt(self.covariances)
        rows = [self.means, sharpness, np.log(sharpness / math.sqrt(math.pi))]
        return Independent(kernels.gaussian, rows, centres=self.means)

    def reestimated(self, statistics: Moments, pseudocount: Any) -> "GaussianEmissions":
        _, counts, means, scatter = statistics.pooled(self.ties)
        is_seen = counts > _TINY  # a denormal weight has too few digits to divide by
        totals = (counts * is_seen)[..., None] if self.is_full else counts * is_seen
        estimates = normalised(scatter, totals, self.covariances)
        covariances = floored(estimates, self.covariances, self.min_variance)
        return self.with_parameters({"means": np.where(is_seen, means, self.means), "covariances": covariances})

    def link_gradients(self, statistics: Moments) -> Parameters:
        counts, scatter = statistics.counts, statistics.scatter_about(self.means)
        shifts = counts * (statistics.means - self.means)
        if not self.is_full:
            return {"means": shifts / self.covariances, "covariances": (scatter / self.covariances - counts) / 2}
        precisions, factors = np.linalg.inv(self.covariances), np.linalg.cholesky(self.covariances)
        in_factors = (precisions @ scatter @ precisions - counts[:, :1, None] * precisions) @ factors
        in_links = np.where(np.eye(self.n_features, dtype=bool), in_factors * factors, in_factors)
        return {"means": (precisions @ shifts[..., None])[..., 0], "covariances": in_links}

    @classmethod
    def flat(cls, values: Floats, n_states: int, is_full: bool = False) -> "GaussianEmissions":
        values = np.asarray(values, np.float64)
        means = np.nanmean(values, 0)
        spread = np.maximum(np.nanvar(values, 0), [rounding_variance(each[~np.isnan(each)]) for each in values.T])
        if is_full:
            check_count("the number of features with a full covariance", len(means), limit=MAX_FULL_FEATURES)
            spread = np.diag(spread)
        rows = [np.broadcast_to(each, (n_states, *each.shape)) for each in (means, spread)]
        return cls(*rows)

    @property
    def keys(self) -> dict[str, str]:
        return {"means": "mean", "covariances": "covariance" if self.is_full else "variance"}

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        return cls._from_keys(parameters, ["mean", "variance"], ties=ties, **settings)


class GaussianMixtureEmissions(_Normals):
    """A mixture of normal distributions for each state. A state that needs fewer gives the rest a weight of 0.

    Args:
        weights: (states, components); each row sums to 1.
        means: (states, components) or (states, components, features).
        covariances: variances, shaped as `means`, or (states, components, features, features).
        ties, min_variance, feature_names: as for `GaussianEmissions`.
    """

    name, constraints = "gaussian mixture", {"weights": "simplex", "means": "real", "covariances": "positive"}
    weights: Floats

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        *,
        ties: Sequence[int] | None = None,
        min_variance: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        weights = as_floats(weights, "weights")
        normals = self._set_up_normals(by_feature(means, "means", ("states", "components")), covariances, min_variance)
        _, self.n_components, n_features = self.means.shape
        if weights.shape != self.means.shape[:2]:
            raise InvalidModel(f"weights have shape {weights.shape}, but the means need {self.means.shape[:2]}")
        self._set_up({"weights": weights, **normals}, n_features, ties, feature_names)

    @cached_property
    def components(self) -> GaussianEmissions:
        """With a row for each component * n_states + state, as the rows of `Moments` go."""
        return GaussianEmissions(
            np.concatenate(self.means.swapaxes(0, 1)),
            np.concatenate(self.covariances.swapaxes(0, 1)),
            ties=np.add.outer(np.arange(self.n_components) * self.n_states, self.ties).ravel().tolist(),
            min_variance=self.min_variance if np.isfinite(self.min_variance).all() else None,
        )

    def by_state(self, rows: Floats) -> Floats:
        """An array with a row for each of `components`, as (states, components, ...)."""
        return rows.reshape(self.n_components, self.n_states, *rows.shape[1:]).swapaxes(0, 1)

    def _with_components(self, counts: Floats, components: Emissions) -> "GaussianMixtureEmissions":
        weights = normalised(counts, counts.sum(1, keepdims=True), self.weights)
        normals = {key: self.by_state(each) for key, each in components.parameters.items()}
        return self.with_parameters({"weights": weights, **normals})

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        check_weights(self.weights, lambda state, at: f"the weight of component {at} of {state_names[state]!r}")
        if check_sums:
            check_totals(self.weights.sum(1), lambda state: f"the weights of {state_names[state]!r}")
        self.components.check_rows(
            [f"component {at} of {name!r}" for at in range(self.n_components) for name in state_names]
        )

    def arguments(self, covariates: Any) -> dict[str, Any]:
        """Those of each feature's marginal distribution, with the components first."""
        normals = {"means": self.means, "covariances": self.variances, "weights": self.weights[..., None]}
        return {key: each.swapaxes(0, 1)[..., None] for key, each in normals.items()}

    def cdf(self, x: Floats, /, weights: Floats, means: Floats, covariances: Floats) -> Floats:
        return (weights * self.components.cdf(x, means, covariances)).sum(0)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        thresholds = self.weights.cumsum(1)
        if not (totals := thresholds[path, -1]).all():
            raise InvalidModel(f"the mixture weights of state {path[totals.argmin()]} are all zero")
        draws, rows = rng.random(len(path)) * totals, path.astype(np.int64)
        for column in thresholds.T[:-1]:
            rows += self.n_states * (draws >= column[path])
        return self.components.sample(rows, rng)

    def density(self) -> Density:
        from .densities import Mixture

        return Mixture(self.weights, self.components.density())

    def reestimated(self, statistics: Moments, pseudocount: Any) -> "GaussianMixtureEmissions":
        visits = tied_totals(self.by_state(statistics.visits), self.ties)
        counts = visits + pseudocount * (visits.any(1, keepdims=True) & (self.weights > 0))
        return self._with_components(counts, self.components.reestimated(statistics, pseudocount))

    def link_gradients(self, statistics: Moments) -> Parameters:
        visits, normals = self.by_state(statistics.visits), self.components.link_gradients(statistics)
        weights = visits - self.weights * visits.sum(1, keepdims=True)
        return {"weights": weights, **{key: self.by_state(each) for key, each in normals.items()}}

    def has_influence(self, key: str) -> Mask:
        return (super().has_influence(key).T & (self.weights > 0).T).T

    @property
    def pseudocount_shape(self) -> tuple[int, ...]:
        return self.weights.shape

    def log_prior(self, pseudocount: Any) -> float:
        return weighted_logs(pseudocount, self.weights, self.ties)

    @classmethod
    def flat(cls, values: Floats, n_states: int, is_full: bool = False, n_components: int = 2) -> Emissions:
        check_count("n_components", n_components, limit=MAX_COMPONENTS)
        normals = GaussianEmissions.flat(values, n_components, is_full)
        parameters = [np.full(n_components, 1 / n_components), normals.means, normals.covariances]
        rows = [np.broadcast_to(each, (n_states, *each.shape)) for each in parameters]
        return cls(*rows)

    def started(self, weights: Floats, fit: Fitter, cluster: Clusterer) -> Emissions:
        """Each state's positions are clustered again, into its components."""
        count = self.n_components
        parts = [np.eye(count)[cluster(count, shares)] * shares[:, None] for shares in weights.T]
        by_row = np.stack(parts, 2).reshape(len(weights), -1) + 1e-3 * np.tile(weights, count)
        return self._with_components(self.by_state(by_row.sum(0)), fit(self.components, by_row))

    @property
    def keys(self) -> dict[str, str]:
        return {"weights": "weights", "means": "means", "covariances": "covariances" if self.is_full else "variances"}

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        return cls._from_keys(parameters, ["weights", "means", "variances"], ties=ties, **settings)

    def cell_name(self, key: str, index: tuple[int, ...]) -> str:
        return ", ".join(filter(None, [f"component {index[0]}", super().cell_name(key, index[1:])]))


def _variance_floor(seen: Floats, is_full: bool) -> float:
    """At least the variance of rounding to the data's step, or a state could win by sitting on one repeated value.

    A small share of the data's variance limits the gain of sitting on any value. It gives way to a tight cluster.
    """
    distinct, n_gaps, variance = np.unique(seen), FEW_VALUES - 1, seen.var()
    tightest_gap = (distinct[n_gaps:] - distinct[:-n_gaps]).min(initial=np.inf) / n_gaps
    least = (_LEAST_SHARE_IF_FULL if is_full else _LEAST_SHARE) * variance
    return max(rounding_variance(seen), min(DEFAULT_SHRINKAGE * variance, tightest_gap**2 / 12), least)


# Covariances are (rows, features) variances, or a matrix a row.


def as_covariances(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Variances or matrices, for means of this shape."""
    array = as_floats(values, "covariances")
    if shape[-1] == 1 and array.shape == shape[:-1]:
        return array[..., None]
    if array.shape not in (shape, full := (*shape, shape[-1])):
        raise InvalidModel(f"covariances have shape {array.shape}, but the means need variances {shape} or {full}")
    return array


def variances_of(covariances: Floats) -> Floats:
    return covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)


def flatness(matrices: Floats) -> Floats:
    """The least eigenvalue of each correlation matrix: 1 for independent features, 0 for collinear ones."""
    return np.linalg.eigvalsh(matrices / _units(variances_of(matrices)))[:, 0].astype(np.float64)


def _units(variances: Floats) -> Floats:
    deviations = np.sqrt(variances)
    return deviations[..., :, None] * deviations[..., None, :]


def check_covariances(covariances: Floats, owners: Sequence[str]) -> None:
    variances = variances_of(covariances)
    require((variances > 0) & (variances < np.inf), variances, "variance", owners, "a finite number above 0")
    if covariances.ndim == 2:
        return
    with np.errstate(invalid="ignore"):
        is_symmetric = np.abs(covariances - covariances.mT) <= SUM_TOLERANCE * _units(variances)
    if not (valid := is_symmetric.all((1, 2))).all():
        raise InvalidModel(f"the covariance matrix of {owners[int(valid.argmin())]} is not finite and symmetric")
    if not (valid := flatness(covariances) > _SINGULAR).all():
        raise InvalidModel(f"the covariance matrix of {owners[int(valid.argmin())]} is not positive definite")


def floored(estimates: Floats, old: Floats, floor: Floats) -> Floats:
    """The likeliest covariances that are at least `floor` in every direction.

    Where the old ones were already below it, the floor comes down to them, or EM could lose likelihood.
    """
    if estimates.ndim == 2:
        return np.maximum(estimates, np.minimum(floor, old))
    largest = np.maximum(variances_of(old), variances_of(estimates)).max(0)
    units = _units(np.maximum(floor, largest / _WIDEST_RATIO))
    lowest = np.linalg.eigvalsh(old / units)[:, :1].clip(max=1.0)
    spreads, axes = np.linalg.eigh(estimates / units)
    raised = estimates + (axes * (lowest - spreads).clip(0)[:, None]) @ axes.mT * units
    raised = (raised + raised.mT) / 2
    is_new = (estimates != old).any((1, 2)) & (variances_of(raised) > 0).all(1)
    is_new[is_new] = flatness(raised[is_new]) > _TOO_FLAT_TO_LEARN
    return np.where(is_new[:, None, None], raised, old)
