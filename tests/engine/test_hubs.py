"""The kernels for chains with hubs, against the reference on the matrix that they multiply out to."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmreference as reference
from hmmadapters import engine
from hmmadapters.engine.chain.tiling import Layout
from hmmadapters.engine.varying.hubs import HubChain
from hmmreference import hubs
from tests.engine.harness import assert_logs_close, matrix_observations, small_blocks


def hub_chain(start, logs, ends, is_best):
    """Its layout is fixed, so that few kernels compile."""
    sources, targets = np.nonzero(logs > -np.inf)
    layout = Layout.tiled(len(start), 4, has_diagonals=True)
    return HubChain(start, (sources, targets, logs[sources, targets]), ends, is_best, None, layout)


def multiplied_out(start, logs, ends, combine):
    steps = hubs.log_routes(logs, len(start), combine)[: len(start), : len(start)]
    return reference.Chain(np.exp(start), np.exp(steps), np.exp(ends), (start, steps, ends))


def assert_agrees(start, logs, ends, matrices):
    ours, observed = hub_chain(start, logs, ends, is_best=False), matrix_observations(matrices)
    sums, best = (multiplied_out(start, logs, ends, combine) for combine in (np.logaddexp, np.maximum))
    scores = engine.log_likelihoods(ours, observed).log_probabilities
    paths, path_scores = engine.best_paths(hub_chain(start, logs, ends, is_best=True), observed)
    posteriors, weights = np.empty((observed.bounds[-1], len(start))), np.arange(len(matrices)) + 0.5
    options = {"out": posteriors, "count_edges": "in total", "weights": weights}
    counts = sum(engine.map_smoothed(lambda blocks: sum(b.edge_counts[0] for b in blocks), ours, observed, **options))
    total = np.zeros(logs.shape)
    for index, matrix in enumerate(matrices):
        positions = slice(*observed.bounds[index : index + 2])
        try:
            expected = reference.expected_counts(sums, matrix)
        except reference.ImpossibleSequence as error:
            assert scores[index] == -np.inf and path_scores.impossible_at[index] == error.position
            continue
        top = reference.viterbi(best, matrix).log_probability
        assert_logs_close([scores[index], path_scores.log_probabilities[index]], [expected.log_likelihood, top])
        assert_logs_close(reference.path_log_probability(best, matrix, paths[positions]), top)
        assert_allclose(posteriors[positions], expected.posteriors, rtol=1e-8, atol=1e-250)
        total += weights[index] * hubs.edge_counts(logs, expected.transitions)
    assert_allclose(counts, total[logs > -np.inf], rtol=1e-8, atol=1e-250)


@st.composite
def problems(draw):
    """Logs run from mild ones to those far beyond a float, and some hubs lead nowhere or are never entered."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    n_states, n_hubs = draw(st.sampled_from([1, 2, 5, 9, 21])), draw(st.integers(1, 7))

    def logs(*shape):
        depth, share = draw(st.sampled_from([1, 1, 40, 600])), draw(st.sampled_from([0.0, 0.2, 0.6]))
        return np.where(rng.random(shape) < share, -np.inf, -depth * rng.exponential(1, shape))

    weights = logs(n_states + n_hubs, n_states + n_hubs)
    weights[n_states:, n_states:][np.tril_indices(n_hubs)] = -np.inf
    if draw(st.booleans()):
        weights[:n_states, :n_states][~np.eye(n_states, dtype=bool)] = -np.inf
    lengths = draw(st.lists(st.integers(1, 12), min_size=1, max_size=3))
    return logs(n_states), weights, logs(n_states), [logs(length, n_states) for length in lengths]


@settings(max_examples=120)
@given(problems(), st.sampled_from([3, 100]))
def test_against_the_reference(problem, block_length):
    with small_blocks(block_length):
        assert_agrees(*problem)


def test_a_state_that_falls_far_behind_comes_back_through_a_long_series_of_hubs():
    """Only state 0 can reach state 2, by a route of 1e-400, and it has fallen 1e-2600 behind by then."""
    n_hubs, length = 400, 3000
    logs, hub = np.full((3 + n_hubs,) * 2, -np.inf), 3 + np.arange(n_hubs)
    logs[[0, 1, 2], [0, 1, 2]] = np.log(0.9)
    logs[[0, *hub], [*hub, 2]] = np.log(0.0999)
    emitted = np.tile([-2.0, 0.0, -np.inf], (length, 1))
    emitted[-5:] = -np.inf, -np.inf, 0.0
    with small_blocks(256):
        assert_agrees(np.array([-1.0, -1.0, -np.inf]), logs, np.zeros(3), [emitted])


def test_a_tie_goes_to_the_lowest_state():
    logs = np.full((10, 10), -np.inf)
    logs[:9, 9], logs[9, :9], logs[range(9), range(9)] = -1.0, -1.0, -2.0
    emitted = np.zeros((3, 9))
    emitted[:, :2], emitted[-1, :-1] = -9.0, -9.0
    paths, _ = engine.best_paths(hub_chain(np.zeros(9), logs, np.zeros(9), True), matrix_observations([emitted]))
    assert paths.tolist() == [2, 2, 8]
