"""Transitions that vary by position, against hmmreference."""

from functools import partial
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmreference as reference
from hmmadapters import engine
from hmmadapters.engine.varying import matrices as shortcut
from hmmreference import Chain
from hmmreference.copying import stay_or_jump
from hmmreference.counts import step_posteriors
from tests.engine.harness import assert_logs_close, matrix_observations, small_blocks
from tests.strategies import chains

FEW = settings(max_examples=settings.default.max_examples // 2)


def assert_agrees(ours, chain, steps, logs, observed=None):
    """Returns the engine's blocks, and the reference's weighted counts for each step of each sequence."""
    observed, weights = observed or matrix_observations(logs), np.arange(len(logs)) + 0.5
    posteriors, again = np.empty((2, observed.bounds[-1], chain.n_states))
    likelihoods, (paths, best) = engine.log_likelihoods(ours, observed), engine.best_paths(ours, observed)
    assert_logs_close(engine.posteriors(ours, observed, posteriors)[0], likelihoods[0])
    jobs = engine.map_smoothed(list, ours, observed, out=again, count_edges="in total", weights=weights)
    blocks, counts = [each for job in jobs for each in job], []
    for index, (matrices, emitted) in enumerate(zip(steps, logs, strict=True)):
        twin, positions = Chain(chain.start, matrices, chain.ends), slice(*observed.bounds[index : index + 2])
        assert_logs_close(likelihoods.log_probabilities[index], score := reference.log_likelihood(twin, emitted))
        expected, by_step, best_score = np.zeros(emitted.shape), np.zeros(matrices.shape), -np.inf
        if score > -np.inf:
            expected, by_step = reference.posteriors(twin, emitted), step_posteriors(twin, emitted)
            best_score = reference.viterbi(twin, emitted).log_probability
            assert_logs_close(reference.path_log_probability(twin, emitted, paths[positions]), best_score)
        assert_logs_close(best.log_probabilities[index], best_score)
        for found in (posteriors, again):
            assert_allclose(found[positions], expected, rtol=1e-8, atol=1e-250)
        counts.append(weights[index] * by_step)
    return blocks, np.concatenate(counts)


@FEW
@given(
    chain=chains(st.sampled_from([3, 4, 11])),
    lengths=st.lists(st.sampled_from([1, 2, 3, 40]), min_size=1, max_size=4),
    form=st.sampled_from(["arrays", "edges", "table"]),
    n_matrices=st.sampled_from([1, 3, 100]),
    spread=st.sampled_from([1.0, 300.0]),
    block_length=st.sampled_from([1, 7, 1000]),
    seed=st.integers(0, 2**32),
)
def test_a_matrix_for_each_step(chain, lengths, form, n_matrices, spread, block_length, seed):
    rng, shape = np.random.default_rng(seed), chain.transitions.shape
    factors = rng.choice(
        [0.0, 1e-310, 1e-200, 1.0], (n_matrices, *shape), p=[0.1, *[0.05 * (spread > 1)] * 2, 0.9 - 0.1 * (spread > 1)]
    )
    table = factors * rng.random(factors.shape) * (chain.transitions > 0)
    logs, indices = (
        [rng.normal(0, spread, (n, chain.n_states)) for n in lengths],
        [rng.integers(n_matrices, size=n) for n in lengths],
    )
    steps, edges = (
        [table[index[1:]] for index in indices],
        np.nonzero(chain.transitions if form == "edges" else np.ones(shape)),
    )
    if form == "table":
        given = engine.StepTable(table, np.concatenate(indices))
    else:
        given = engine.StepArrays(
            [each[:, *edges] if form == "edges" else each for each in steps], np.cumsum([0, *lengths])
        )
    ours = engine.VaryingChain(chain.log_start, chain.log_ends, given, edges if form == "edges" else None)
    with small_blocks(block_length):
        blocks, expected = assert_agrees(ours, chain, steps, logs)
    if form == "table":
        expected, by_step = np.zeros(table.shape), expected
        np.add.at(expected, np.concatenate([index[1:] for index in indices]), by_step)
    counts = np.zeros((ours.steps.n_matrices, len(ours.sources)))
    for each in blocks:
        counts[each.steps] += each.edge_counts
    assert_allclose(counts, expected[:, *edges], rtol=1e-8, atol=1e-250)


@FEW
@given(
    chain=chains(st.sampled_from([1, 2, 3, 11, 35])),
    lengths=st.lists(st.sampled_from([1, 2, 90]), min_size=1, max_size=3),
    spread=st.sampled_from([1.0, 5.0, 300.0]),
    block_length=st.sampled_from([7, 1000]),
)
def test_the_shortcut_for_whole_matrices(chain, lengths, spread, block_length):
    rng, n_states = np.random.default_rng(0), chain.n_states
    steps = [rng.dirichlet(np.full(n_states, 0.3), (n - 1, n_states)) for n in lengths]
    given = engine.StepArrays(steps, np.cumsum([0, *lengths]))
    ours = engine.VaryingChain(chain.log_start, chain.log_ends, given, row_totals=np.ones(n_states))
    with small_blocks(block_length), mock.patch.object(shortcut, "MIN_CELLS", 0):
        assert_agrees(ours, chain, steps, [rng.normal(0, spread, (n, n_states)) for n in lengths])


@pytest.mark.parametrize("fault", [-0.5, np.nan, np.inf])
def test_an_unsound_matrix_is_refused_in_the_callers_words(fault):
    matrix, observed = np.eye(3), matrix_observations([np.zeros((3, 3))])
    matrix[1, 0], refuse = fault, mock.Mock(side_effect=KeyError("named"))
    chain = engine.VaryingChain(
        np.zeros(3), np.zeros(3), engine.StepTable(matrix[None], np.zeros(3, int)), refuse=refuse
    )
    for run in (engine.log_likelihoods, partial(engine.posteriors, out=np.empty((3, 3)))):
        with pytest.raises(KeyError, match="named"):
            run(chain, observed)


@FEW
@given(
    n_states=st.sampled_from([3, 16, 37]),
    lengths=st.lists(st.sampled_from([1, 2, 3, 60]), min_size=1, max_size=3),
    rates=st.sampled_from([[0.01, 1.0], [0.0, 0.0, 0.0, 1e-9], [0.0, 1e-200, 0.5, 600.0, np.inf]]),
    is_uniform=st.booleans(),
    spread=st.sampled_from([1.0, 300.0]),
    as_bits=st.booleans(),
    block_length=st.sampled_from([1, 7, 1000]),
    seed=st.integers(0, 2**32),
)
def test_stay_or_jump(n_states, lengths, rates, is_uniform, spread, as_bits, block_length, seed):
    rng, bounds = np.random.default_rng(seed), np.cumsum([0, *lengths])
    start, ends, targets = rng.random((3, n_states)) * (rng.random((3, n_states)) < 0.9)
    chain, targets = Chain(start, np.eye(n_states), ends), np.full(n_states, 1 / n_states) if is_uniform else targets
    rates, choices = rng.choice(rates, bounds[-1]), rng.normal(0, spread, (bounds[-1], 2))
    choices[rng.random(choices.shape) < 0.02] = -np.inf
    panel = rng.integers(2, size=(bounds[-1], 48))
    bits, logs = np.packbits(panel, 1, "little").view(np.uint16), np.take_along_axis(choices, panel[:, :n_states], 1)
    observed = engine.BitObservations(lambda a, b: engine.BitTable(bits[a:b], choices[a:b], n_states), bounds)
    steps, shares = zip(*(stay_or_jump(each[1:], targets) for each in np.split(rates, bounds[1:-1])), strict=True)
    ours = engine.StayOrJump(chain.log_start, chain.log_ends, rates, targets)
    with small_blocks(block_length):
        blocks, expected = assert_agrees(
            ours, chain, steps, np.split(logs, bounds[1:-1]), observed if as_bits else None
        )
        assert_logs_close(*(engine.log_likelihoods(each, observed)[0] for each in (ours, ours.with_edges())))
    jumps, counts = expected * np.concatenate(shares), np.zeros((len(rates) + n_states, 1))
    for each in blocks:
        counts[each.steps] += each.edge_counts
    by_position = np.insert(jumps.sum((1, 2)), bounds[:-1] - np.arange(len(lengths)), 0.0)
    assert_allclose(counts[:, 0], [*by_position, *jumps.sum((0, 1))], rtol=1e-8, atol=1e-250)


def test_ties_between_a_stay_and_a_jump_go_to_the_lowest_state():
    chain = engine.StayOrJump(np.zeros(20), np.zeros(20), np.full(3, np.inf), np.ones(20))
    logs = np.zeros((3, 20))
    logs[2, 19], logs[:, 0] = 1.0, -1.0
    assert engine.best_paths(chain, matrix_observations([logs]))[0].tolist() == [1, 1, 19]
