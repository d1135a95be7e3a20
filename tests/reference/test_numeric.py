"""SciPy and numerical integration vouch for the numeric twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from hmmreference import numeric

MEANS, MATRICES = np.array([[0.0, 1], [3, -2]]), np.array([[[1, 0.6], [0.6, 2]], [[0.5, -0.3], [-0.3, 1]]])
VALUES = np.array([[0.0, 1], [1, 1], [1, 0]])


def test_densities_are_scipys():
    normals = np.transpose(
        [stats.multivariate_normal(*each).logpdf(VALUES) for each in zip(MEANS, MATRICES, strict=True)]
    )
    weights, chances = np.array([[0.3, 0.7]]), np.array([[0.2, 1], [0, 0.5]])
    for found, expected in [
        (numeric.gaussian_log_emissions(MEANS, MATRICES, VALUES), normals),
        (
            numeric.mixture_log_emissions(weights, MEANS[None], MATRICES[None], VALUES),
            np.log(np.exp(normals) @ weights.T),
        ),
        (numeric.poisson_log_emissions(chances, 5 * VALUES), stats.poisson(chances).logpmf(5 * VALUES[:, None]).sum(2)),
        (numeric.bernoulli_log_emissions(chances, VALUES), stats.bernoulli(chances).logpmf(VALUES[:, None]).sum(2)),
    ]:
        assert_allclose(found, expected, rtol=1e-13)


def test_a_missing_feature_is_integrated_out():
    def density(first):
        return np.exp(numeric.gaussian_log_emissions(MEANS, MATRICES, [[first, 0.5]])[0, 0])

    assert density(np.nan) == pytest.approx(integrate.quad(density, -12, 12)[0], rel=1e-9)


def test_updates_with_gaps_settle_on_andersons_estimates():
    """If only the second feature has gaps, the maximum is its regression on the first."""
    values = np.random.default_rng(0).multivariate_normal(MEANS[0], MATRICES[0], 20)
    values[15:, 1] = np.nan
    means, matrices = MEANS[1:], MATRICES[1:]
    for _ in range(60):
        means, matrices = numeric.updated_gaussians(means, matrices, values, np.ones((20, 1)))
    line, first = np.polyfit(*values[:15].T, 1), values[:, 0]
    residual = (values[:15, 1] - np.polyval(line, first[:15])).var()
    assert_allclose(means[0], [first.mean(), np.polyval(line, first.mean())], rtol=1e-9)
    assert_allclose(matrices[0], first.var() * np.outer([1, line[0]], [1, line[0]]) + np.diag([0, residual]), rtol=1e-9)
