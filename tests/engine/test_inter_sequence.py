"""Lane chunks and thread chunks against hmmreference, on models that forget and on those that do not."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
import hmmreference as reference
from hmmadapters import engine
from hmmadapters.core.arrays import bounds_of
from hmmadapters.engine import Column
from hmmadapters.engine.chain import thread_chunks, weights
from hmmadapters.engine.chain.blocks import plan_long_jobs
from hmmadapters.engine.simd.tiles import LANES
from tests.engine.harness import (
    assert_agrees,
    assert_logs_close,
    engine_chain,
    matrix_observations,
    reduced,
    small_chunks,
    smoothed,
    symbol_observations,
)
from tests.strategies import chains, model_u

BLOCK = 64 * LANES
FEW = settings(max_examples=settings.default.max_examples // 4)


def forgetful(n_states, rng, staying=0.0, ends=None):
    transitions = staying * np.eye(n_states) + (1 - staying) * rng.dirichlet(np.full(n_states, 20.0), n_states)
    return reference.Chain(rng.dirichlet(np.ones(n_states)), transitions, ends)


def check(chain, emissions, sequences):
    matrices = [reference.symbol_log_emissions(emissions, each) for each in sequences]
    assert_agrees(chain, symbol_observations(emissions, sequences), matrices)


@pytest.mark.parametrize("n_states", [1, 2, 3, 4, 9, 19, 130])
@pytest.mark.parametrize(
    "lengths", [[3 * BLOCK - 5], [1, 2, 30, 1, 17] * 13, [LANES + 4] * LANES, [7, BLOCK - 40, 20]], ids=str
)
def test_models_that_forget_run_inter_sequence(n_states, lengths):
    rng = np.random.default_rng(n_states)
    chain, emissions = forgetful(n_states, rng, ends=rng.random(n_states)), rng.dirichlet(np.ones(3), n_states)
    with small_chunks(BLOCK, burn_in=4 if len(lengths) == LANES else 24) as passed:
        check(chain, emissions, [rng.integers(3, size=length) for length in lengths])
    assert passed and all(passed)


@FEW
@given(
    chain=chains(st.integers(1, 6)),
    lengths=st.lists(st.sampled_from([1, 2, 5, 30, 300, 2 * BLOCK]), min_size=1, max_size=3),
    repeats=st.sampled_from([1, 15]),
    spread=st.sampled_from([0.1, 1.0, 100.0, 5000.0]),
    impossible=st.sampled_from([0.0, 0.001, 0.05]),
    burn_in=st.sampled_from([1, 8, 30]),
    seed=st.integers(0, 2**32),
)
def test_awkward_models(chain, lengths, repeats, spread, impossible, burn_in, seed):
    rng = np.random.default_rng(seed)
    lengths = lengths if repeats == 1 else [min(length, 30) for length in lengths] * repeats
    matrices = [rng.normal(-50, spread, (length, chain.n_states)) for length in lengths]
    for matrix in matrices:
        matrix[rng.random(matrix.shape) < impossible] = -np.inf
    with small_chunks(BLOCK // 2, burn_in // 4 + 1):
        assert_agrees(chain, matrix_observations(matrices), matrices)


@FEW
@given(
    chain=chains(st.integers(3, 7)),
    lengths=st.sampled_from([[3 * BLOCK + 5], [1, 2, 30, 1, 17] * 13, [7, BLOCK - 40, 20]]),
    levels=st.sampled_from([2, 1000]),
    seed=st.integers(0, 2**32),
)
def test_paths_traced_back_by_scores_are_those_of_the_pointers(chain, lengths, levels, seed):
    rng = np.random.default_rng(seed)
    matrices = [-rng.integers(levels, size=(length, chain.n_states)) * (6 / levels) for length in lengths]
    with small_chunks(BLOCK, burn_in=24):
        by_pointers = engine.best_paths(engine_chain(chain), matrix_observations(matrices))
        with mock.patch.object(weights, "MANY_EDGES", 0):
            paths, scores = engine.best_paths(engine_chain(chain), matrix_observations(matrices))
    assert_logs_close(scores.log_probabilities, by_pointers[1].log_probabilities)
    for matrix, path, score in zip(matrices, np.split(paths, np.cumsum(lengths)), scores.log_probabilities):  # noqa: B905
        if score > -np.inf:
            assert_logs_close(score, reference.viterbi(chain, matrix).log_probability)
            assert_logs_close(score, reference.path_log_probability(chain, matrix, path))


@pytest.mark.parametrize("n_symbols", [15, 16, 300])
@pytest.mark.parametrize("evenness", [0.05, 5.0])
def test_tables_of_any_size_and_scale_are_looked_up(n_symbols, evenness):
    rng = np.random.default_rng(n_symbols)
    emissions = rng.dirichlet(np.full(n_symbols, evenness), 3) + 1e-30
    with small_chunks(BLOCK, burn_in=24) as passed:
        check(forgetful(3, rng), emissions, [rng.integers(n_symbols, size=length) for length in (2 * BLOCK + 3, 9)])
    assert passed and all(passed)


@FEW
@given(
    chain=chains(st.integers(2, 6)),
    n_features=st.sampled_from([1, 2, 5, 19]),
    lengths=st.sampled_from([[2 * BLOCK + 5], [1, 2, 30, 1, 17] * 13]),
    spread=st.sampled_from([1.0, 30.0]),
    seed=st.integers(0, 2**32),
)
def test_densities_that_are_evaluated_on_the_way(chain, n_features, lengths, spread, seed):
    rng = np.random.default_rng(seed)
    means, values = (rng.normal(0, spread, (rows, n_features)) for rows in (chain.n_states, sum(lengths)))
    values[rng.random(values.shape) < 0.1] = np.nan
    logs = np.nansum(-((values[:, None] - means) ** 2 + np.log(2 * np.pi)) / 2, 2)
    observed = ha.GaussianEmissions(means, np.ones_like(means)).density().observations(values, bounds_of(lengths))
    with small_chunks(BLOCK, burn_in=24):
        assert_agrees(chain, observed, np.split(logs, np.cumsum(lengths)[:-1]))


@pytest.mark.parametrize("staying", [0.3, 0.6, 0.9, 1 - 1e-9])
def test_a_burn_in_that_is_too_short_is_noticed(staying):
    rng = np.random.default_rng(0)
    with small_chunks(BLOCK, burn_in=8):
        check(forgetful(3, rng, staying), rng.dirichlet(np.full(3, 9.0), 3), [rng.integers(3, size=4 * BLOCK)])


@pytest.mark.parametrize("is_impossible", [False, True])
def test_wrong_guesses_between_chunks_are_noticed(is_impossible):
    def wrong(semiring, chain, each_cut, direction):
        return [Column.of_plain(semiring, thread_chunks._beginnings(semiring, 3)[:, 1], chain.layout.width)] * len(
            each_cut
        )

    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(4 * BLOCK, 3))
    matrix[2 * BLOCK + 9] = -np.inf if is_impossible else 0.0
    with small_chunks(BLOCK, burn_in=24), mock.patch.object(thread_chunks, "_guesses", side_effect=wrong) as guesses:
        assert_agrees(forgetful(3, rng), matrix_observations([matrix]), [matrix])
    assert guesses.called


def test_a_sequence_that_is_impossible_only_across_a_cut():
    chain = reference.Chain([0.4, 0.3, 0.3], [[0.5, 0.5, 0.0], [0.3, 0.3, 0.4], [0.3, 0.3, 0.4]])
    matrix = np.zeros((3 * BLOCK, 3))
    with small_chunks(BLOCK, burn_in=24):
        cut = plan_long_jobs(np.array([0, len(matrix)]), 3)[0][1].start
        matrix[cut - 1, 1:] = matrix[cut, :2] = -np.inf
        assert_agrees(chain, matrix_observations([matrix]), [matrix])


def test_far_apart_emissions_stay_inter_sequence_where_every_state_reaches_every_other():
    rng = np.random.default_rng(0)
    matrices = [rng.normal(0, 400, (30, 5)) for _ in range(2 * LANES)]
    with small_chunks(BLOCK, burn_in=24) as passed:
        for matrix in matrices:
            matrix[[0, -1]] = 0.0
        assert_agrees(forgetful(5, rng, staying=1 - 1e-12), matrix_observations(matrices), matrices)
    assert passed and all(passed)


def test_a_state_that_falls_behind_and_then_wins_leaves_these_kernels():
    problem = model_u(340)
    sequences = [problem.observations] + [problem.observations[:3]] * 8000
    observed = symbol_observations(problem.emissions, sequences)
    with small_chunks(1 << 20, burn_in=24) as passed:
        found = engine.log_likelihoods(engine_chain(problem.chain), observed).log_probabilities[0]
    assert passed == [False]
    assert found == pytest.approx(-864.880, abs=5e-4)


def test_posteriors_as_logs_and_in_single_precision():
    rng = np.random.default_rng(0)
    chain, matrix = forgetful(5, rng), rng.normal(0, 300, (BLOCK, 5))
    ours, observed, single = engine_chain(chain), matrix_observations([matrix]), np.empty((BLOCK, 5), np.float32)
    with small_chunks(BLOCK, burn_in=24):
        assert_logs_close(smoothed(ours, observed, as_logs=True)[0], reference.log_posteriors(chain, matrix))
        list(engine.map_smoothed(list, ours, observed, out=single))
        mild = matrix_observations([matrix / 100])
        assert_logs_close(smoothed(ours, mild, as_logs=True)[0], reference.log_posteriors(chain, matrix / 100))
    assert_allclose(single, reference.posteriors(chain, matrix), rtol=1e-6, atol=1e-37)


@pytest.mark.parametrize("n_states", [5, 21])
def test_ties_go_to_the_lowest_state(n_states):
    uniform = np.full((n_states, n_states), 1 / n_states)
    observed = symbol_observations(np.full((n_states, 2), 0.5), [np.arange(5 * BLOCK) % 2])
    with small_chunks(BLOCK, burn_in=24) as passed:
        assert not engine.best_paths(engine_chain(reference.Chain(uniform[0], uniform)), observed)[0].any()
    assert passed and all(passed)


def test_threads_share_one_sequence_without_changing_a_bit():
    rng = np.random.default_rng(1)
    chain = engine_chain(forgetful(3, rng))
    with (
        small_chunks(BLOCK, burn_in=24),
        mock.patch.object(thread_chunks, "_join", side_effect=thread_chunks._join) as join,
    ):
        observed = symbol_observations(rng.dirichlet(np.ones(3), 3), [rng.integers(3, size=12 * BLOCK)])
        one, many = (
            [*reduced(chain, observed, np.ones(1), threads), engine.best_paths(chain, observed, threads)[0]]
            for threads in (1, 4)
        )
    assert join.call_count == 4
    for each in zip(one, many, strict=True):
        assert_array_equal(*each)
