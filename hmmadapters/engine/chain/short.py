"""The textbook recursions in log space, for a sequence so short that setting up the vector kernels would outlast them.

Each kernel takes a chain's logs by edge, a (positions, states) table of log emissions, and room of that shape. It
returns the score, or NaN to leave the call to the general route, which explains faults and keeps extreme logs exact.
"""

import math
from typing import Any

from ..compiling import Kernel, inlined, specialised

_LARGEST_LOG = 500.0  # sums of a few such logs keep 12 decimals


@inlined
def _are_moderate(start: Any, edges: Any, ends: Any, logs: Any) -> bool:
    return _is_moderate(start) and _is_moderate(edges) and _is_moderate(ends) and _is_moderate(logs)


@inlined
def _is_moderate(logs: Any) -> bool:
    for value in logs.flat:  # noqa: SIM110
        if not (abs(value) <= _LARGEST_LOG or value == -math.inf):
            return False
    return True


@inlined
def _log_add(a: float, b: float) -> float:
    larger, smaller = max(a, b), min(a, b)
    return larger if smaller == -math.inf else larger + math.log1p(math.exp(smaller - larger))


@specialised
def sum_kernel(with_posteriors: bool) -> Kernel:
    """The forward algorithm and, `with_posteriors`, the backward one, which leaves them in `alpha`."""

    def loop(start: Any, sources: Any, targets: Any, edges: Any, ends: Any, logs: Any, alpha: Any, beta: Any) -> float:
        if not _are_moderate(start, edges, ends, logs):
            return math.nan
        length, n_states = logs.shape
        for t in range(length):
            for state in range(n_states):
                alpha[t, state] = start[state] if t == 0 else -math.inf
            for edge in range(len(edges) if t else 0):
                arriving = alpha[t - 1, sources[edge]] + edges[edge]
                alpha[t, targets[edge]] = _log_add(alpha[t, targets[edge]], arriving)
            for state in range(n_states):
                alpha[t, state] += logs[t, state]
        score = -math.inf
        for state in range(n_states):
            score = _log_add(score, alpha[length - 1, state] + ends[state])
        for t in range(length - 1 if with_posteriors else -1, -1, -1):
            for state in range(n_states):
                beta[t, state] = ends[state] if t == length - 1 else -math.inf
            for edge in range(len(edges) if t < length - 1 else 0):
                leaving = edges[edge] + logs[t + 1, targets[edge]] + beta[t + 1, targets[edge]]
                beta[t, sources[edge]] = _log_add(beta[t, sources[edge]], leaving)
            total = 0.0
            for state in range(n_states):
                alpha[t, state] = math.exp(alpha[t, state] + beta[t, state] - score)
                total += alpha[t, state]
            for state in range(n_states):
                alpha[t, state] /= total
        return score if score > -math.inf else math.nan

    return loop


@specialised
def viterbi_kernel() -> Kernel:
    """Viterbi's algorithm. Ties go to the lowest state."""

    def loop(start: Any, sources: Any, targets: Any, edges: Any, ends: Any, logs: Any, best: Any, path: Any) -> float:
        if not _are_moderate(start, edges, ends, logs):
            return math.nan
        length, n_states = logs.shape
        for t in range(length):
            for state in range(n_states):
                best[t, state] = start[state] if t == 0 else -math.inf
            for edge in range(len(edges) if t else 0):
                best[t, targets[edge]] = max(best[t, targets[edge]], best[t - 1, sources[edge]] + edges[edge])
            for state in range(n_states):
                best[t, state] += logs[t, state]
        score = -math.inf
        for state in range(n_states):
            if best[length - 1, state] + ends[state] > score:
                score, path[length - 1] = best[length - 1, state] + ends[state], state
        if score == -math.inf:
            return math.nan
        for t in range(length - 1, 0, -1):  # each choice is made again, which spares the back-pointers
            most = -math.inf
            for edge in range(len(edges)):
                source, arriving = sources[edge], best[t - 1, sources[edge]] + edges[edge]
                if targets[edge] == path[t] and (arriving > most or (arriving == most and source < path[t - 1])):
                    most, path[t - 1] = arriving, source
        return score

    return loop
