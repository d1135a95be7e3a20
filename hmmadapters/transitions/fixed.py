"""One set of transitions for every step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InvalidModel
from ..core.probabilities import as_floats, normalised
from .base import LogWeights, Transitions


class Fixed(Transitions):
    is_fixed = True

    def __init__(self, n_states: int, edges: Edges) -> None:
        self.n_states, self.edges = n_states, edges
        for array in edges:
            array.flags.writeable = False

    @staticmethod
    def of(given: ArrayLike | Edges, names: Sequence[str]) -> "Fixed":
        """From a user's matrix or edges, between states of these names."""
        n_states = len(names)
        if hasattr(given, "tocoo") and given.shape == (n_states, n_states):  # type: ignore[union-attr]
            entries = given.tocsr(copy=True)  # type: ignore[union-attr]
            entries.sum_duplicates()
            entries.eliminate_zeros()
            given = Edges(*(entries := entries.tocoo()).coords, entries.data)
        if not isinstance(given, Edges):
            matrix, shape = as_floats(given, "transitions"), (n_states, n_states)
            if matrix.shape != shape:
                raise InvalidModel(f"transitions have shape {matrix.shape}, but {n_states} states need {shape}")
            return Fixed(n_states, Edges.of_matrix(matrix))
        sources, targets = (np.array(states, np.int64) for states in given[:2])
        if not (np.array_equal(sources, given.sources) and np.array_equal(targets, given.targets)):
            raise InvalidModel("edges must give their states as whole numbers")
        probabilities = as_floats(given.probabilities, "transitions")
        if not sources.shape == targets.shape == probabilities.shape == (sources.size,):
            raise InvalidModel("edges need one source, one target and one probability each")
        if any(states.size and not 0 <= states.min() <= states.max() < n_states for states in (sources, targets)):
            raise InvalidModel(f"edges must join states 0 to {n_states - 1}")
        pairs = np.sort(sources * n_states + targets)
        if (repeated := pairs[1:][pairs[1:] == pairs[:-1]]).size:
            source, target = (names[state] for state in divmod(repeated[0], n_states))
            raise InvalidModel(f"the edge from {source!r} to {target!r} is given twice")
        return Fixed(n_states, Edges(sources, targets, probabilities))

    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> Any:
        from ..engine import Chain

        return Chain(logs.start, self.edges.sources, self.edges.targets, logs.edges, logs.ends)

    def reestimated(self, counts: Floats, row_totals: Floats) -> "Fixed":
        """`counts` are in the order of the edges. A state that was never left keeps its row, if that has any room."""
        sources, _, old = self.edges
        totals, room = self.edges.sum_by_source(self.n_states, counts)[sources], row_totals[sources]
        probabilities = normalised(counts * room, totals, old * (room > 0))
        return Fixed(self.n_states, self.edges._replace(probabilities=probabilities))
