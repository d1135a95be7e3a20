"""Expected counts for sequences that are mostly one symbol, by matrix powers, at the cost of the other symbols alone.

The recursions stop at each uncommon symbol, and cross the gap before it by one matrix, powers[gap] = (A D)^gap A. A
holds the transitions, and the diagonal D the common symbol's emissions. A parameter's expected count is its value times
the log-likelihood's gradient in it, so the counts inside the gaps follow from the gradient in the powers by the chain
rule. A column is one vector. Twin: `hmmreference.expected_counts`.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from ..core.arrays import Floats
from .compiling import Kernel, inlined, specialised
from .parallel import map_in_order, stop_if_abandoned
from .simd import vector as v
from .simd.memory import aligned

N_GAPS = 32  # longer gaps are cut by stops, so that the matrices stay in cache
MAX_STATES = 128
_JOB_CELLS = 1 << 22  # stops x states; jobs do not depend on the number of threads
FLOOR = 1e-60  # of a power's entries. Whatever underflows beside such numbers cannot matter


class Stops(NamedTuple):
    """Laid end to end. Each sequence stops at its first and last positions, whatever they hold."""

    common: int
    codes: NDArray[np.uint32]
    gaps: NDArray[np.uint8]  # how many common symbols lie just before each stop
    bounds: NDArray[Any]

    @staticmethod
    def of(codes: NDArray[Any], bounds: NDArray[Any], common: int) -> "Stops":
        is_stop = codes != common
        is_stop[bounds[:-1]] = is_stop[bounds[1:] - 1] = True
        places = np.flatnonzero(is_stop)
        n_cuts = (np.diff(places) - 1) // N_GAPS
        numbers = np.arange(1, n_cuts.sum() + 1) - np.repeat(n_cuts.cumsum() - n_cuts, n_cuts)
        is_stop[np.repeat(places[:-1], n_cuts) + N_GAPS * numbers] = True
        places = np.flatnonzero(is_stop)
        gaps = np.diff(places, prepend=-1) - 1
        return Stops(common, codes[places].astype(np.uint32), gaps.astype(np.uint8), places.searchsorted(bounds))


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
    """The E step of a chain without ends. None unless every power mixes the states, which rules out underflow."""
    n_states, shifts = len(start), log_table.max(1)
    table = np.exp(log_table - np.where(shifts > -np.inf, shifts, 0.0)[:, None])
    skip = transitions * table[stops.common]
    if not (transitions.min() >= FLOOR and transitions.max() <= 1):
        return None
    powers = np.empty((N_GAPS, n_states, n_states))
    powers[0] = transitions
    for gap in range(1, N_GAPS):
        np.dot(skip, powers[gap - 1], out=powers[gap])
    firsts = start * table[stops.codes[stops.bounds[:-1]]]
    if not (powers.min() >= FLOOR and powers.max() <= 1 / FLOOR and firsts.sum(1).min() >= FLOOR):
        return None
    lanes = max(4, 1 << (n_states - 1).bit_length())
    wide_table, ahead, back = (_padded(each, lanes) for each in (table, powers, powers.transpose(0, 2, 1)))

    def count(sequences: range) -> tuple[list[Floats], list[float]]:
        longest = int(np.diff(stops.bounds[sequences.start : sequences.stop + 1]).max())
        columns, scales = aligned(longest, lanes), np.empty(longest)
        gradient, by_row = aligned(*back.shape), aligned(*wide_table.shape)
        sums, scores = [np.zeros(shape) for shape in (lanes, lanes, gradient.shape, by_row.shape)], []
        for sequence in sequences:
            stop_if_abandoned()
            own = slice(*stops.bounds[sequence : sequence + 2])
            inputs = stops.codes[own], stops.gaps[own], wide_table
            gradient[:] = by_row[:] = columns[0] = 0.0
            columns[0, :n_states] = firsts[sequence]
            score = forward(lanes)(*inputs, ahead, n_states, columns, scales)
            last = columns[len(inputs[0]) - 1] * scales[len(inputs[0]) - 1]
            backward(lanes)(*inputs, back, n_states, columns, scales, gradient, by_row)
            for total, part in zip(sums, (columns[0], last, gradient, by_row), strict=True):
                total += weights[sequence] * part
            scores.append(score + shifts.take(inputs[0]).sum() + shifts[stops.common] * int(inputs[1].sum()))
        return sums, scores

    cuts = np.unique(stops.bounds[:-1] * n_states // _JOB_CELLS, return_index=True)[1].tolist()
    with np.errstate(invalid="ignore"):  # from a symbol that no state emits
        parts = list(map_in_order(count, [range(*pair) for pair in pairwise([*cuts, len(weights)])], threads))
    if not np.isfinite(scores := np.concatenate([scores for _, scores in parts])).all():
        return None
    by_part = zip(*(sums for sums, _ in parts), strict=True)
    first, last, gradient, by_row = (np.sum(each, 0)[..., :n_states] for each in by_part)
    into_gaps, into_stops = _chain_rule(skip, powers, gradient.reshape(powers.shape).transpose(0, 2, 1).copy())
    by_row[stops.common] += into_gaps.sum(0)
    return Totals(first, into_gaps + into_stops, last, by_row, scores)


def _chain_rule(skip: Floats, powers: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """The expected transitions into skipped positions, and into stops, given powers[gap] = skip @ powers[gap - 1]."""
    for gap in range(N_GAPS - 1, 0, -1):
        gradient[gap - 1] += skip.T.dot(gradient[gap])
    return skip * np.tensordot(gradient[1:], powers[:-1], ([0, 2], [0, 2])), powers[0] * gradient[0]


def _padded(values: Floats, lanes: int) -> Floats:
    rows = values.reshape(-1, values.shape[-1])
    padded = aligned(len(rows), lanes)
    padded[:, : rows.shape[1]], padded[:, rows.shape[1] :] = rows, 0.0
    return padded


@inlined
def _times(rows: Any, row: int, matrices: Any, first: int, n_states: int, zero: Any) -> Any:
    """rows[row] @ the matrix that begins at matrices[first], as two sums that need not wait for each other."""
    even = odd = zero
    for state in range(0, n_states - 1, 2):
        even = even + v.load(matrices, first + state, 0, zero) * rows[uint64(row), uint64(state)]
        odd = odd + v.load(matrices, first + state + 1, 0, zero) * rows[uint64(row), uint64(state + 1)]
    if n_states % 2:
        even = even + v.load(matrices, first + n_states - 1, 0, zero) * rows[uint64(row), uint64(n_states - 1)]
    return even + odd


@specialised
def forward(lanes: int) -> Kernel:
    def loop(codes: Any, gaps: Any, table: Any, powers: Any, n_states: int, columns: Any, scales: Any) -> float:
        """From `columns[0]`. Each column times its scale sums to 1. Returns the log of what they took out."""
        zero = v.zeros(lanes)
        column = v.load(columns, 0, 0, zero)
        logs, product, scale = 0.0, 1.0, 1.0
        for stop in range(len(codes)):
            if stop:
                emitted = v.load(table, codes[stop], 0, zero) * scale
                column = _times(columns, stop - 1, powers, gaps[stop] * n_states, n_states, zero) * emitted
                v.store(columns, stop, 0, column)
            total = v.lane_sum(column)
            scales[stop] = scale = 1.0 / total
            product *= total
            if not 1e-200 < product < 1e200:
                logs, product = logs + math.log(product), 1.0
        return logs + math.log(product)

    return loop


@specialised
def backward(lanes: int) -> Kernel:
    def loop(
        codes: Any,
        gaps: Any,
        table: Any,
        back: Any,
        n_states: int,
        columns: Any,
        scales: Any,
        gradient: Any,
        by_row: Any,
    ) -> None:
        """Add the posteriors to `by_row`, and d log-likelihood / d powers to `gradient`, transposed as `back` is.

        Each of `columns` is used up, and the first is left holding the first position's posteriors.
        """
        zero = v.zeros(lanes)
        beta = zero + 1.0
        for stop in range(len(codes) - 1, -1, -1):
            code, scaled = codes[stop], beta * scales[stop]
            posteriors = v.load(columns, stop, 0, zero) * scaled
            v.store(by_row, code, 0, v.load(by_row, code, 0, zero) + posteriors)
            if not stop:
                v.store(columns, 0, 0, posteriors)
                break
            v.store(columns, stop, 0, v.load(table, code, 0, zero) * scaled)
            first = gaps[stop] * n_states
            beta = _times(columns, stop, back, first, n_states, zero)
            alpha = v.load(columns, stop - 1, 0, zero) * scales[stop - 1]
            for state in range(n_states):
                sums = v.load(gradient, first + state, 0, zero) + alpha * columns[uint64(stop), uint64(state)]
                v.store(gradient, first + state, 0, sums)

    return loop
