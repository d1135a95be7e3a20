"""The shared strategies keep their promises, or the tests built on them would prove little."""

import math

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmreference as ref
from tests.strategies import TINIEST, long_problems, problems


def assert_valid(problem):
    chain = problem.chain
    exits = chain.transitions.sum(axis=1) + (0 if chain.ends is None else chain.ends)
    for sums in (chain.start.sum(), exits, problem.emissions.sum(axis=-1)):
        assert_allclose(sums, 1, rtol=0, atol=1e-14)
    assert problem.log_emissions.shape == (len(problem.observations), chain.n_states)
    assert len(problem.observations) >= 1


@given(problems(st.integers(1, 70), order=st.integers(0, 2)))
def test_problems_are_valid(problem):
    assert_valid(problem)


@pytest.mark.parametrize(
    "feature",
    [
        lambda problem: problem.chain.n_states == 1,
        lambda problem: problem.chain.ends is not None,
        lambda problem: (problem.chain.transitions == TINIEST).any(),
        lambda problem: (problem.chain.start + problem.chain.transitions.sum(axis=0) == 0).any(),
        lambda problem: ref.log_likelihood(problem.chain, problem.log_emissions) == -math.inf,
    ],
    ids=["one state", "ends", "tiny", "unreachable", "impossible"],
)
def test_problems_include(feature):
    find(problems(), feature, settings=settings(max_examples=1000, phases=[Phase.generate]))


@settings(max_examples=settings().max_examples // 4)
@given(long_problems(st.integers(2, 12)))
def test_in_a_long_problem_the_winner_was_once_out_of_range(problem):
    assert_valid(problem)
    assert len(problem.observations) <= 4000
    forward = ref.forward(problem.chain, problem.log_emissions)
    winner = forward[-1].argmax()
    assert -math.inf < (forward[:, winner] - forward.max(axis=1)).min() < np.log(5e-324)
