"""Transitions as a list of edges, so that a sparse model costs what its edges do."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Integers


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
