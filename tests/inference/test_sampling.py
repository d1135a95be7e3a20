"""Samples have the frequencies that the reference gives them. Seeds are fixed, so these tests cannot flake."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import hmmadapters as ha
import hmmreference as reference
from tests.inference.oracle import spec_of
from tests.strategies import Problem

EMISSIONS = np.array([[0.8, 0.2], [0.3, 0.7]])
SECOND_ORDER = np.random.default_rng(0).dirichlet([2, 2], (2, 2, 2))
ENDLESS = reference.Chain([0.7, 0.3], [[0.6, 0.4], [0.1, 0.9]])
ENDING = reference.Chain([0.7, 0.3], [[0.6, 0.3], [0.1, 0.2]], [0.1, 0.7])


def outcomes(chain, emissions, length):
    """P(path, symbols) for every pair of that length."""
    words = list(itertools.product(range(2), repeat=length))
    tables = {word: reference.symbol_log_emissions(emissions, word) for word in words}
    return {(p, w): np.exp(reference.path_log_probability(chain, tables[w], p)) for p in words for w in words}


def tally(spec, length):
    rng = np.random.default_rng(1)
    samples = (ha.sample(spec, length, seed=rng) for _ in range(2000))
    return Counter((tuple(each.path.tolist()), tuple(each.sequence.tolist())) for each in samples)


def fit_of(observed, weights):
    return stats.chisquare(observed, np.array(weights) / sum(weights) * sum(observed)).pvalue


@pytest.mark.parametrize(("chain", "emissions"), [(ENDLESS, EMISSIONS), (ENDING, EMISSIONS), (ENDLESS, SECOND_ORDER)])
def test_samples_of_a_given_length(chain, emissions):
    counts, expected = tally(spec_of(Problem(chain, emissions, None)), 3), outcomes(chain, emissions, 3)
    observed = [counts[key] for key in expected]
    assert sum(observed) == 2000 and fit_of(observed, list(expected.values())) > 1e-3
    other = outcomes(ENDING if chain is ENDLESS else reference.Chain(chain.start, chain.transitions), emissions, 3)
    assert fit_of(observed, list(other.values())) < 1e-9


def test_samples_that_end_by_themselves():
    counts = tally(spec_of(Problem(ENDING, EMISSIONS, None)), None)
    expected = outcomes(ENDING, EMISSIONS, 1) | outcomes(ENDING, EMISSIONS, 2)
    observed, weights = [counts[key] for key in expected], list(expected.values())
    assert fit_of([*observed, 2000 - sum(observed)], [*weights, 1 - sum(weights)]) > 1e-3


def test_a_seed_fixes_the_sample():
    spec = spec_of(Problem(ENDLESS, EMISSIONS, None), alphabet="HT")
    first, again, other = (ha.sample(spec, 1000, seed=seed).sequence for seed in (0, 0, 1))
    assert first == again != other and len(first) == 1000 and set(first) == {"H", "T"}


def test_a_length_that_is_most_unlikely_is_still_reached():
    assert len(ha.sample(spec_of(Problem(ENDING, EMISSIONS, None), alphabet="HT"), 5000, seed=0).sequence) == 5000


@pytest.mark.parametrize(
    ("transitions", "ends", "length", "message"),
    [
        (np.eye(2), None, None, "give a length"),
        (np.eye(2), None, 0, "at least 1"),
        ([[0, 1], [0, 0]], [0, 1], 3, "no path of length 3"),
        ([[0, 0.5], [0, 1]], [0.5, 0], None, "reaches '1' never ends"),
    ],
)
def test_what_cannot_be_sampled(transitions, ends, length, message):
    with pytest.raises(ha.InputError, match=message):
        ha.sample(ha.ModelSpec([1, 0], transitions, EMISSIONS, ends), length)
