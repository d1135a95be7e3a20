"""Gaussian, mixture, Poisson and Bernoulli emissions: their log densities and their maximum-likelihood updates.

Values are (T, D) for D features, with NaN for what is missing. Posteriors are (T, K). Covariances are
(K, D) variances or (K, D, D) matrices. An update has no floor, and keeps whatever it has no data for.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from hmmreference.logspace import Floats, log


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
