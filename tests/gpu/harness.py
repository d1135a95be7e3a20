"""Run the kernels on the reference's problems, and compare everything that they return."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
from numpy.testing import assert_allclose

import hmmreference as reference
from hmmadapters.core.arrays import bounds_of
from tests.engine.harness import assert_logs_close


@contextmanager
def chunks_of(length, group_size=3):
    """Make short sequences take the chunked scan, or with no length, never. Yields a mock that records launches."""
    from hmmadapters.engine.gpu import launching, scan, trellis

    with (
        mock.patch.multiple(scan, CHUNK_LENGTH=length or 10**6, GROUP_SIZE=group_size),
        mock.patch.object(trellis, "RESIDENT_CELLS", np.inf),
        mock.patch.object(launching, "launch", wraps=launching.launch) as launch,
    ):
        yield launch


def assert_agrees(device, chain, table, sequences, by_position=False):
    """`table` has a row of log emissions for each symbol of the sequences."""
    from hmmadapters.engine.gpu.trellis import Trellis

    rows, bounds = np.concatenate(sequences), bounds_of([len(each) for each in sequences])
    weights = np.resize([2.0, -0.5, 1.0], len(sequences))
    arrays = (
        chain.log_start,
        chain.log_transitions,
        chain.log_ends,
        table[rows] if by_position else table,
        rows,
        weights,
    )
    *logs, row_tensor, weight_tensor = (torch.tensor(each, device=device) for each in arrays)
    with torch.device("meta"):  # so that a tensor made without naming its device is an error, as it would be on a GPU
        trellis = Trellis(*logs, None if by_position else row_tensor, bounds)
        counts, counted_scores = trellis.counts(weight_tensor)
        results = (trellis.log_likelihoods(), *trellis.best_paths(), *trellis.posteriors(), counted_scores)
    likelihoods, paths, path_scores, posteriors, *other_scores = (each.numpy(force=True) for each in results)

    totals, sizes = ([np.zeros(each.shape) for each in counts] for _ in range(2))
    for index, symbols in enumerate(sequences):
        matrix, positions = table[symbols], slice(*bounds[index : index + 2])
        scores = [each[index] for each in (likelihoods, *other_scores)]
        try:
            expected = reference.expected_counts(chain, matrix)
        except reference.ImpossibleSequence:
            assert {*scores, path_scores[index]} == {-np.inf} and not posteriors[positions].any()
            continue
        best = reference.viterbi(chain, matrix).log_probability
        assert_logs_close(scores, expected.log_likelihood)
        assert_logs_close([path_scores[index], reference.path_log_probability(chain, matrix, paths[positions])], best)
        assert_allclose(posteriors[positions], expected.posteriors, rtol=1e-8, atol=1e-250)
        emitted = np.zeros(counts.table.shape)
        np.add.at(emitted, positions if by_position else symbols, expected.posteriors)
        parts = (expected.posteriors[0], expected.transitions, expected.posteriors[-1], emitted)
        for total, size, part in zip(totals, sizes, parts, strict=True):
            total += weights[index] * part
            size += abs(weights[index]) * part
    for found, total, size in zip(counts, totals, sizes, strict=True):  # relative, for states hardly ever visited
        assert (abs(found.numpy(force=True) - total) <= 1e-8 * size + 1e-250).all(), (found, total)
    return trellis
