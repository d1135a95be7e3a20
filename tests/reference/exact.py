"""Symbol models in exact fractions, worked one table entry at a time, for the tests to compare with."""

import itertools
from fractions import Fraction

import numpy as np
from numpy.testing import assert_allclose

from hmmreference.enumeration import AllPaths, log

fractions = np.vectorize(Fraction, otypes=[object])


def possible_entries(emissions, observations, t):
    """The (context..., symbol) indices that position t could be, and how many contexts they span."""
    n_symbols, order = emissions.shape[-1], emissions.ndim - 2
    slots = []
    for u in range(t - order, t):
        known = u >= 0 and not any(isinstance(each, tuple) for each in observations[u:t])
        slots.append([observations[u]] if known else range(n_symbols))
    contexts = list(itertools.product(*slots))
    symbols = observations[t] if isinstance(observations[t], tuple) else [observations[t]]
    return [(*context, symbol) for context in contexts for symbol in symbols], len(contexts)


def emission_probabilities(emissions, observations):
    table, rows = fractions(emissions), []
    for t in range(len(observations)):
        entries, n_contexts = possible_entries(emissions, observations, t)
        rows.append([sum(row[entry] for entry in entries) / n_contexts for row in table])
    return np.array(rows, dtype=object)


def emission_counts(emissions, observations, posteriors):
    table, counts = fractions(emissions), fractions(np.zeros(emissions.shape))
    for t, observation in enumerate(observations):
        if isinstance(observation, tuple) and len(observation) == emissions.shape[-1]:
            continue
        entries, _ = possible_entries(emissions, observations, t)
        for state, row in enumerate(table):
            total = sum(row[entry] for entry in entries)
            for entry in entries if total else []:
                counts[state][entry] += posteriors[t, state] * row[entry] / total
    return counts


def all_paths(chain, emissions, observations):
    probabilities = emission_probabilities(emissions, observations)
    return AllPaths(chain.start, chain.transitions, probabilities, chain.ends)


def assert_logs_match(found, exact):
    # Some dozens of roundings, each at the size of the result or of one factor's log (up to 691).
    assert_allclose(found, log(exact), rtol=1e-14, atol=2e-12, equal_nan=False, strict=True)


def assert_probabilities_match(found, exact):
    # An absolute error in a log of some thousands becomes a relative one. Subnormal floats have no digits.
    assert_allclose(found, exact.astype(float), rtol=1e-11, atol=1e-307, equal_nan=False, strict=True)
    assert not found[exact == 0].any()
