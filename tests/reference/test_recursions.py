"""Enumeration vouches for each recursion."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import hmmreference as ref
from hmmreference.enumeration import AllPaths, log
from tests.reference.exact import all_paths, assert_logs_match, assert_probabilities_match
from tests.strategies import problems

enumerable_problems = problems(st.sampled_from([3, 2, 1]), max_length=4) | problems(2, max_length=6)


@given(enumerable_problems)
def test_tables_and_likelihood(problem):
    chain, log_emissions, exact = problem.chain, problem.log_emissions, all_paths(*problem)
    assert_logs_match(ref.forward(chain, log_emissions), exact.forward())
    assert_logs_match(ref.backward(chain, log_emissions), exact.backward())
    assert_logs_match(ref.viterbi_table(chain, log_emissions), exact.viterbi_table())
    assert_logs_match(ref.log_likelihood(chain, log_emissions), exact.likelihood())
    assert np.array_equal(ref.backward(chain, log_emissions)[-1], chain.log_ends)


@given(enumerable_problems)
def test_the_score_of_every_path(problem):
    exact, log_emissions = all_paths(*problem).probabilities, problem.log_emissions
    scores = [ref.path_log_probability(problem.chain, log_emissions, path) for path in exact]
    assert_logs_match(scores, list(exact.values()))


@given(enumerable_problems)
def test_best_path_posteriors_and_counts_or_the_first_impossible_position(problem):
    chain, log_emissions, exact = problem.chain, problem.log_emissions, all_paths(*problem)
    try:
        expected = exact.expected_counts()
    except ref.ImpossibleSequence as impossible:
        for function in (ref.viterbi, ref.posteriors, ref.log_posteriors, ref.expected_counts):
            with pytest.raises(ref.ImpossibleSequence) as caught:
                function(chain, log_emissions)
            assert caught.value.position == impossible.position
        return

    best = ref.viterbi(chain, log_emissions)
    assert_logs_match(best.log_probability, exact.best_probability())
    assert_logs_match(log(exact.path_probability(best.path)), exact.best_probability())

    assert_logs_match(ref.log_posteriors(chain, log_emissions), expected.posteriors)
    assert_probabilities_match(ref.posteriors(chain, log_emissions), expected.posteriors)

    counts = ref.expected_counts(chain, log_emissions)
    for field in ("start", "transitions", "ends", "posteriors"):
        assert_probabilities_match(getattr(counts, field), getattr(expected, field))
    assert_logs_match(counts.log_likelihood, expected.likelihood)


@given(arrays(bool, (4, 3), fill=st.nothing()), arrays(bool, (3, 3), fill=st.nothing()))
def test_ties_go_to_the_lowest_state_from_the_last_position_back(emits, moves):
    # Weights of 0 and 1 have exact logs, so all possible paths tie in floats too. State 2 is always open.
    emits[:, 2] = moves[2, 2] = True
    exact = AllPaths(np.ones(3), moves, emits).probabilities
    expected = min((path for path in exact if exact[path]), key=lambda path: path[::-1])
    best = ref.viterbi(ref.Chain(np.ones(3), moves), np.where(emits, 0, -np.inf))
    assert tuple(best.path) == expected


@pytest.mark.parametrize(
    ("emissions", "ends", "position"),
    [([0, 1, 1], None, 0), ([1, 0, 0], [0], 1), ([1, 1, 0], None, 2), ([1, 1, 1], [0], 2)],
)
def test_an_impossible_sequence_names_its_position(emissions, ends, position):
    chain, log_emissions = ref.Chain([1], [[1]], ends), np.where(emissions, 0, -np.inf)[:, None]
    assert ref.log_likelihood(chain, log_emissions) == -math.inf
    with pytest.raises(ref.ImpossibleSequence, match=f"position {position}"):
        ref.viterbi(chain, log_emissions)
