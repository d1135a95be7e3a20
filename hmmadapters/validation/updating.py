"""A step of Baum-Welch for emissions of numbers, from the reference's counts and updates.

The reference has no ties, pseudocounts or variance floor for these, so they are added here.
"""

from typing import Any

import numpy as np

import hmmreference as reference
from hmmreference import numeric

from ..core.arrays import Floats
from ..core.probabilities import normalised
from ..emissions.base import Emissions
from ..emissions.covariances import floored
from ..emissions.gaussians import GaussianEmissions, GaussianMixtureEmissions
from ..emissions.tracks import BernoulliEmissions, PoissonEmissions

Parameters = dict[str, Floats]  # by part: start, transitions, emissions, ends, or those of a family of numbers
CHAIN_PARTS = ("start", "transitions", "ends")

_LOG_EMISSIONS: dict[str, Any] = {
    "gaussian": numeric.gaussian_log_emissions,
    "gaussian mixture": numeric.mixture_log_emissions,
    "poisson": numeric.poisson_log_emissions,
    "bernoulli": numeric.bernoulli_log_emissions,
}


def numeric_log_emissions(family: Emissions, values: Floats) -> Floats:
    if family.name not in _LOG_EMISSIONS:
        return family.log_probabilities(values)
    return _LOG_EMISSIONS[family.name](*family.parameters.values(), values)


def summed(counts: list[reference.Counts]) -> Parameters:
    """The chain's counts over all sequences, and each state's visits."""
    parts = {name: np.sum([getattr(each, name) for each in counts], 0) for name in CHAIN_PARTS}
    return parts | {"visits": np.sum([each.posteriors.sum(0) for each in counts], 0)}


def from_counts(old: Parameters, counts: Parameters, pseudocount: float, lifts_zeros: bool = False) -> Parameters:
    """The chain, and any table of symbols. Zeros and unvisited states get the pseudocount only if `lifts_zeros`."""
    parts = [part for part in (*CHAIN_PARTS, "emissions") if part in old]
    is_visited = counts["visits"] > 0
    takes = {part: ((old[part] > 0).T & (is_visited | (part == "start"))).T | lifts_zeros for part in parts}
    weights = {part: counts[part] + pseudocount * takes[part] for part in parts}
    return {part: normalised(weights[part], row_totals(part, weights, "ends" in old), old[part]) for part in parts}


def row_totals(part: str, parts: Parameters, has_ends: bool) -> Floats:
    """For each cell of a part, the sum of the row that it is normalised with."""
    if part not in ("transitions", "ends"):
        return parts[part].sum(-1, keepdims=True)
    totals = parts["transitions"].sum(1) + (parts["ends"] if has_ends else 0.0)
    return totals if part == "ends" else totals[:, None]


def updated_family(old: Emissions, values: Floats, posteriors: Floats, pseudocount: float) -> Emissions:
    ties, is_seen = np.array(old.ties), ~np.isnan(values)
    posteriors = posteriors @ (ties[:, None] == ties)  # each state counts what all that are tied to it emit
    if isinstance(old, PoissonEmissions):
        return PoissonEmissions(numeric.updated_means(old.rates, values, posteriors)[ties], ties=old.ties)
    if isinstance(old, BernoulliEmissions):
        shares, totals = numeric.updated_means(old.probabilities, values, posteriors), posteriors.T @ is_seen
        both, old_both = (np.stack([each, 1 - each], -1) for each in (shares, old.probabilities))
        return BernoulliEmissions(_smoothed(both, totals, old_both, pseudocount)[ties, :, 0], ties=old.ties)
    if not isinstance(old, GaussianEmissions | GaussianMixtureEmissions):
        own = posteriors / np.bincount(ties)[ties]
        return old.reestimated(old.density().statistics(values, own), pseudocount)
    kept: dict[str, Any] = {"ties": old.ties, "min_variance": old.min_variance}
    if isinstance(old, GaussianEmissions):
        means, covariances = numeric.updated_gaussians(old.means, old.covariances, values, posteriors)
        return GaussianEmissions(means[ties], floored(covariances, old.covariances, old.min_variance)[ties], **kept)
    weights, means, covariances = numeric.updated_mixtures(old.weights, old.means, old.covariances, values, posteriors)
    weights = _smoothed(weights, is_seen.any(1) @ posteriors, old.weights, pseudocount)
    rows = floored(np.concatenate(covariances), np.concatenate(old.covariances), old.min_variance)
    return GaussianMixtureEmissions(weights[ties], means[ties], rows.reshape(covariances.shape)[ties], **kept)


def _smoothed(shares: Floats, totals: Floats, old: Floats, pseudocount: float) -> Floats:
    """Distributions on the last axis, each estimated from `totals` observations, with the pseudocount added."""
    counts = shares * totals[..., None] + pseudocount * ((old > 0) & (totals[..., None] > 0))
    return normalised(counts, counts.sum(-1, keepdims=True), old)
