"""The kernels against their twins in hmmreference."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hmmreference as reference
from hmmadapters.core.arrays import log
from tests.gpu.harness import assert_agrees, chunks_of
from tests.strategies import chains, long_problems, model_u, problems

SIZES = [(1, 2), (3, 8), (9, 16), (17, 64)]


def few(share):
    """The interpreter takes milliseconds a step, so there are few examples and no shrinking."""
    return settings(max_examples=settings.default.max_examples // share, phases=[Phase.generate])


@pytest.mark.parametrize("sizes", SIZES)
@few(16)
@given(data=st.data(), by_position=st.booleans())
def test_ragged_batches(device, sizes, data, by_position):
    problem = data.draw(problems(st.integers(*sizes), max_length=6))
    lengths = data.draw(st.lists(st.integers(1, 6), max_size=2))
    sequences = [problem.observations, *(problem.observations[:length] for length in lengths)]
    with chunks_of(None):
        assert_agrees(device, problem.chain, log(problem.emissions.T), sequences, by_position)


@few(10)
@given(problems(st.integers(1, 4), max_length=24), st.sampled_from([1, 2, 3]), st.lists(st.integers(1, 9), max_size=2))
def test_chunked_scan(device, problem, chunk_length, lengths):
    sequences = [*(problem.observations[:length] for length in lengths), problem.observations]
    with chunks_of(chunk_length + 1):
        assert_agrees(device, problem.chain, log(problem.emissions.T), sequences)


@few(8)
@given(data=st.data(), chunk_length=st.sampled_from([None, 2]))
def test_logs_on_both_sides_of_the_guard(device, data, chunk_length):
    """exp(-207.9) is the smallest safe number, and exp(-745) the smallest float."""
    chain = data.draw(chains(st.integers(2, 3)))
    logs = st.sampled_from([0.0, -1.0, -100.0, -207.0, -209.0, -400.0, -740.0, -3000.0, 900.0, -np.inf])
    table = np.array(data.draw(st.lists(st.lists(logs, min_size=3, max_size=3), min_size=5, max_size=6)))
    faint = data.draw(st.sampled_from([1.0, 1e-89, 1e-91, 1e-300]))
    chain = reference.Chain(chain.start, chain.transitions * np.where(np.eye(chain.n_states), 1, faint), chain.ends)
    with chunks_of(chunk_length):
        assert_agrees(device, chain, table[:, : chain.n_states], [np.arange(len(table)), np.array([1, 0])])


@few(50)
@given(long_problems(st.integers(2, 2)))
def test_states_that_fall_far_behind_and_then_win(device, problem):
    with chunks_of(len(problem.observations) // 30 + 2, group_size=6):
        assert_agrees(device, problem.chain, log(problem.emissions.T), [problem.observations])


def test_model_u(device):
    problem = model_u(400)
    with chunks_of(40, group_size=6):
        trellis = assert_agrees(device, problem.chain, log(problem.emissions.T), [problem.observations])
    assert not trellis.pieces.are_whole


@pytest.mark.parametrize("n_states", [5, 20])
def test_one_unsafe_sequence_among_several_programs_of_safe_ones(device, n_states):
    """Each must be counted once, whichever semiring its program ends in."""
    rng = np.random.default_rng(0)
    chain = reference.Chain(np.eye(n_states)[0], np.triu(rng.uniform(0.1, 1, (n_states, n_states))) / n_states)
    table = np.vstack([rng.normal(size=(2, n_states)), -900 * np.eye(n_states)[0], 2000 * np.eye(n_states)[0]])
    sequences = [*rng.integers(2, size=(17, 2)), np.array([0, 2, 3])]
    with chunks_of(None) as launch:
        assert_agrees(device, chain, table, sequences)
    unsafe = next(call.args[-2] for call in launch.call_args_list if call.kwargs.get("COUNTING"))
    assert unsafe.tolist() == [0] * 16 + [1] * 2


@pytest.mark.parametrize("chunk_length", [None, 5])
def test_a_state_that_underflows_within_one_lane_by_safe_steps(device, chunk_length):
    chain, table = reference.Chain([0.5, 0.5], [[0.5, 0.5], [0, 1]]), np.array([[-200.0, 0.0], [0.0, -200.0]])
    with chunks_of(chunk_length):
        assert_agrees(device, chain, table, [np.repeat([0, 1], [5, 7])])


def test_a_state_that_falls_behind_only_in_the_backward_pass(device):
    chain = reference.Chain([0.0, 1.0], np.eye(2))
    with chunks_of(None):
        assert_agrees(device, chain, np.array([[0.0, -200.0]]), [np.zeros(6, int)])


def test_a_wide_model_through_the_scan(device):
    rng = np.random.default_rng(0)
    chain = reference.Chain(rng.dirichlet(np.ones(9)), rng.dirichlet(np.ones(9), 9))
    with chunks_of(2, group_size=2):
        assert not assert_agrees(device, chain, rng.normal(size=(5, 9)), [np.arange(5)]).pieces.are_whole


@pytest.mark.parametrize("chunk_length", [None, 2])
def test_ties_go_to_the_lowest_state(device, chunk_length):
    with chunks_of(chunk_length):
        chain = reference.Chain([0, 0.5, 0.5], [[0, 0.5, 0.5]] * 3)
        trellis = assert_agrees(device, chain, np.zeros((1, 3)), [np.zeros(5, int)])
        assert trellis.best_paths()[0].tolist() == [1] * 5
