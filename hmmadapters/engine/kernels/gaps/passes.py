"""Forward and backward over one sequence's stops. A column is one vector. Twin: `hmmreference.expected_counts`.

Rows `gap * n_states` onwards of `leaps` lead from a stop over `gap` common symbols to the next stop.
"""

import math
from typing import Any

from numba import uint64

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v

FLOOR = 1e-60  # of a leap's entries. Whatever underflows beside such numbers cannot matter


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
    def loop(codes: Any, gaps: Any, table: Any, leaps: Any, n_states: int, columns: Any, scales: Any) -> float:
        """From `columns[0]`. Each column times its scale sums to 1. Returns the log of what they took out."""
        zero = v.zeros(lanes)
        column = v.load(columns, 0, 0, zero)
        logs, product, scale = 0.0, 1.0, 1.0
        for stop in range(len(codes)):
            if stop:
                emitted = v.load(table, codes[stop], 0, zero) * scale
                column = _times(columns, stop - 1, leaps, gaps[stop] * n_states, n_states, zero) * emitted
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
        codes: Any, gaps: Any, table: Any, back: Any, n_states: int, columns: Any, scales: Any, slopes: Any, by_row: Any
    ) -> None:
        """Add the posteriors to `by_row`, and d log-likelihood / d leaps to `slopes`, which is transposed as `back` is.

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
                slope = v.load(slopes, first + state, 0, zero) + alpha * columns[uint64(stop), uint64(state)]
                v.store(slopes, first + state, 0, slope)

    return loop
