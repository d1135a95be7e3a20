"""DenseHMM and SparseHMM in float64 against the reference."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as reference
from tests.adapters.hosts import as_batch, both_classes, of_problem
from tests.inference.oracle import assert_step_agrees, assert_verbs_agree, close_to, impossible_at, spec_of
from tests.strategies import Problem, long_problems, problems


def assert_methods_agree(model, problem):
    chain, logs, X = problem.chain, problem.log_emissions, as_batch(problem.observations)
    assert model.log_probability(X).item() == close_to(reference.log_likelihood(chain, logs))
    assert_allclose(model.forward(X)[0].numpy(), reference.forward(chain, logs), rtol=1e-9, atol=1e-12)
    assert_allclose(model.backward(X)[0].numpy(), reference.backward(chain, logs), rtol=1e-9, atol=1e-12)
    if (position := impossible_at(chain, logs)) is not None:
        for method in (model.viterbi, model.predict, model.predict_proba, model.forward_backward, model.fit):
            with pytest.raises(ha.ImpossibleSequence, match=rf"position {position}\b"):
                method(X)
        return
    best, expected = reference.viterbi(chain, logs), reference.expected_counts(chain, logs)
    assert reference.path_log_probability(chain, logs, model.viterbi(X)[0].numpy()) == close_to(best.log_probability)
    assert_allclose(model.predict_proba(X)[0].numpy(), expected.posteriors, rtol=0, atol=1e-8)
    counts, log_posteriors, first, last, total = (each[0].numpy() for each in model.forward_backward(X))
    edges = (model._edge_idx_starts.numpy(), model._edge_idx_ends.numpy()) if counts.ndim == 1 else ...
    assert_allclose(counts, expected.transitions[edges], rtol=1e-9, atol=1e-8)
    assert_allclose(log_posteriors, reference.log_posteriors(chain, logs), rtol=1e-9, atol=1e-8)
    assert_allclose([first, last], [expected.start, expected.ends], rtol=0, atol=1e-8)
    assert total == close_to(expected.log_likelihood)
    assert_step_agrees(model.fit(X), chain, problem.emissions, [problem.observations])


@both_classes
@settings(max_examples=60)
@given(problems(order=st.integers(0, 2)))
def test_short_problems(kind, problem):
    assume(kind is ha.DenseHMM or problem.chain.transitions.any())
    # A sparse model's ends of all zeros are how pomegranate records that they were omitted.
    assume(kind is ha.DenseHMM or problem.chain.ends is None or problem.chain.ends.any())
    assert_methods_agree(of_problem(kind, problem), problem)


@both_classes
@settings(max_examples=5)
@given(long_problems())
def test_long_problems(kind, problem):
    assert_methods_agree(of_problem(kind, problem), problem)


@settings(max_examples=40)
@given(problems(order=st.integers(0, 2)), st.sampled_from([0.0, 0.5]))
def test_the_verbs_on_an_accelerated_spec(problem, pseudocount):
    model = ha.accelerate(spec_of(problem))
    assert_verbs_agree(model, problem.observations, problem.chain, problem.log_emissions)
    if impossible_at(problem.chain, problem.log_emissions) is None:
        trained = ha.baum_welch(model, problem.observations, max_iter=1, pseudocount=pseudocount).model
        assert_step_agrees(trained, problem.chain, problem.emissions, [problem.observations], pseudocount)


def test_a_large_banded_model_becomes_sparse():
    rng, ring = np.random.default_rng(0), np.eye(70)
    chain = reference.Chain(ring[0], 0.3 * ring + 0.5 * np.roll(ring, 1, 1) + 0.2 * np.roll(ring, 2, 1))
    problem = Problem(chain, rng.dirichlet(np.ones(4), 70), rng.integers(4, size=90))
    model = ha.accelerate(spec_of(problem))
    model.max_iter = 1
    assert isinstance(model, ha.SparseHMM)
    assert_methods_agree(model, problem)
