"""One set of transitions for every step."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InvalidModel
from ..core.limits import check_array_size
from ..core.probabilities import as_floats, check_totals, check_weights, normalised, sums_to_one
from .base import LogWeights, Transitions, stationary_of
from .simplex import Simplexes


class Fixed(Transitions):
    is_fixed = allows_ends = True

    def __init__(self, n_states: int, edges: Edges, simplexes: Simplexes | None = None) -> None:
        """`simplexes` keep the layout of `vector` from one step of an optimiser to the next."""
        self.n_states, self._edges, self._simplexes = n_states, edges, simplexes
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
            entries = entries.tocoo()
            given = Edges(entries.row, entries.col, entries.data)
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

    def describe(self) -> str:
        return f"{len(self.edges.sources)} edges"

    @property
    def edges(self) -> Edges:
        return self._edges

    @cached_property
    def row_totals(self) -> Floats:
        return self.edges.sum_by_source(self.n_states)

    def check(self, state_names: Sequence[str], ends: Floats | None, check_sums: bool) -> None:
        names, (sources, targets, probabilities) = state_names, self.edges

        def describe(edge: int) -> str:
            return f"the transition from {names[int(sources[edge])]!r} to {names[int(targets[edge])]!r}"

        check_weights(probabilities, describe)
        if check_sums:
            ending, included = (0.0, "") if ends is None else (ends, ", its end included,")
            transposed = sums_to_one(np.bincount(targets, probabilities, self.n_states) + ending)
            hint = "; the columns do, so is the matrix transposed?" if transposed else ""
            check_totals(
                self.row_totals + ending, lambda state: f"the transitions out of {names[state]!r}{included}", hint
            )

    def stationary(self) -> Floats:
        check_array_size(self.n_states**2, "for a stationary distribution, the matrix of transitions")
        return stationary_of(self.edges.as_matrix(self.n_states) - np.diag(self.row_totals))

    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> Any:
        from ..engine import Chain

        return Chain(logs.start, self.edges.sources, self.edges.targets, logs.edges, logs.ends)

    def reestimated(self, counts: Floats, row_totals: Floats) -> "Fixed":
        """`counts` are in the order of the edges. A state that was never left keeps its row, if that has any room."""
        sources, _, old = self.edges
        totals, room = self.edges.sum_by_source(self.n_states, counts)[sources], row_totals[sources]
        probabilities = normalised(counts * room, totals, old * (room > 0))
        return Fixed(self.n_states, self.edges._replace(probabilities=probabilities))

    @cached_property
    def _rows(self) -> Simplexes:
        return self._simplexes or Simplexes(self.edges.sources, self.edges.probabilities)

    @property
    def vector(self) -> Floats:
        return self._rows.vector(self.edges.probabilities)

    def with_vector(self, vector: Floats, row_totals: Floats | None = None) -> Self:
        probabilities = self._rows.probabilities(vector) * (
            1.0 if row_totals is None else row_totals[self.edges.sources]
        )
        return type(self)(self.n_states, self.edges._replace(probabilities=probabilities), self._rows)

    def gradient(self, counts: Floats, covariates: Any) -> Floats:
        return self._rows.gradient(self.edges.probabilities, counts)

    def estimates(self, trained: Any) -> Floats:
        return trained.edges.probabilities[self._rows.is_estimated]

    def estimate_names(self, state_names: Sequence[str]) -> list[str]:
        pairs = np.transpose(self.edges[:2])[self._rows.is_estimated].tolist()
        return [f"transition[{state_names[source]} -> {state_names[target]}]" for source, target in pairs]
