"""The contract that every form of transitions keeps."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.edges import Edges

if TYPE_CHECKING:  # the engine loads Numba, so each form imports it only when it runs
    from ..engine import Chain

_LEAST_LOG = np.log(np.finfo(float).tiny)


class LogWeights(NamedTuple):
    """The logs of a chain's start, of each of its edges and of its ends. No end state is ends of zeros."""

    start: Floats
    edges: Floats
    ends: Floats

    def underflow(self) -> bool:
        """Whether a probability would lose digits of one of them, or all."""
        return any(((part < _LEAST_LOG) & (part > -np.inf)).any() for part in self)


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
    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> "Chain":
        """What the engine runs, given a model's start and ends, and a batch's covariates and bounds."""

    @abstractmethod
    def reestimated(self, counts: Floats, row_totals: Floats) -> "Transitions":
        """The most likely transitions whose rows have these totals, given the chain's expected counts."""
