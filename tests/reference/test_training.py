"""Baum-Welch and estimation from known paths."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmreference as ref
from hmmreference.enumeration import AllPaths
from tests.reference import exact
from tests.strategies import ambiguous_sequences, problems

pseudocounts = st.sampled_from([0.0, 0.5])


@st.composite
def training_sets(draw, max_length):
    """A model of any order, with up to three possible sequences."""
    chain, emissions, first = draw(problems(st.sampled_from([2, 3, 1]), max_length, order=st.integers(0, 2)))
    others = draw(st.lists(ambiguous_sequences(emissions.shape[-1], max_length), min_size=1, max_size=2))
    sequences = [
        sequence
        for sequence in [first, *others]
        if ref.log_likelihood(chain, ref.symbol_log_emissions(emissions, sequence)) > -math.inf
    ]
    return chain, emissions, sequences


def assert_is_the_exact_update(found, chain, emissions, sequences, counts, pseudocount):
    def check(new, current, counts_by_sequence, use=None):
        """`use` is how much each state was used. One that was not gets no pseudocounts."""
        counted = sum(counts_by_sequence, np.zeros(current.shape, object))
        use = counted.reshape(len(current), -1).sum(1) if use is None else use
        assert not new[current == 0].any()
        for row in np.ndindex(current.shape[:-1]):
            used = use[row[0]] if row else 1
            weights = counted[row] + Fraction(pseudocount if used else 0) * (current[row] > 0).astype(object)
            if weights.sum() == 0:
                assert np.array_equal(new[row], current[row])
            elif min(used, weights.sum()) > 1e-280:  # below that, the counts underflow as floats
                assert_allclose(new[row], (weights / weights.sum()).astype(float), rtol=1e-11, atol=1e-25)

    def exits(source):
        if chain.ends is None:
            return source.transitions
        return np.column_stack([source.transitions, source.ends])

    assert (found.chain.ends is None) == (chain.ends is None)
    check(found.chain.start, chain.start, [each.start for each in counts])
    visits = sum((each.posteriors.sum(0) for each in counts), np.zeros(chain.n_states, object))
    check(exits(found.chain), exits(chain), [exits(each) for each in counts], visits)
    pairs = zip(sequences, counts, strict=True)
    check(found.emissions, emissions, [exact.emission_counts(emissions, x, c.posteriors) for x, c in pairs])


@given(training_sets(max_length=4), pseudocounts)
def test_a_baum_welch_step_matches_enumeration(training_set, pseudocount):
    chain, emissions, sequences = training_set
    counts = [exact.all_paths(chain, emissions, sequence).expected_counts() for sequence in sequences]
    step = ref.baum_welch_step(chain, emissions, sequences, pseudocount)
    assert_is_the_exact_update(step, chain, emissions, sequences, counts, pseudocount)
    exact.assert_logs_match(step.log_likelihood, math.prod(each.likelihood for each in counts))


@given(training_sets(max_length=4), pseudocounts)
def test_estimation_from_paths_matches_enumeration(training_set, pseudocount):
    chain, emissions, sequences = training_set
    paths = [ref.viterbi(chain, ref.symbol_log_emissions(emissions, x)).path for x in sequences]
    # Emissions that give the state away leave one path to count.
    giveaways = [np.eye(chain.n_states)[path] for path in paths]
    counts = [AllPaths(chain.start, chain.transitions, each).expected_counts() for each in giveaways]
    estimate = ref.estimate_from_paths(chain, emissions, sequences, paths, pseudocount)
    assert_is_the_exact_update(estimate, chain, emissions, sequences, counts, pseudocount)


@given(training_sets(max_length=20))
def test_training_never_lowers_the_likelihood(training_set):
    history = ref.baum_welch(*training_set, n_steps=3).log_likelihoods
    assert np.diff(history).min() >= -1e-11


def test_baum_welch_repeats_the_step_and_scores_the_last_model():
    chain, emissions = ref.Chain([0.6, 0.4], [[0.7, 0.3], [0.2, 0.8]]), [[0.9, 0.1], [0.2, 0.8]]
    sequences = [[0, 1, 1, 0], [1, 1]]
    first = ref.baum_welch_step(chain, emissions, sequences, 0.5)
    second = ref.baum_welch_step(first.chain, first.emissions, sequences, 0.5)
    third = ref.baum_welch_step(second.chain, second.emissions, sequences, 0.5)
    fit = ref.baum_welch(chain, emissions, sequences, 2, 0.5)
    assert fit.log_likelihoods == [first.log_likelihood, second.log_likelihood, third.log_likelihood]
    assert np.array_equal(fit.chain.transitions, second.chain.transitions)
    assert np.array_equal(fit.emissions, second.emissions)


def test_a_state_never_visited_keeps_its_parameters():
    chain = ref.Chain([1, 0], [[0.9, 0], [0.4, 0.5]], [0.1, 0.1])
    step = ref.baum_welch_step(chain, [[0.5, 0.5], [0.3, 0.7]], [[0, 0, 0, 1]])
    assert step.chain.transitions.tolist() == [[0.75, 0], [0.4, 0.5]]
    assert step.chain.ends.tolist() == [0.25, 0.1]
    assert step.emissions.tolist() == [[0.75, 0.25], [0.3, 0.7]]


def test_an_impossible_sequence_or_path_is_refused():
    chain = ref.Chain([0.5, 0.5], np.eye(2))
    with pytest.raises(ref.ImpossibleSequence, match="position 1"):
        ref.baum_welch_step(chain, np.eye(2), [[0, 0], [0, 1]])
    with pytest.raises(ValueError, match="path 1 and its sequence have probability zero"):
        ref.estimate_from_paths(chain, np.full((2, 2), 0.5), [[0], [0, 1]], [[0], [0, 1]])
