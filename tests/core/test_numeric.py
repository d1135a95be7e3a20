"""What the numeric families refuse, and how they say so."""

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.spec.sequences import encode

Gaussian, Mixture = ha.GaussianEmissions, ha.GaussianMixtureEmissions


@pytest.mark.parametrize(
    ("family", "parameters", "options", "message"),
    [
        (Gaussian, ([0], [0]), {}, "variance of feature 0 in 'a' is 0"),
        (Gaussian, ([0], [np.nan]), {}, "variance of feature 0 in 'a' is nan"),
        (Gaussian, ([[0, np.inf]], [[1, 1]]), {}, "mean of feature 1 in 'a' is inf"),
        (Gaussian, ([[0, 0]], [1]), {}, r"need variances \(1, 2\) or \(1, 2, 2\)"),
        (Gaussian, (0, 1), {}, "means have shape"),
        (Gaussian, ([[0, 0]], [[[1, 0.5], [0, 1]]]), {}, "'a' is not finite and symmetric"),
        (Gaussian, ([[0, 0]], [[[1, np.inf], [np.inf, 1]]]), {}, "'a' is not finite and symmetric"),
        (Gaussian, ([[0, 0]], [[[1, 1], [1, 1]]]), {}, "'a' is not positive definite"),
        (Gaussian, ([0], [1]), {"min_variance": 0}, "min_variance"),
        (Gaussian, ([0, 1], [1, 1]), {"ties": [0, 0]}, "tied states must have the same"),
        (Gaussian, ([0, 0], [1, 1]), {"ties": [1, 1]}, "the first state that shares"),
        (Mixture, ([[0.5, 0.4]], [[0, 1]], [[1, 1]]), {}, r"weights of 'a' sum to 0\.9"),
        (Mixture, ([[1.5, -0.5]], [[0, 1]], [[1, 1]]), {}, "weight of component 1 of 'a'"),
        (Mixture, ([[0.5, 0.5]], [[0, 1]], [[1, -1]]), {}, "in component 1 of 'a' is -1"),
        (Mixture, ([1], [[0, 1]], [[1, 1]]), {}, "weights have shape"),
        (ha.PoissonEmissions, ([-1],), {}, "rate of feature 0 in 'a' is -1"),
        (ha.BernoulliEmissions, ([[0.5, 2]],), {}, "probability of feature 1 in 'a' is 2"),
    ],
)
def test_bad_parameters(family, parameters, options, message):
    with pytest.raises(ha.InvalidModel, match=message):
        ha.ModelSpec([1], [[1]], family(*parameters, **options), state_names=["a"])


@pytest.mark.parametrize(
    ("family", "sequence", "message"),
    [
        (Gaussian([0], [1]), [0, np.inf], "position 1 is inf"),
        (Gaussian([0], [1]), np.float32([0, -np.inf]), "position 1 is -inf"),
        (Gaussian([0], [1]), "ACGT", "numbers, not text"),
        (Gaussian([0], [1]), np.zeros((3, 2)), "1 features a position, the sequence 2"),
        (ha.PoissonEmissions([1]), [[1], [0, 2.5]], r"sequence 1: .* position 1 is 2\.5, not a whole number"),
        (ha.PoissonEmissions([1]), [-1], "is -1"),
        (ha.BernoulliEmissions([0.5]), [0, 1, 2], "position 2 is 2, not 0 or 1"),
    ],
)
def test_bad_sequences(family, sequence, message):
    with pytest.raises(ha.InvalidSequence, match=message):
        encode(sequence, family)
