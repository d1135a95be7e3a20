"""The decoding verbs against the reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
import hmmreference as reference
from tests.inference.oracle import assert_step_agrees, assert_verbs_agree, close_to, impossible_at, spec_of
from tests.strategies import Problem, ambiguous_sequences, chains, emission_tables, long_problems, model_u, problems

MEANINGS = ["A", "C", "G", "T", "AG", "CT", "CG", "AT", "GT", "AC", "CGT", "AGT", "ACT", "ACG", "ACGT"]
LETTER_OF = dict(zip(MEANINGS, "ACGTRYSWKMBDHVN", strict=True))


def as_dna(observations):
    return "".join(LETTER_OF["".join("ACGT"[symbol] for symbol in np.atleast_1d(each))] for each in observations)


@given(problems(order=st.integers(0, 2)))
def test_short_problems(problem):
    assert_verbs_agree(spec_of(problem), problem.observations, problem.chain, problem.log_emissions)


@settings(max_examples=12)
@given(long_problems())
def test_a_state_that_falls_far_behind_can_still_win(problem):
    assert_verbs_agree(spec_of(problem), problem.observations, problem.chain, problem.log_emissions)


@given(st.data(), chains(), ambiguous_sequences(4), st.sampled_from([0.0, 0.5]))
def test_ambiguity_letters_in_decoding_and_training(data, chain, observations, pseudocount):
    problem = Problem(chain, data.draw(emission_tables(chain.n_states, 4, st.integers(0, 2))), observations)
    spec, text = spec_of(problem, alphabet=ha.DNA), as_dna(observations)
    assert_verbs_agree(spec, text, chain, problem.log_emissions)
    if impossible_at(chain, problem.log_emissions) is None:
        trained = ha.baum_welch(spec, text, max_iter=1, pseudocount=pseudocount).model
        assert_step_agrees(trained, chain, problem.emissions, [observations], pseudocount)


@settings(max_examples=30)
@given(problems())
def test_a_matrix_of_log_emissions_stands_in_for_a_sequence(problem):
    spec = spec_of(problem).replace(emissions=None)
    assert_verbs_agree(spec, problem.log_emissions, problem.chain, problem.log_emissions)


@settings(max_examples=50)
@given(problems(order=st.integers(0, 2)), st.lists(st.integers(1, 29), max_size=4))
def test_a_ragged_batch_gives_what_its_sequences_do(problem, cuts):
    spec, pieces = spec_of(problem), [each for each in np.split(problem.observations, sorted(cuts)) if len(each)]
    tables = [reference.symbol_log_emissions(problem.emissions, each) for each in pieces]
    assert ha.log_likelihood(spec, pieces) == close_to([reference.log_likelihood(problem.chain, t) for t in tables])
    positions = [impossible_at(problem.chain, table) for table in tables]
    if failures := [(index, position) for index, position in enumerate(positions) if position is not None]:
        with pytest.raises(ha.ImpossibleSequence, match=f"sequence {failures[0][0]} is") as caught:
            ha.posteriors(spec, pieces)
        assert (caught.value.sequence, caught.value.position) == failures[0]
        return
    for table, parse, found in zip(tables, ha.viterbi(spec, pieces), ha.posteriors(spec, pieces), strict=True):
        best = reference.viterbi(problem.chain, table).log_probability
        assert reference.path_log_probability(problem.chain, table, parse.path) == close_to(best)
        assert_allclose(found, reference.posteriors(problem.chain, table), rtol=0, atol=1e-8)


def test_the_model_on_which_scaled_arithmetic_fails():
    problem = model_u(340)
    assert ha.log_likelihood(spec_of(problem), problem.observations) == pytest.approx(-864.880, abs=5e-4)


def test_ties_go_to_the_lowest_state():
    flat = np.full((2, 2), 0.5)
    path = ha.viterbi(ha.ModelSpec(flat[0], flat, flat), [0, 1, 1, 0]).path
    assert path.tolist() == [0, 0, 0, 0] and path.dtype == np.int8


def test_threads_do_not_change_results():
    spec = ha.ModelSpec([0.5, 0.5], [[0.99, 0.01], [0.02, 0.98]], [[0.7, 0.3], [0.2, 0.8]])
    sequences = [ha.sample(spec, 60_000, seed=seed).sequence for seed in range(4)]
    one, two = (ha.posteriors(spec, sequences, threads=threads) for threads in (1, 2))
    assert_array_equal(one, two)
    one, two = (ha.baum_welch(spec, sequences, max_iter=1, threads=threads).model for threads in (1, 2))
    assert_allclose(one.transitions, two.transitions, rtol=1e-12)
