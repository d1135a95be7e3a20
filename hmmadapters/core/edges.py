"""Transitions as a list of edges, so that a sparse model costs what its edges do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Integers, log


class Edges(NamedTuple):
    """Edge i leads from state `sources[i]` to state `targets[i]`. Pairs that are not listed have probability 0."""

    sources: Integers
    targets: Integers
    probabilities: Floats

    @staticmethod
    def of_matrix(matrix: Floats) -> "Edges":
        sources, targets = np.nonzero(matrix)
        return Edges(sources, targets, matrix[sources, targets])

    def as_matrix(self, n_states: int, values: Floats | None = None) -> Floats:
        """The probabilities, or other values with the edges on their last axis, as (..., states, states)."""
        values = self.probabilities if values is None else values
        matrix = np.zeros((*values.shape[:-1], n_states, n_states))
        matrix[..., self.sources, self.targets] = values
        return matrix

    def sum_by_source(self, n_states: int, values: Floats | None = None) -> Floats:
        values = self.probabilities if values is None else values
        return np.bincount(self.sources, values, n_states).astype(np.float64)

    def lookup(self, n_states: int, logs: Floats) -> Callable[[Integers, Integers], Floats]:
        """A function from sources and targets to the logs of their edges, with -inf where there is none."""
        order = (pairs := self.sources * n_states + self.targets).argsort()
        pairs, logs = np.append(pairs[order], n_states**2), np.append(logs[order], -np.inf)

        def looked_up(sources: Integers, targets: Integers) -> Floats:
            places = pairs.searchsorted(wanted := sources.astype(np.int64) * n_states + targets)
            return np.where(pairs[places] == wanted, logs[places], -np.inf)

        return looked_up

    def log_onward(self, logs: Floats, n_nodes: int) -> Floats:
        """Rows of logs for the states, extended to the hubs after them: for each, the sum over its routes to states."""
        n_states, order = logs.shape[1], self.sources.argsort(kind="stable")
        logs, firsts = np.pad(logs, [(0, 0), (0, n_nodes - n_states)]), self.sources[order].searchsorted
        for hub in range(n_nodes - 1, n_states - 1, -1):
            edges = order[firsts(hub) : firsts(hub + 1)]
            logs[:, hub] = np.logaddexp.reduce(logs[:, self.targets[edges]] + log(self.probabilities[edges]), 1)
        return logs


def reachable(seeds: NDArray[np.bool_], sources: Integers, targets: Integers) -> NDArray[np.bool_]:
    """The seeds, and the states that edges lead to from them."""
    order = np.argsort(sources, kind="stable")
    firsts, ordered = sources[order].searchsorted(np.arange(len(seeds) + 1)).tolist(), targets[order].tolist()
    reached, waiting = seeds.tolist(), np.flatnonzero(seeds).tolist()
    while waiting:
        state = waiting.pop()
        for target in ordered[firsts[state] : firsts[state + 1]]:
            if not reached[target]:
                reached[target] = True
                waiting.append(target)
    return np.array(reached)
