"""Build the leaps, run the kernels over each sequence, and turn their slopes into counts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..kernels.gaps.passes import FLOOR, backward, forward
from ..parallel import map_in_order, stop_if_abandoned
from ..simd.memory import aligned
from .stops import N_GAPS, Stops

MAX_STATES = 128
_JOB_CELLS = 1 << 22  # stops x states; jobs do not depend on the number of threads


class Totals(NamedTuple):
    """Weighted counts over all the sequences, and the log-likelihood of each."""

    start: Floats
    transitions: Floats
    ends: Floats
    by_row: Floats  # as the table of emissions
    log_likelihoods: Floats


def totals(
    start: Floats, transitions: Floats, log_table: Floats, stops: Stops, weights: Floats, threads: int | None
) -> Totals | None:
    """The E step of a chain without ends. None unless every leap mixes the states, which rules out underflow."""
    n_states, shifts = len(start), log_table.max(1)
    table = np.exp(log_table - np.where(shifts > -np.inf, shifts, 0.0)[:, None])
    skip = transitions * table[stops.common]
    if not (transitions.min() >= FLOOR and transitions.max() <= 1):
        return None
    leaps = np.empty((N_GAPS, n_states, n_states))
    leaps[0] = transitions
    for gap in range(1, N_GAPS):
        np.dot(skip, leaps[gap - 1], out=leaps[gap])
    firsts = start * table[stops.codes[stops.bounds[:-1]]]
    if not (leaps.min() >= FLOOR and leaps.max() <= 1 / FLOOR and firsts.sum(1).min() >= FLOOR):
        return None
    lanes = max(4, 1 << (n_states - 1).bit_length())
    wide_table, ahead, back = (_padded(each, lanes) for each in (table, leaps, leaps.transpose(0, 2, 1)))

    def count(sequences: range) -> tuple[list[Floats], list[float]]:
        longest = int(np.diff(stops.bounds[sequences.start : sequences.stop + 1]).max())
        columns, scales = aligned(longest, lanes), np.empty(longest)
        slopes, by_row = aligned(*back.shape), aligned(*wide_table.shape)
        sums, scores = [np.zeros(shape) for shape in (lanes, lanes, slopes.shape, by_row.shape)], []
        for sequence in sequences:
            stop_if_abandoned()
            own = slice(*stops.bounds[sequence : sequence + 2])
            inputs = stops.codes[own], stops.gaps[own], wide_table
            slopes[:] = by_row[:] = columns[0] = 0.0
            columns[0, :n_states] = firsts[sequence]
            score = forward(lanes)(*inputs, ahead, n_states, columns, scales)
            last = columns[len(inputs[0]) - 1] * scales[len(inputs[0]) - 1]
            backward(lanes)(*inputs, back, n_states, columns, scales, slopes, by_row)
            for total, part in zip(sums, (columns[0], last, slopes, by_row), strict=True):
                total += weights[sequence] * part
            scores.append(score + shifts.take(inputs[0]).sum() + shifts[stops.common] * int(inputs[1].sum()))
        return sums, scores

    cuts = np.unique(stops.bounds[:-1] * n_states // _JOB_CELLS, return_index=True)[1].tolist()
    with np.errstate(invalid="ignore"):  # from a symbol that no state emits
        parts = list(map_in_order(count, [range(*pair) for pair in pairwise([*cuts, len(weights)])], threads))
    if not np.isfinite(scores := np.concatenate([scores for _, scores in parts])).all():
        return None
    by_part = zip(*(sums for sums, _ in parts), strict=True)
    first, last, slopes, by_row = (np.sum(each, 0)[..., :n_states] for each in by_part)
    into_gaps, into_stops = _chain_rule(skip, leaps, slopes.reshape(leaps.shape).transpose(0, 2, 1).copy())
    by_row[stops.common] += into_gaps.sum(0)
    return Totals(first, into_gaps + into_stops, last, by_row, scores)


def _chain_rule(skip: Floats, leaps: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """The expected transitions into skipped positions, and into stops, given leaps[gap] = skip @ leaps[gap - 1]."""
    for gap in range(N_GAPS - 1, 0, -1):
        slopes[gap - 1] += skip.T.dot(slopes[gap])
    return skip * np.tensordot(slopes[1:], leaps[:-1], ([0, 2], [0, 2])), leaps[0] * slopes[0]


def _padded(values: Floats, lanes: int) -> Floats:
    rows = values.reshape(-1, values.shape[-1])
    padded = aligned(len(rows), lanes)
    padded[:, : rows.shape[1]], padded[:, rows.shape[1] :] = rows, 0.0
    return padded
