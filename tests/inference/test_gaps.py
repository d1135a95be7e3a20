"""The E step that leaps over the commonest symbol, against the reference's plain one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.core.arrays import bounds_of
from hmmadapters.engine import gaps
from hmmadapters.spec.sequences import encode
from hmmadapters.training.examples import Examples


@settings(max_examples=60)
@given(
    st.sampled_from([1, 2, 3, 9, 16]),
    st.lists(st.integers(1, 150), min_size=1, max_size=3),
    st.sampled_from([0, 0.02, 0.3, 1]),
    st.sampled_from([1, 40]),
    st.integers(0, 2**32),
)
def test_it_counts_as_the_reference_does(n_states, lengths, share, spread, seed):
    rng = np.random.default_rng(seed)
    start, *rows = rng.dirichlet(np.ones(n_states), n_states + 1) ** (1 + spread // 10)
    transitions = rows / np.sum(rows, 1, keepdims=True)
    table = -rng.random((4, n_states)) * [[0.5], [spread], [spread], [50 * spread]]
    table[1, 1:] = -np.inf
    codes = rng.integers(1, 4, sum(lengths)) * (rng.random(sum(lengths)) < share)
    bounds, weights = bounds_of(lengths), rng.uniform(0.5, 2, len(lengths))
    found = gaps.totals(start / start.sum(), transitions, table, gaps.Stops.of(codes, bounds, 0), weights, 1)
    chain, sequences = reference.Chain(start / start.sum(), transitions), np.split(codes, bounds[1:-1])
    counts = [reference.expected_counts(chain, table[sequence]) for sequence in sequences]
    assert_allclose(found.log_likelihoods, [each.log_likelihood for each in counts], rtol=1e-11, atol=1e-11)
    for name in ("start", "transitions", "ends"):
        expected = np.tensordot(weights, [getattr(each, name) for each in counts], 1)
        assert_allclose(getattr(found, name), expected, rtol=1e-9, atol=1e-100)
    posteriors = np.vstack([weight * each.posteriors for weight, each in zip(weights, counts, strict=True)])
    assert_allclose(found.by_row, np.eye(4)[codes].T @ posteriors, rtol=1e-9, atol=1e-100)


MARKS = ha.BernoulliEmissions([[0.01, 0.002], [0.6, 0.3]])


@pytest.mark.parametrize("emissions", [[[0.99, 0.01], [0.7, 0.3]], MARKS])
@pytest.mark.parametrize("leaving", [0.01, 1e-200, 0])
def test_training_is_the_same_with_and_without(emissions, leaving, monkeypatch):
    truth = ha.ModelSpec([0.5, 0.5], [[0.99, 0.01], [0.1, 0.9]], emissions)
    sequences = [ha.sample(truth, 12_000, seed=seed).sequence for seed in range(2)]
    spec = truth.replace(transitions=[[1 - leaving, leaving], [0.2, 0.8]])
    leaping = Examples(spec, encode(sequences, spec.emissions))._gaps
    assert (leaping.expected_counts(spec, np.ones(2), 1) is None) == (leaving < 0.01)  # states must mix
    quick = ha.baum_welch(spec, sequences, weights=[1, 3], max_iter=2)
    monkeypatch.setattr(gaps, "MAX_STATES", 0)
    plain = ha.baum_welch(spec, sequences, weights=[1, 3], max_iter=2)
    assert_allclose(quick.log_likelihoods, plain.log_likelihoods, rtol=1e-11)
    assert_allclose(quick.model.emissions.probabilities, plain.model.emissions.probabilities, rtol=1e-9)


def test_a_symbol_that_no_state_emits_is_still_located():
    spec, codes = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[1, 0], [1, 0]]), np.zeros(9000, int)
    codes[4321] = 1
    with pytest.raises(ha.ImpossibleSequence, match="position 4321"):
        ha.baum_welch(spec, codes)
