"""Contexts and ambiguity codes."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmreference as ref
from tests.reference import exact
from tests.strategies import FEW_SYMBOLS, ambiguous_sequences, emission_tables

tables = emission_tables(st.integers(1, 3), FEW_SYMBOLS, order=st.integers(0, 3))
ORDER_ONE = np.array([[[0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.3, 0.5, 0.2]]])


@given(tables, st.data())
def test_log_emissions_and_counts_match_exact_fractions(emissions, data):
    observations = data.draw(ambiguous_sequences(emissions.shape[-1], max_length=10))
    exact.assert_logs_match(
        ref.symbol_log_emissions(emissions, observations),
        exact.emission_probabilities(emissions, observations),
    )
    posteriors = data.draw(emission_tables(len(observations), len(emissions)))
    exact.assert_probabilities_match(
        ref.symbol_counts(emissions, observations, posteriors),
        exact.emission_counts(emissions, observations, exact.fractions(posteriors)),
    )


def test_the_context_restarts_after_an_ambiguity_code():
    found = ref.symbol_log_emissions(ORDER_ONE, [0, 1, (0, 2), 2, 1])
    assert_allclose(np.exp(found[:, 0]), [0.9 / 3, 0.3, 0.1 + 0.8, 1.2 / 3, 0.5], rtol=1e-14, atol=0)


def test_the_oldest_symbol_is_the_first_context_axis():
    emissions = np.arange(1, 9).reshape(1, 2, 2, 2) / 10
    found = ref.symbol_log_emissions(emissions, [1, 0, 0])
    assert_allclose(np.exp(found[:, 0]), [2.0 / 4, (0.3 + 0.7) / 2, 0.5], rtol=1e-14, atol=0)


def test_counts_are_shared_by_probability_and_a_code_for_every_symbol_adds_none():
    found = ref.symbol_counts(ORDER_ONE, [0, (1, 2), (0, 1, 2)], np.ones((3, 1)))
    assert_allclose(found[0], [[5 / 9, 0.6, 0.4], [1 / 9, 0, 0], [3 / 9, 0, 0]], rtol=1e-14, atol=0)


def test_a_code_for_one_symbol_is_that_symbol():
    plain = ref.symbol_log_emissions(ORDER_ONE, np.array([0, 1, 2], dtype=np.uint8))
    assert np.array_equal(ref.symbol_log_emissions(ORDER_ONE, [0, (1,), 2]), plain)
