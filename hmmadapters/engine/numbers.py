"""Turn logs, or the values of independent features, into rows of a kind of number."""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from .kernels.abreast.tabulate import tabulate
from .kernels.abreast.tiles import LANES
from .kernels.numbers import PLANES, Kind
from .simd.memory import aligned

_MOST_PADDING = 24  # states
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(1024)])
_NOTHING = np.empty((0, 0))


class Tabulated(NamedTuple):
    numbers: Floats
    scales: Floats  # taken out of each row, if that was asked for
    in_range: bool


class Source(NamedTuple):
    """Rows of values, and the family that gives each state's log probability of a row."""

    values: Floats
    n_states: int
    family: str = "given"  # the values are the logs themselves
    parameters: Floats = _NOTHING

    @staticmethod
    def of_logs(logs: Floats) -> "Source":
        return Source(as_kernel_floats(logs), logs.shape[1])

    @staticmethod
    def laid_out(parameters: Floats) -> Floats:
        """From a row for each state, in the order that `kernels.abreast.tabulate` gives for the family."""
        n_states, n_parameters = parameters.shape
        columns = np.zeros((n_parameters + 1, n_states + _MOST_PADDING))
        columns[:-1, :n_states], columns[-1, n_states:] = parameters.T, -np.inf
        return columns

    def logs(self) -> Floats:
        return self.values if self.family == "given" else self._tabulated(None, self.n_states, True, False).numbers

    def numbers(self, kind: Kind, width: int, may_round: bool, is_scaled: bool = False) -> Tabulated:
        """Rows of `width` numbers. Those too small for `Scaled` put it out of range, unless it `may_round` them."""
        return self._tabulated(kind, width, may_round, is_scaled)

    def _tabulated(self, kind: Kind | None, width: int, may_round: bool, is_scaled: bool) -> Tabulated:
        values, n_rows = self.values, len(self.values)
        if n_rows < LANES:
            values = np.concatenate([values, np.zeros((LANES - n_rows, values.shape[1]))])
        numbers = aligned(len(values), width * (PLANES[kind] if kind else 1))
        scales, room = aligned(len(values) * is_scaled, 1), aligned(2, (max(width, values.shape[1]) + 4) * LANES)
        kernel = tabulate(self.family, kind, 2 if width <= 2 or (kind and width % 4) else 4)
        in_range = kernel(values, self.parameters, _LOG_FACTORIALS, may_round, room, numbers, scales)
        return Tabulated(numbers[:n_rows], scales.ravel()[:n_rows], in_range)


def as_kernel_floats(values: Floats) -> Floats:
    """One type of array, so that each kernel compiles once."""
    flags = values.flags
    is_fit = values.dtype == np.float64 and flags.c_contiguous and flags.writeable and flags.aligned
    return values if is_fit else np.array(values, np.float64, order="C")
