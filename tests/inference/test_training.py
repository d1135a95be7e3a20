"""Baum-Welch and estimation from known paths."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.emissions.symbols import SymbolEmissions
from tests.inference.oracle import assert_parameters_agree, assert_step_agrees, close_to, spec_of
from tests.strategies import long_problems, problems

PSEUDOCOUNTS = st.sampled_from([0.0, 1.0, 0.01])
ORDERED_PROBLEMS = problems(order=st.integers(0, 2))
COIN = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT", state_names="FL")
TOSSES = "HTHTTHHHHHHHHHTHTTHT"


def possible_prefixes(problem):
    length = len(problem.observations)
    prefixes = [problem.observations[:stop] for stop in (length, 1, (length + 1) // 2)]
    possible = [each for each in prefixes if ha.log_likelihood(spec_of(problem), each) > -np.inf]
    assume(possible)
    return possible


@given(ORDERED_PROBLEMS, PSEUDOCOUNTS)
def test_a_step_on_a_ragged_batch(problem, pseudocount):
    sequences = possible_prefixes(problem)
    fit = ha.baum_welch(spec_of(problem), sequences, max_iter=1, pseudocount=pseudocount)
    assert_step_agrees(fit.model, problem.chain, problem.emissions, sequences, pseudocount)
    totals = [sum(ha.log_likelihood(model, sequences)) for model in (spec_of(problem), fit.model)]
    assert fit.log_likelihoods == close_to(totals)


@settings(max_examples=8)
@given(long_problems())
def test_a_step_where_scaling_underflows(problem):
    trained = ha.baum_welch(spec_of(problem), problem.observations, max_iter=1).model
    assert_step_agrees(trained, problem.chain, problem.emissions, [problem.observations])


@settings(max_examples=50)
@given(ORDERED_PROBLEMS)
def test_training_never_lowers_the_likelihood(problem):
    history = ha.baum_welch(spec_of(problem), possible_prefixes(problem), max_iter=5, tol=0).log_likelihoods
    assert len(history) == 6 and np.diff(history).min() > -1e-9


@given(ORDERED_PROBLEMS, PSEUDOCOUNTS)
def test_estimation_from_paths(problem, pseudocount):
    spec, sequences = spec_of(problem), possible_prefixes(problem)
    parses = ha.viterbi(spec, sequences)
    paths = [parse.path for parse in parses]
    expected = reference.estimate_from_paths(problem.chain, problem.emissions, sequences, paths, pseudocount)
    assert_parameters_agree(ha.estimate(spec, sequences, parses, pseudocount=pseudocount), expected)


def test_estimation_counts_across_the_pieces_of_a_long_sequence():
    drawn = ha.sample(COIN, 300_000, seed=0)
    steps = np.bincount(2 * drawn.path[:-1] + drawn.path[1:]).reshape(2, 2)
    estimated = ha.estimate(COIN, drawn.sequence, drawn)
    assert_allclose(estimated.transitions, steps / steps.sum(1, keepdims=True), rtol=1e-12)


def test_the_reason_for_stopping():
    cut_short, finished = (ha.baum_welch(COIN, TOSSES, max_iter=limit) for limit in (2, 1000))
    assert (cut_short.stop_reason, cut_short.converged, cut_short.n_iterations) == ("max_iter", False, 2)
    assert finished.converged and finished.n_iterations < 1000
    assert finished.log_likelihoods[-1] == close_to(ha.log_likelihood(finished.model, TOSSES))


def test_a_state_never_visited_keeps_its_parameters_despite_a_pseudocount():
    spec = COIN.replace(start=[1, 0], transitions=[[1, 0], [0.3, 0.7]])
    trained = ha.baum_welch(spec, TOSSES, pseudocount=1).model
    assert_array_equal(trained.transitions, spec.transitions)
    assert_allclose(trained.emissions.probabilities, [[14 / 22, 8 / 22], [0.9, 0.1]], rtol=1e-12)


@pytest.mark.parametrize("frozen", ["start", "transitions", "ends", "emissions"])
def test_frozen_parts_stay(frozen):
    def parts(spec):
        return {**vars(spec), "transitions": spec.transitions, "emissions": spec.emissions.probabilities}

    spec = COIN.replace(transitions=[[0.8, 0.1], [0.2, 0.6]], ends=[0.1, 0.2], frozen=[frozen])
    trained = ha.baum_welch(spec, TOSSES, max_iter=3).model.replace(check_sums=True)
    assert_array_equal(parts(trained)[frozen], parts(spec)[frozen])
    free = "emissions" if frozen == "start" else "start"
    assert not np.allclose(parts(trained)[free], parts(spec)[free])


def test_tied_states_pool_their_counts():
    spec = COIN.replace(emissions=SymbolEmissions([[0.5, 0.5]] * 2, COIN.alphabet, ties=[0, 0]))
    trained = ha.estimate(spec, "HHHT", "FFLL", pseudocount=1).emissions
    assert trained.ties == (0, 0)
    assert_allclose(trained.probabilities, [[4 / 6, 2 / 6]] * 2, rtol=1e-12)


@pytest.mark.parametrize("path", ["FFL", ["F", "F", "L"], [0, 0, 1], np.array([False, False, True])])
def test_kinds_of_path(path):
    assert_array_equal(ha.estimate(COIN, "HTH", path).transitions, [[0.5, 0.5], [0.2, 0.8]])


@pytest.mark.parametrize(
    ("changes", "sequences", "paths", "message"),
    [
        ({}, "HTH", "FF", "2 states, but its sequence has 3"),
        ({}, "HTH", "FFX", "'X' at position 2"),
        ({}, "HTH", [0, 1, 2], "from 0 to 1"),
        ({}, ["H", "TH"], ["F"], "2 sequences, but paths for 1"),
        ({}, ["H", "TH"], None, "paths must be a list too"),
        ({"start": [1, 0]}, "HT", "LF", "position 0 the path starts in 'L'"),
        ({"ends": [0, 0.1]}, "HT", "LF", "position 1 the path ends in 'F'"),
        ({"transitions": np.eye(2)}, ["H", "HTH"], ["F", "FFL"], "position 2 of sequence 1 .* from 'F' to 'L'"),
        ({"emissions": np.eye(2)}, "HT", "FF", "position 1 the path has 'F' emit"),
    ],
)
def test_bad_paths(changes, sequences, paths, message):
    with pytest.raises(ha.InvalidSequence, match=message):
        ha.estimate(COIN.replace(**changes), sequences, paths)


@pytest.mark.parametrize(
    ("name", "value"), [("max_iter", -1), ("max_iter", 1.5), ("tol", np.nan), ("pseudocount", -1), ("threads", 0)]
)
def test_bad_options(name, value):
    with pytest.raises(ha.InputError, match=name):
        ha.baum_welch(COIN, TOSSES, **{name: value})
