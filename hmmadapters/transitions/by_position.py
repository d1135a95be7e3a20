"""Transitions that the user gives for each step, with the sequences. They are data, so training leaves them alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InvalidModel, located
from ..core.probabilities import SUM_TOLERANCE, check_weights
from .base import LogWeights, Transitions

_CHECKED_CELLS = 1 << 18  # at a time, since a broadcast or memory-mapped array need not fit in memory


class ByPosition(Transitions):
    """In place of a model's own transitions, which lend their edges and, if it `has_sums`, the totals of their rows.

    The covariates are an array for each sequence, whose row t leads from position t to t + 1.
    """

    allows_ends = True

    def __init__(self, own: Transitions, state_names: Sequence[str], has_sums: bool) -> None:
        self.n_states, self.own, self._names, self._has_sums = own.n_states, own, state_names, has_sums
        self.row_totals = own.row_totals

    def describe(self) -> str:
        return "given by position"

    @property
    def edges(self) -> Edges:
        return self.own.edges

    def stationary(self) -> Floats:
        return self.own.stationary()

    def shaped(self, given: Sequence[Any], lengths: Sequence[int]) -> list[NDArray[Any]]:
        """The user's arrays, with their shapes checked. The engine checks their values as it reads them."""
        arrays = _each_located(self._shaped, given, lengths)
        if len({each.ndim for each in arrays}) > 1:
            raise InvalidModel("the transitions must be matrices for every sequence, or edges for every sequence")
        return arrays

    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> Any:
        from ..engine import StepArrays, VaryingChain

        edges = None if covariates[0].ndim == 3 else self.edges[:2]
        totals = self.row_totals if self._has_sums else None
        steps = StepArrays(covariates, bounds)
        return VaryingChain(logs.start, logs.ends, steps, edges, totals, lambda: _each_located(self._check, covariates))

    def _shaped(self, given: Any, length: int) -> NDArray[Any]:
        try:
            array = np.asarray(given.detach() if hasattr(given, "detach") else given)
        except (TypeError, ValueError):
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise InvalidModel("they must be an array of numbers")
        shapes = (length - 1, self.n_states, self.n_states), (length - 1, len(self.edges.sources))
        if array.shape not in shapes:
            raise InvalidModel(
                f"their shape is {array.shape}, but the steps between {length} positions need {shapes[0]}, "
                f"or {shapes[1]} for the model's edges"
            )
        return array

    def _check(self, array: NDArray[Any]) -> None:
        """Name the first value or sum that is wrong."""
        names, n_states = self._names, self.n_states
        sources, targets = divmod(np.arange(n_states**2), n_states) if array.ndim == 3 else self.edges[:2]
        order = sources.argsort(kind="stable")
        leaving, firsts = np.unique(sources[order], return_index=True)
        stride = max(_CHECKED_CELLS // max(len(sources), 1), 1)
        for first in range(0, len(array) if len(sources) else 0, stride):
            block = array[first : first + stride].reshape(-1, len(sources)).astype(np.float64, copy=False)

            def describe(step: int, edge: int, first: int = first) -> str:
                return f"{names[sources[edge]]!r} to {names[targets[edge]]!r} after position {first + step}"

            check_weights(block, describe)
            totals, expected = np.add.reduceat(block.take(order, 1), firsts, 1), self.row_totals[leaving]
            if self._has_sums and (wrong := np.abs(totals - expected) > SUM_TOLERANCE).any():
                step, row = np.argwhere(wrong)[0]
                raise InvalidModel(
                    f"those out of {names[leaving[row]]!r} after position {first + step} sum to "
                    f"{totals[step, row]:.6g}, not {expected[row]:.6g} as in the model; rows are the source state"
                )


def _each_located(function: Callable[..., Any], *by_sequence: Sequence[Any]) -> Any:
    """The function's result for each sequence. An error names the sequence, if there are several."""
    results = []
    for index, arguments in enumerate(zip(*by_sequence, strict=True)):
        with located("the transitions" if len(by_sequence[0]) == 1 else f"the transitions of sequence {index}"):
            results.append(function(*arguments))
    return results
