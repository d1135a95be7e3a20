"""Transitions that the user gives for each step, with the sequences. They are data, so training leaves them alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel
from .base import Transitions


class ByPosition(Transitions):
    """In place of a model's own transitions, which lend their edges and the totals of their rows."""

    def __init__(self, own: Transitions) -> None:
        self.n_states, self.edges = own.n_states, own.edges

    def checked(self, given: Any, length: int) -> NDArray[Any]:
        """One sequence's array. Row t leads from position t to t + 1. Its values are checked when they are read."""
        try:
            matrices = np.asarray(given.detach() if hasattr(given, "detach") else given)
        except (TypeError, ValueError):
            matrices = np.array(None)
        if matrices.dtype.kind not in "biuf":
            raise InvalidModel("they must be an array of numbers")
        shapes = (length - 1, self.n_states, self.n_states), (length - 1, len(self.edges.sources))
        if matrices.shape not in shapes:
            raise InvalidModel(
                f"their shape is {matrices.shape}, but the steps between {length} positions need {shapes[0]}, "
                f"or {shapes[1]} for the model's edges"
            )
        return matrices

    def steps(self, covariates: Any, bounds: Integers) -> Sequence[NDArray[Any]]:
        return covariates

    def reestimated(self, counts: Floats, row_totals: Floats) -> "ByPosition":
        return self
