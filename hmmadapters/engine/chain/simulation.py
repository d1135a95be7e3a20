"""Sample paths and symbols by inversion: each uniform number is looked up among cumulative probabilities."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from ..compiling import inlined, kernel
from .contexts import next_context

ENDED, STUCK = -1, -2
_MOST_COUNTED = 8  # choices; beyond that, a binary search is quicker
_NO_FUTURES = np.empty((0, 0))


class RandomWalk:
    """State i owns the edges `first_edge[i]` to `first_edge[i + 1]`. A target of ENDED is the end state.

    Those from `n_emitting` on are silent: they take a uniform number, but no position.
    """

    def __init__(self, first_edge: Integers, targets: Integers, probabilities: Floats, n_emitting: int) -> None:
        sums, stays = np.empty(len(targets)), np.zeros((len(first_edge) - 1, 2))
        cumulate_kernel(first_edge, targets, probabilities, sums, stays)
        self._graph, self._room = (first_edge, targets, probabilities, sums, stays, n_emitting), np.empty(len(targets))

    def __call__(
        self, state: int, uniforms: Floats, path: Integers, log_futures: Floats = _NO_FUTURES
    ) -> tuple[int, int]:
        """Go on from a state, with a number for each place in `path`. Returns how many were filled.

        It also returns the last state, ENDED or STUCK. `log_futures`, as (positions, states), tilt each choice.
        """
        return walk_kernel(*self._graph, log_futures, state, uniforms, self._room, path)


class SymbolSampler:
    """From probabilities as (states, contexts x codes), of which the first `n_symbols` codes are sampled."""

    def __init__(self, table: Floats, n_symbols: int, n_codes: int, order: int) -> None:
        sums = table.reshape(len(table), -1, n_codes)[:, :, :n_symbols].cumsum(2)
        self._inputs = sums.ravel(), sums.shape[1], n_symbols, order

    def __call__(self, path: Integers, uniforms: Floats) -> tuple[NDArray[np.int32], int]:
        """A code for each state of a path, and how many were sampled before a state had nothing to emit."""
        codes = np.empty(len(path), np.int32)
        return codes, emit_kernel(*self._inputs, path, uniforms, codes)


@inlined
def _looked_up(sums: Any, first: int, count: int, uniform: float) -> int:
    """An index below `count`, in proportion to its step in the running sums from `first`; -1 if they stay at zero."""
    if count == 0 or not sums[first + count - 1] > 0:
        return -1
    target, chosen = sums[first + count - 1] * uniform, 0
    while count > _MOST_COUNTED:
        half = count >> 1
        chosen, count = chosen + half * (sums[first + chosen + half - 1] <= target), count - half
    for index in range(first + chosen, first + chosen + count - 1):
        chosen += sums[index] <= target
    return chosen


@kernel
def cumulate_kernel(first_edge: Any, targets: Any, probabilities: Any, sums: Any, stays: Any) -> None:
    """Each state's running sums, and the range of uniform numbers for which it stays."""
    for state in range(len(stays)):
        total = low = high = 0.0
        for edge in range(first_edge[state], first_edge[state + 1]):
            if targets[edge] == state:
                low, high = total, total + probabilities[edge]
            sums[edge] = total = total + probabilities[edge]
        stays[state, 0], stays[state, 1] = low / total, high / total


@kernel
def walk_kernel(
    first_edge: Any,
    targets: Any,
    probabilities: Any,
    sums: Any,
    stays: Any,
    n_emitting: int,
    log_futures: Any,
    state: int,
    uniforms: Any,
    tilted: Any,
    path: Any,
) -> tuple[int, int]:
    t = 0
    for draw in range(len(path)):
        if len(log_futures) or not stays[state, 0] <= uniforms[draw] < stays[state, 1]:
            first, count = first_edge[state], first_edge[state + 1] - first_edge[state]
            if len(log_futures):
                top, total = -math.inf, 0.0
                for edge in range(first, first + count):
                    tilted[edge] = math.log(probabilities[edge]) + log_futures[t, targets[edge]]
                    top = tilted[edge] if tilted[edge] > top else top
                for edge in range(first, first + count):
                    tilted[edge] = total = total + math.exp(tilted[edge] - top)
            chosen = _looked_up(tilted if len(log_futures) else sums, first, count, uniforms[draw])
            state = STUCK if chosen < 0 else targets[first + chosen]
            if state < 0:
                return t, state
            if state >= n_emitting:
                continue
        path[t], t = state, t + 1
    return t, state


@kernel
def emit_kernel(sums: Any, n_contexts: int, n_symbols: int, order: int, path: Any, uniforms: Any, codes: Any) -> int:
    context, length, oldest_place = 0, 0, n_symbols**order
    for t in range(len(path)):
        codes[t] = code = _looked_up(sums, (path[t] * n_contexts + context) * n_symbols, n_symbols, uniforms[t])
        if code < 0:
            return t
        if order:
            context, length = next_context(context, length, codes, t, n_symbols, order, oldest_place)
    return len(path)
