"""The contract that every form of transitions keeps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.edges import Edges


class Transitions(ABC):
    """A form of transitions. Parameters go in, and out comes what the engine runs; expected counts go back in."""

    n_states: int
    edges: Edges  # the moves that are possible. Unless the form is fixed, their probabilities are only typical.
    is_fixed = False  # whether `edges` hold at every step

    @cached_property
    def row_totals(self) -> Floats:
        """The sum of each state's transitions."""
        return self.edges.sum_by_source(self.n_states)

    @abstractmethod
    def steps(self, covariates: Any, bounds: Integers) -> Sequence[NDArray[Any]] | None:
        """For each sequence, the transitions of each step; or None if `edges` hold throughout."""

    @abstractmethod
    def reestimated(self, counts: Floats, row_totals: Floats) -> "Transitions":
        """The most likely transitions whose rows have these totals, given the expected counts of what `steps` gave."""
