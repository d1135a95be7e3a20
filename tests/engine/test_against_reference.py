"""Every kernel variant against its twin in hmmreference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmreference as reference
from hmmadapters import engine
from hmmadapters.engine.chain.tiling import Layout
from tests.engine.harness import (
    assert_agrees,
    engine_chain,
    matrix_observations,
    small_blocks,
    smoothed,
    symbol_observations,
)
from tests.strategies import chains, long_problems, model_u, problems

# (the numbers of states, the lanes of a tile if there are several)
SINGLE_TILES = [((1, 2), None), ((3, 4), None), ((5, 8), None)]
LAYOUTS = [*SINGLE_TILES, ((1, 21), 4), ((9, 30), 8), ((9, 40), 16)]
BLOCK_LENGTHS = st.sampled_from([1, 2, 5, 9, 16, 1000])


def check_symbols(problem, sequences, lanes, **options):
    n_symbols = problem.emissions.shape[1]
    layout = lanes and Layout.tiled(problem.chain.n_states, lanes, has_diagonals=True)
    with_unknown = np.column_stack([problem.emissions, np.ones(problem.chain.n_states)])
    matrices = [reference.symbol_log_emissions(with_unknown, each) for each in sequences]
    assert max(each.max() for each in sequences) <= n_symbols
    assert_agrees(problem.chain, symbol_observations(problem.emissions, sequences), matrices, layout, **options)


@st.composite
def ragged(draw, problem):
    """The problem's sequence, and pieces of it with an unknown symbol here and there."""
    sequences = [problem.observations]
    for _ in range(draw(st.integers(0, 3))):
        piece = problem.observations[: draw(st.integers(1, len(problem.observations)))].copy()
        piece[draw(st.lists(st.integers(0, len(piece) - 1), max_size=2))] = problem.emissions.shape[1]
        sequences.append(piece)
    return draw(st.permutations(sequences))


@pytest.mark.parametrize(("sizes", "lanes"), LAYOUTS)
@given(data=st.data(), block_length=BLOCK_LENGTHS)
def test_batches_of_symbols(sizes, lanes, data, block_length):
    problem = data.draw(problems(st.integers(*sizes)))
    with small_blocks(block_length):
        check_symbols(problem, data.draw(ragged(problem)), lanes, log_tables=sizes[0] == 1)


@pytest.mark.parametrize(("sizes", "lanes"), SINGLE_TILES)
@given(data=st.data(), block_length=st.sampled_from([5, 9, 16, 1000]))
def test_leaps(sizes, lanes, data, block_length):
    problem = data.draw(problems(st.integers(*sizes), max_length=60))
    with small_blocks(block_length, kmers=True):
        check_symbols(problem, data.draw(ragged(problem)), lanes)


