"""Underflow and drift need length, so closed forms stand in for enumeration."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

import hmmreference as ref
from tests.strategies import long_problems, model_u


def test_model_u_keeps_the_state_that_scaling_loses():
    problem = model_u(340)
    chain, log_emissions = problem.chain, problem.log_emissions
    assert ref.log_likelihood(chain, log_emissions) == pytest.approx(-864.880, abs=5e-4)
    assert ref.posteriors(chain, log_emissions)[340, 0] == pytest.approx(1, abs=1e-12)
    assert not ref.viterbi(chain, log_emissions).path.any()


def test_log_posteriors_reach_far_below_the_smallest_float():
    chain = ref.Chain([0.5, 0.5], np.eye(2))
    found = ref.log_posteriors(chain, np.tile([-1.0, -6.0], (1000, 1)))
    assert_allclose(found, np.tile([0.0, -5000.0], (1000, 1)), rtol=1e-15, atol=0)


def test_nothing_drifts_over_a_hundred_thousand_positions():
    # When every row equals the start, positions are independent and all answers are products.
    length, prior, emissions = 100_000, np.array([0.3, 0.7]), np.array([[0.9, 0.1], [0.2, 0.8]])
    observations = np.random.default_rng(0).integers(2, size=length)
    chain, log_emissions = ref.Chain(prior, [prior, prior]), np.log(emissions.T)[observations]
    joint = prior * emissions.T
    evidence = joint.sum(axis=1)
    posteriors = (joint / evidence[:, None])[observations]
    seen = np.cumsum(np.eye(2)[observations], axis=0)  # whole numbers, so exact

    # Only a few roundings are allowed: without the offsets, or with a plain sum of them, this fails.
    counts = ref.expected_counts(chain, log_emissions)
    assert counts.log_likelihood == pytest.approx(seen[-1] @ np.log(evidence), rel=2e-15, abs=0)
    assert_allclose(counts.posteriors, posteriors, rtol=1e-14, atol=0)
    assert_allclose(counts.transitions, posteriors[:-1].T @ posteriors[1:], rtol=1e-12, atol=0)

    forward = (seen @ np.log(evidence))[:, None] + np.log(posteriors)
    assert_allclose(ref.forward(chain, log_emissions), forward, rtol=2e-15, atol=0)
    backward = (seen[-1] - seen) @ np.log(evidence)
    assert_allclose(ref.backward(chain, log_emissions)[:, 0], backward, rtol=2e-15, atol=0)
    best = seen @ np.log(joint.max(axis=1))
    assert_allclose(ref.viterbi_table(chain, log_emissions).max(axis=1), best, rtol=2e-15, atol=0)


@settings(max_examples=settings().max_examples // 4)
@given(long_problems())
def test_the_recursions_agree_on_long_problems(problem):
    chain, log_emissions = problem.chain, problem.log_emissions
    counts = ref.expected_counts(chain, log_emissions)
    from_the_back = chain.log_start + log_emissions[0] + ref.backward(chain, log_emissions)[0]
    assert np.logaddexp.reduce(from_the_back) == pytest.approx(counts.log_likelihood, rel=1e-12, abs=0)
    assert ref.viterbi(chain, log_emissions).log_probability <= counts.log_likelihood * (1 - 1e-12)
    visits = counts.posteriors.sum(axis=0)
    assert_allclose(counts.transitions.sum(axis=1) + counts.ends, visits, rtol=1e-10, atol=1e-300)
    assert_allclose(counts.transitions.sum(axis=0) + counts.start, visits, rtol=1e-10, atol=1e-300)


def test_counts_do_not_hold_a_matrix_for_every_position():
    length, n_states = 500, 40
    chain = ref.Chain(np.ones(n_states), np.ones((n_states, n_states)))
    tracemalloc.start()
    try:
        ref.expected_counts(chain, np.zeros((length, n_states)))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * length * n_states**2 / 3
