"""Sample paths and symbols, given uniform random numbers."""

import math
from typing import Any

from ..compiling import Kernel, inlined, specialised
from .contexts import next_context

ENDED, STUCK = -1, -2


@inlined
def _draw(weights: Any, count: int, uniform: float) -> int:
    """An index below `count`, in proportion to its weight; -1 if no weight is positive."""
    remaining = 0.0
    for index in range(count):
        remaining += weights[index]
    remaining *= uniform
    chosen = -1
    for index in range(count):
        if weights[index] > 0:
            chosen, remaining = index, remaining - weights[index]
            if remaining < 0:
                break
    return chosen


@specialised
def walk() -> Kernel:
    """Compile a random walk from `state`. Returns the steps taken, and the last state, ENDED or STUCK."""

    def loop(
        first_edge: Any,  # state i owns edges first_edge[i] to first_edge[i + 1]
        targets: Any,  # ENDED for the end state
        probabilities: Any,
        log_futures: Any,  # empty, or (positions, states): log weights by which to tilt each choice
        state: int,
        uniforms: Any,
        weights: Any,  # room for one state's edges
        path: Any,
    ) -> tuple[int, int]:
        for t in range(len(path)):
            first, count = first_edge[state], first_edge[state + 1] - first_edge[state]
            if len(log_futures):
                top = -math.inf
                for index in range(count):
                    weights[index] = math.log(probabilities[first + index]) + log_futures[t, targets[first + index]]
                    top = max(top, weights[index])
                for index in range(count):
                    weights[index] = math.exp(weights[index] - top)
                chosen = _draw(weights, count, uniforms[t])
            else:
                chosen = _draw(probabilities[first:], count, uniforms[t])
            state = STUCK if chosen < 0 else targets[first + chosen]
            if state < 0:
                return t, state
            path[t] = state
        return len(path), state

    return loop


@specialised
def emit() -> Kernel:
    """Compile the sampling of a symbol for each state of a path. Returns how many could be sampled."""

    def loop(table: Any, n_symbols: int, n_codes: int, order: int, path: Any, uniforms: Any, codes: Any) -> int:
        context = length = 0
        for t in range(len(path)):
            codes[t] = code = _draw(table[path[t], context * n_codes :], n_symbols, uniforms[t])
            if code < 0:
                return t
            if order:
                context, length = next_context(context, length, codes, t, n_symbols, order, n_symbols**order)
        return len(path)

    return loop