@pytest.mark.parametrize(("sizes", "lanes"), LAYOUTS)
@settings(max_examples=settings.default.max_examples // 8)
@given(data=st.data(), block_length=st.sampled_from([61, 256, 5000]), kmers=st.booleans())
def test_states_that_fall_far_behind_and_then_win(sizes, lanes, data, block_length, kmers):
    problem = data.draw(long_problems(st.integers(*sizes)))
    with small_blocks(block_length, kmers):
        check_symbols(problem, [problem.observations], lanes, log_tables=sizes[0] == 1)


@given(
    chain=chains(st.integers(1, 8)),
    lengths=st.lists(st.integers(1, 20), min_size=1, max_size=3),
    spread=st.sampled_from([1.0, 100.0, 5000.0]),
    offset=st.sampled_from([0.0, -2000.0, 2000.0]),
    seed=st.integers(0, 2**32),
    block_length=BLOCK_LENGTHS,
)
def test_matrices_of_log_densities(chain, lengths, spread, offset, seed, block_length):
    rng = np.random.default_rng(seed)
    matrices = [rng.normal(offset, spread, (length, chain.n_states)) for length in lengths]
    for matrix in matrices:
        matrix[rng.random(matrix.shape) < 0.05] = -np.inf
    with small_blocks(block_length):
        assert_agrees(chain, matrix_observations(matrices), matrices)


@pytest.mark.parametrize("lanes", [4, 8, 16])
@pytest.mark.parametrize("spread", [1.0, 300.0])
@settings(max_examples=settings.default.max_examples // 8)
@given(offsets=st.sets(st.integers(-3, 3), min_size=1, max_size=3), seed=st.integers(0, 2**32))
def test_banded_models_lie_along_diagonals(lanes, spread, offsets, seed):
    rng, n_states = np.random.default_rng(seed), 53
    transitions = sum(np.eye(n_states, k=offset) for offset in offsets) * rng.random((n_states, n_states))
    transitions[rng.integers(n_states), rng.integers(lanes)] = 0.5
    chain, layout = reference.Chain(rng.random(n_states), transitions), Layout.tiled(n_states, lanes, True)
    assert layout.count_entries(*np.nonzero(transitions))[1].any()
    matrices = [rng.normal(0, spread, (length, n_states)) for length in (1, 12)]
    with small_blocks(5):
        assert_agrees(chain, matrix_observations(matrices), matrices, layout)


@pytest.mark.parametrize("spread", [1.0, 100.0])
@settings(max_examples=settings.default.max_examples // 8)
@given(n_states=st.integers(250, 270), seed=st.integers(0, 2**32))
def test_a_start_of_many_tiles(spread, n_states, seed):
    rng = np.random.default_rng(seed)
    start = np.exp(-abs(rng.normal(0, spread, n_states))) * (rng.random(n_states) > 0.1)
    chain = reference.Chain(start, np.eye(n_states) + np.eye(n_states, k=1), rng.random(n_states))
    matrices = [rng.normal(0, spread, (length, n_states)) for length in (1, 3)]
    assert_agrees(chain, matrix_observations(matrices), matrices, Layout.tiled(n_states, 4))


def test_ties_along_diagonals_go_to_the_lowest_state():
    chain = engine_chain(reference.Chain(np.ones(64), np.eye(64) + np.eye(64, k=1), np.eye(64)[40]))
    path, _ = engine.best_paths(chain, symbol_observations(np.ones((64, 1)), [np.zeros(20, int)]))
    assert path.tolist() == list(range(21, 41))


@pytest.mark.parametrize("smallest", [2.0**-19, 2.0**-39, 2.0**-41, 2.0**-149, 2.0**-299])
@pytest.mark.parametrize("kmers", [False, True])
def test_probabilities_at_the_edges_of_the_fast_paths(smallest, kmers):
    """Forward favours one state and backward the other, so their products are as small as they can be."""
    chain = reference.Chain([0.5, 0.5], np.eye(2))
    emissions = np.array([[1.0, smallest], [smallest, 1.0]])
    for run in range(1, 18):
        sequence = np.repeat([0, 1], run)
        with small_blocks(1000, kmers):
            observed = symbol_observations(emissions, [sequence])
            assert_agrees(chain, observed, [reference.symbol_log_emissions(emissions, sequence)])


def test_weights_above_one_do_not_overflow():
    chain = reference.Chain([1e200, 1.0], [[1e5, 1.0], [1.0, 1e7]])
    emissions, sequence = np.array([[1.0, 0.01], [0.01, 1.0]]), np.repeat([0, 1, 0], 100)
    with small_blocks(64, kmers=True):
        observed = symbol_observations(emissions, [sequence])
        assert_agrees(chain, observed, [reference.symbol_log_emissions(emissions, sequence)], log_tables=True)


@pytest.mark.parametrize("stand_in", [-1e9, -1e30, -1e300])
def test_a_huge_log_emission_shared_by_all_states_costs_no_precision(stand_in):
    chain = engine_chain(model_u(3).chain)
    matrix = model_u(3).log_emissions
    matrix[4] = 0.0
    expected, _ = smoothed(chain, matrix_observations([matrix]))
    matrix[4] = stand_in
    np.testing.assert_allclose(smoothed(chain, matrix_observations([matrix]))[0], expected, rtol=1e-12)


def test_a_posterior_just_above_the_smallest_float_is_kept():
    chain = reference.Chain([0.5, 0.5, 1e-300], np.eye(3))
    emissions, sequence = np.array([[0.5, 0.5], [0.5, 0.5], [0.1, 0.9]]), np.repeat([1, 0, 1], [8, 9, 8])
    expected = reference.posteriors(chain, reference.symbol_log_emissions(emissions, sequence))
    assert 1e-305 < expected[0, 2] < 1e-300
    found, _ = smoothed(engine_chain(chain), symbol_observations(emissions, [sequence]))
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_model_u():
    problem = model_u(340)
    observed = symbol_observations(problem.emissions, [problem.observations])
    found = engine.log_likelihoods(engine_chain(problem.chain), observed).log_probabilities[0]
    assert found == pytest.approx(-864.880, abs=5e-4)


@pytest.mark.parametrize("n_states", [2, 3, 8, 20])
@pytest.mark.parametrize("kmers", [False, True])
def test_ties_go_to_the_lowest_state(n_states, kmers):
    uniform = np.full((n_states, n_states), 1 / n_states)
    chain = engine_chain(reference.Chain(uniform[0], uniform))
    with small_blocks(16, kmers):
        path, _ = engine.best_paths(chain, symbol_observations(np.full((n_states, 2), 0.5), [np.arange(50) % 2]))
    assert not path.any()


@pytest.mark.parametrize(("n_states", "dtype"), [(128, np.int8), (129, np.int16), (300, np.int16)])
def test_paths_reach_the_highest_state_of_a_long_chain(n_states, dtype):
    transitions = np.eye(n_states, k=1)
    transitions[-1, -1] = 1.0
    chain = engine_chain(reference.Chain(np.eye(n_states)[0], transitions))
    path, _ = engine.best_paths(chain, symbol_observations(np.ones((n_states, 1)), [np.zeros(n_states + 2, int)]))
    assert path.dtype == dtype
    assert path.tolist() == [*range(n_states), n_states - 1, n_states - 1]


def test_a_sequence_of_several_real_blocks():
    """Nothing is patched here, and nothing drifts."""
    rng = np.random.default_rng(0)
    chain = reference.Chain(np.full(8, 1 / 8), 0.99 * np.eye(8) + 0.01 * rng.dirichlet(np.ones(8), 8))
    emissions, sequence = rng.dirichlet(np.ones(4), 8), rng.integers(4, size=140_000)
    observed = symbol_observations(emissions, [sequence])
    assert_agrees(chain, observed, [reference.symbol_log_emissions(emissions, sequence)])


def test_threads_do_not_change_a_single_bit():
    rng = np.random.default_rng(1)
    chain = engine_chain(reference.Chain([0.5, 0.5], rng.dirichlet(np.ones(2), 2)))
    sequences = [rng.integers(3, size=length) for length in rng.integers(1, 300, 50)]
    with small_blocks(100):
        observed = symbol_observations(rng.dirichlet(np.ones(3), 2), sequences)
        for one, many in zip(smoothed(chain, observed, threads=1), smoothed(chain, observed, threads=4), strict=True):
            np.testing.assert_array_equal(one, many)
