"""Gaussian, mixture, Poisson and Bernoulli emissions: their log densities and their maximum-likelihood updates.

Values are (T, D) for D features, with NaN for what is missing. Posteriors are (T, K). Covariances are
(K, D) variances or (K, D, D) matrices. An update keeps whatever it has no data for.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.logspace import Floats, log

Parameters = dict[str, Floats]


class Prior(NamedTuple):
    """What an M step adds to maximum likelihood."""

    pseudocount: float = 0.0  # for mixture weights and Bernoulli tracks
    min_variance: Floats | float = 0.0


def gaussian_log_emissions(means: Floats, covariances: Floats, values: ArrayLike) -> Floats:
    """log N(x; mean, covariance) as (T, K), where the marginal just leaves out the missing features."""
    values = np.asarray(values, np.float64)
    logs, known = np.zeros((len(values), len(means))), ~np.isnan(values)
    for seen in np.unique(known, axis=0):
        positions = (known == seen).all(axis=1)
        for state, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
            marginal = _as_matrix(covariance)[np.ix_(seen, seen)]
            deviations = values[np.ix_(positions, seen)] - mean[seen]
            with np.errstate(over="ignore"):
                distances = (deviations * np.linalg.solve(marginal, deviations.T).T).sum(axis=1)
            logs[positions, state] = -(distances + np.linalg.slogdet(2 * math.pi * marginal)[1]) / 2
    return logs


def mixture_log_emissions(weights: Floats, means: Floats, covariances: Floats, values: ArrayLike) -> Floats:
    """log sum over m of weights[k, m] N(x; means[k, m], covariances[k, m]), as (T, K)."""
    joints = [_joint(*state, values) for state in zip(weights, means, covariances, strict=True)]
    return np.logaddexp.reduce(joints, axis=2).T


def poisson_log_emissions(rates: Floats, values: ArrayLike) -> Floats:
    """The sum over features of log(rate**x exp(-rate) / x!), as (T, K)."""
    counts = np.asarray(values, np.float64)[:, None, :]
    log_powers = counts * np.where(counts > 0, log(rates), 0.0)
    log_factorials = np.vectorize(math.lgamma)(np.nan_to_num(counts) + 1)
    return np.nansum(log_powers - rates - log_factorials, axis=2)


def bernoulli_log_emissions(probabilities: Floats, values: ArrayLike) -> Floats:
    """The sum over features of log(p if x else 1 - p), as (T, K)."""
    marks = np.asarray(values, np.float64)[:, None, :]
    return log(np.where(marks == 1, probabilities, np.where(marks == 0, 1 - probabilities, 1.0))).sum(axis=2)


def updated_means(means: Floats, values: Floats, posteriors: Floats) -> Floats:
    """Each feature's weighted average where it was seen: the update of Poisson rates and Bernoulli probabilities."""
    updated = np.array(means, np.float64)
    for state, feature in np.ndindex(updated.shape):
        seen = ~np.isnan(values[:, feature])
        if posteriors[seen, state].sum() > 0:
            updated[state, feature] = np.average(values[seen, feature], weights=posteriors[seen, state])
    return updated


def updated_gaussians(means: Floats, covariances: Floats, values: Floats, posteriors: Floats) -> tuple[Floats, Floats]:
    """New means and covariances. With matrices, a partly missing position counts by its conditional expectation."""
    new_means, new_covariances = updated_means(means, values, posteriors), np.array(covariances, np.float64)
    informative = ~np.isnan(values).all(axis=1)
    for state, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        if covariance.ndim == 1:
            squares = (values - new_means[state]) ** 2
            new_covariances[state] = updated_means(covariance[None], squares, posteriors[:, [state]])[0]
        elif (weights := posteriors[informative, state]).sum() > 0:
            filled, doubts = zip(*(_conditional(mean, covariance, x) for x in values[informative]), strict=True)
            new_means[state] = np.average(filled, axis=0, weights=weights)
            products = [np.outer(x - new_means[state], x - new_means[state]) for x in filled]
            new_covariances[state] = np.average(np.add(products, doubts), axis=0, weights=weights)
    return new_means, new_covariances


