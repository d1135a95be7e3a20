"""Run the engine on the reference's problems, and compare everything that it returns."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose

import hmmreference as reference
from hmmadapters import engine
from hmmadapters.core.arrays import bounds_of, log
from hmmadapters.engine.chain import blocks, observations, viterbi
from hmmadapters.engine.chain.inter_sequence import lane_chunks


@contextmanager
def small_blocks(length, kmers=False):
    """Make short sequences take the routes of long ones: many blocks, recomputed pointers and maybe k-mers."""
    with (
        mock.patch.multiple(blocks, BLOCK_CELLS=1, MIN_BLOCK_LENGTH=length),
        mock.patch.object(viterbi, "POINTER_BYTES", 16 * length),
        mock.patch.object(observations, "MIN_POSITIONS", 0 if kmers else np.inf),
    ):
        yield


@contextmanager
def small_chunks(block_length, burn_in):
    """The same for the inter-sequence kernels, and for thread chunks. Yields whether each block passed them."""
    passed, forward = [], lane_chunks.InterSequence.forward

    def noted(*arguments, **options):
        result = forward(*arguments, **options)
        passed.append(result is not None)
        return result

    with (
        small_blocks(block_length),
        mock.patch.multiple(lane_chunks, MIN_POSITIONS=0, BURN_INS=(burn_in, burn_in)),
        mock.patch.object(lane_chunks.InterSequence, "forward", noted),
    ):
        yield passed


def engine_chain(chain, layout=None):
    sources, targets = np.nonzero(chain.transitions)
    weights = chain.log_transitions[sources, targets]
    return engine.Chain(chain.log_start, sources, targets, weights, chain.log_ends, layout)


def symbol_observations(emissions, sequences):
    """Code `n_symbols` is unknown, as in the library's tables."""
    n_states, n_symbols = emissions.shape
    table = np.vstack([log(emissions.T), np.zeros(n_states)])
    bounds = bounds_of([len(each) for each in sequences])
    return engine.SymbolObservations(table, np.concatenate(sequences), bounds, n_symbols, n_symbols + 1)


def matrix_observations(matrices):
    joined, bounds = np.concatenate(matrices), bounds_of([len(each) for each in matrices])
    return engine.MatrixObservations(lambda start, stop: joined[start:stop], bounds, joined.shape[1])


def smoothed(chain, observed, as_logs=False, threads=None):
    """Posteriors by position, and a matrix of transition counts for each sequence."""
    posteriors = np.empty((observed.bounds[-1], chain.n_states))
    counts = np.zeros((len(observed.bounds) - 1, chain.n_states, chain.n_states))

    def consume(results):
        for each in results:
            posteriors[each.block.positions] = each.posteriors
            if not as_logs:
                counts[each.block.sequences, chain.sources, chain.targets] += each.edge_counts

    count_edges = "no" if as_logs else "by sequence"
    list(engine.map_smoothed(consume, chain, observed, as_logs=as_logs, count_edges=count_edges, threads=threads))
    return posteriors, counts


def reduced(chain, observed, weights, threads=None):
    """Posteriors by position, the weighted transition counts of all sequences, and their log-likelihoods."""
    posteriors, counts = np.empty((observed.bounds[-1], chain.n_states)), np.zeros((chain.n_states,) * 2)
    options = {"out": posteriors, "count_edges": "in total", "weights": weights, "threads": threads}
    parts = list(
        engine.reduce_smoothed(
            lambda blocks: sum(each.edge_counts[0] for each in blocks), np.add, chain, observed, **options
        )
    )
    counts[chain.sources, chain.targets] = sum(part for part, _ in parts)
    return posteriors, counts, np.concatenate([scores.log_probabilities for _, scores in parts])


def assert_agrees(chain, observed, matrices, layout=None, log_tables=False):
    """`matrices` holds each sequence's log emissions, for the reference."""
    ours = engine_chain(chain, layout)
    likelihoods = engine.log_likelihoods(ours, observed)
    paths, path_scores = engine.best_paths(ours, observed)
    posteriors, counts = smoothed(ours, observed)
    weights, total_counts = np.arange(len(matrices)) % 3 + 0.5, np.zeros((chain.n_states,) * 2)
    in_one_pass, counts_in_one_pass, likelihoods_in_one_pass = reduced(ours, observed, weights)
    assert_logs_close(likelihoods_in_one_pass, likelihoods.log_probabilities)
    assert_allclose(in_one_pass, posteriors, rtol=1e-9, atol=1e-250)
    if log_tables:
        forward, backward = engine.log_table(ours, observed), engine.log_table(ours, observed, backward=True)
        log_posteriors, _ = smoothed(ours, observed, as_logs=True)
    for index, matrix in enumerate(matrices):
        positions = slice(*observed.bounds[index : index + 2])
        if log_tables:
            assert_logs_close(forward[positions], reference.forward(chain, matrix))
            assert_logs_close(backward[positions], reference.backward(chain, matrix))
        try:
            expected = reference.expected_counts(chain, matrix)
        except reference.ImpossibleSequence as error:
            for scores in (likelihoods, path_scores):
                assert (scores.log_probabilities[index], scores.impossible_at[index]) == (-np.inf, error.position)
            assert (paths[positions] == -1).all()
            assert not posteriors[positions].any() and not counts[index].any()
            continue
        best = reference.viterbi(chain, matrix).log_probability
        assert_logs_close(likelihoods.log_probabilities[index], expected.log_likelihood)
        assert_logs_close(path_scores.log_probabilities[index], best)
        assert_logs_close(reference.path_log_probability(chain, matrix, paths[positions]), best)
        # Relative, so that a state which is hardly ever visited still trains to the right values.
        assert_allclose(posteriors[positions], expected.posteriors, rtol=1e-8, atol=1e-250)
        assert_allclose(counts[index], expected.transitions, rtol=1e-8, atol=1e-250)
        if log_tables:
            assert_logs_close(log_posteriors[positions], reference.log_posteriors(chain, matrix))
        total_counts += weights[index] * expected.transitions
    assert_allclose(counts_in_one_pass, total_counts, rtol=1e-8, atol=1e-250)


def assert_logs_close(found, expected):
    assert_allclose(found, expected, rtol=1e-11, atol=1e-9, equal_nan=False)
