"""Awkward numeric models and data, and each family's twin."""

import numpy as np
from hypothesis import strategies as st

import hmmadapters as ha
from hmmreference import numeric as twin

KINDS = ("diagonal", "full", "diagonal mixture", "full mixture", "poisson", "bernoulli")
TWINS = {
    "gaussian": (twin.gaussian_log_emissions, twin.updated_gaussians),
    "gaussian mixture": (twin.mixture_log_emissions, twin.updated_mixtures),
    "poisson": (twin.poisson_log_emissions, lambda *inputs: [twin.updated_means(*inputs)]),
    "bernoulli": (twin.bernoulli_log_emissions, lambda *inputs: [twin.updated_means(*inputs)]),
}


def random_family(kind, rng, n_states, n_features, zeros=0.0, ties=None):
    """`zeros` is the share of the rates, probabilities and weights that lie on their boundary."""
    rows, shape = list(ties or range(n_states)), (n_states, n_features)
    if kind == "poisson":
        rates = 10 ** rng.uniform(-1, 3.3, shape) * (rng.random(shape) >= zeros)
        return ha.PoissonEmissions(rates[rows], ties=ties)
    if kind == "bernoulli":
        chances = rng.random(shape)
        return ha.BernoulliEmissions(np.where(rng.random(shape) < zeros, chances.round(), chances)[rows], ties=ties)
    if "mixture" in kind:
        shape = (n_states, rng.integers(2, 4), n_features)
    means, factors = rng.normal(0, 3, shape), rng.normal(size=(*shape, n_features))
    covariances = factors @ factors.mT + 0.3 * np.eye(n_features) if "full" in kind else rng.uniform(0.1, 3, shape)
    if "mixture" not in kind:
        return ha.GaussianEmissions(means[rows], covariances[rows], ties=ties)
    weights = rng.uniform(0.2, 1, shape[:2])
    weights[:, 1:] *= rng.random(weights[:, 1:].shape) >= zeros
    weights /= weights.sum(1, keepdims=True)
    return ha.GaussianMixtureEmissions(weights[rows], means[rows], covariances[rows], ties=ties)


def sticky(family):
    n_states = family.n_states
    return ha.ModelSpec(np.full(n_states, 1 / n_states), 0.8 * np.eye(n_states) + 0.2 / n_states, family)


def with_gaps(values, share, rng):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def example(kind, n_states=3, n_features=2, length=60, gaps=0.0, ties=None):
    rng = np.random.default_rng(0)
    spec = sticky(random_family(kind, rng, n_states, n_features, ties=ties))
    return spec, with_gaps(ha.sample(spec, length, seed=rng).sequence, gaps, rng)


@st.composite
def problems(draw, kind):
    """State counts on both sides of a vector's width, exact zeros, and anything from no gaps to nothing else."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([1, 2, 3, 8, 9, 17])), draw(st.sampled_from([1, 2, 3, 9]))
    spec = sticky(random_family(kind, rng, *shape, zeros=draw(st.sampled_from([0, 0.3]))))
    values = ha.sample(spec, draw(st.sampled_from([1, 2, 7, 20])), seed=rng).sequence
    return spec, with_gaps(values, draw(st.sampled_from([0, 0.3, 0.6, 1])), rng)