def updated_mixtures(
    weights: Floats, means: Floats, covariances: Floats, values: Floats, posteriors: Floats
) -> tuple[Floats, Floats, Floats]:
    """New weights, means and covariances, from each component's share of its state's posterior."""
    new_weights, new_means, new_covariances = (np.array(each, np.float64) for each in (weights, means, covariances))
    informative = ~np.isnan(values).all(axis=1)
    for state in range(len(weights)):
        joint = _joint(weights[state], means[state], covariances[state], values)
        ratios = np.exp(joint - joint.max(axis=1, keepdims=True))
        shares = ratios / ratios.sum(axis=1, keepdims=True) * (posteriors[:, state] * informative)[:, None]
        if shares.sum() > 0:
            new_weights[state] = shares.sum(axis=0) / shares.sum()
        new_means[state], new_covariances[state] = updated_gaussians(means[state], covariances[state], values, shares)
    return new_weights, new_means, new_covariances


def gaussian_step(old: Parameters, values: Floats, posteriors: Floats, prior: Prior) -> Parameters:
    means, covariances = updated_gaussians(old["means"], old["covariances"], values, posteriors)
    floored = [_floored(*pair, prior.min_variance) for pair in zip(covariances, old["covariances"], strict=True)]
    return {"means": means, "covariances": np.array(floored)}


def mixture_step(old: Parameters, values: Floats, posteriors: Floats, prior: Prior) -> Parameters:
    weights, means, covariances = updated_mixtures(old["weights"], old["means"], old["covariances"], values, posteriors)
    for place in np.ndindex(weights.shape):
        covariances[place] = _floored(covariances[place], old["covariances"][place], prior.min_variance)
    visits = ~np.isnan(values).all(axis=1) @ posteriors
    weights = _smoothed(weights, visits, old["weights"], prior.pseudocount)
    return {"weights": weights, "means": means, "covariances": covariances}


def poisson_step(old: Parameters, values: Floats, posteriors: Floats, prior: Prior) -> Parameters:
    return {"rates": updated_means(old["rates"], values, posteriors)}


def bernoulli_step(old: Parameters, values: Floats, posteriors: Floats, prior: Prior) -> Parameters:
    shares = updated_means(old["probabilities"], values, posteriors)
    both, old_both = (np.stack([each, 1 - each], axis=-1) for each in (shares, old["probabilities"]))
    return {"probabilities": _smoothed(both, posteriors.T @ ~np.isnan(values), old_both, prior.pseudocount)[..., 0]}


# By the name of the family: its log densities, and its M step.
LOG_EMISSIONS: dict[str, Callable[..., Floats]] = {
    "gaussian": gaussian_log_emissions,
    "gaussian mixture": mixture_log_emissions,
    "poisson": poisson_log_emissions,
    "bernoulli": bernoulli_log_emissions,
}
M_STEPS = {
    "gaussian": gaussian_step,
    "gaussian mixture": mixture_step,
    "poisson": poisson_step,
    "bernoulli": bernoulli_step,
}


def _smoothed(shares: Floats, totals: Floats, old: Floats, pseudocount: float) -> Floats:
    """Distributions on the last axis, each estimated from `totals` observations, with the pseudocount added."""
    counts = shares * totals[..., None] + pseudocount * ((old > 0) & (totals[..., None] > 0))
    sums = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, sums, out=np.array(old), where=sums > 0)


def _floored(estimate: Floats, old: Floats, floor: Floats | float) -> Floats:
    """Raise the variance in each direction to the floor, or to the old least variance if that was lower."""
    if estimate.ndim == 1:
        return np.maximum(estimate, np.minimum(floor, old))
    deviations = np.sqrt(np.broadcast_to(floor, len(old)))
    if not deviations.all():
        return estimate
    units = np.outer(deviations, deviations)
    variances, axes = np.linalg.eigh(estimate / units)
    shortfalls = np.maximum(min(1.0, np.linalg.eigvalsh(old / units)[0]) - variances, 0.0)
    return estimate + axes @ np.diag(shortfalls) @ axes.T * units


def _as_matrix(covariance: Floats) -> Floats:
    return np.diag(covariance) if covariance.ndim == 1 else covariance


def _joint(weights: Floats, means: Floats, covariances: Floats, values: ArrayLike) -> Floats:
    return log(weights) + gaussian_log_emissions(means, covariances, values)


def _conditional(mean: Floats, covariance: Floats, x: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of a whole position, given its features that were seen."""
    lost = np.isnan(x)
    seen, filled, doubt = ~lost, x.copy(), np.zeros_like(covariance)
    gain = covariance[np.ix_(lost, seen)] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
    filled[lost] = mean[lost] + gain @ (x[seen] - mean[seen])
    doubt[np.ix_(lost, lost)] = covariance[np.ix_(lost, lost)] - gain @ covariance[np.ix_(seen, lost)]
    return filled, doubt
