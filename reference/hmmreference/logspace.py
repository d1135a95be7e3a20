"""Arithmetic on logs that stays accurate however long the sequence is."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmreference.errors import ImpossibleSequence

Floats = NDArray[np.float64]


def log(probabilities: ArrayLike) -> Floats:
    """The natural log, with zero going to -inf without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probabilities, dtype=np.float64))


def log_normalise(log_weights: Floats) -> Floats:
    """Shift each row so that its probabilities sum to 1. No row may be all -inf."""
    # Without this first shift, the log of the sum would be rounded at the size of the weights.
    shifted = log_weights - log_weights.max(axis=1, keepdims=True)
    return shifted - np.logaddexp.reduce(shifted, axis=1, keepdims=True)


def running_sums(terms: Floats) -> Floats:
    """Cumulative sums of finite terms, with the error of each addition (Knuth's two-sum) added back."""
    sums = np.cumsum(terms)
    before = np.concatenate([[0.0], sums[:-1]])
    added = sums - before
    errors = (before - (sums - added)) + (terms - added)
    return sums + np.cumsum(errors)


class ShiftedTable(NamedTuple):
    """A table of logs whose entry [t, k] is `columns[t, k] + sum(offsets[: t + 1])`.

    Plain logs grow with the sequence, and the rounding error of every step grows with them. Taking each
    column's maximum out as an offset keeps the recursion among small numbers. A column is the textbook's:
    all states at one position.
    """

    columns: Floats
    offsets: Floats

    @classmethod
    def blank(cls, n_positions: int, n_states: int) -> "ShiftedTable":
        return cls(np.full((n_positions, n_states), -np.inf), np.zeros(n_positions))

    def store(self, position: int, column: Floats) -> Floats:
        """Record a column less its maximum, and return that for the recursion to go on from."""
        peak = column.max()
        if peak > -math.inf:
            column = column - peak
            self.columns[position] = column
            self.offsets[position] = peak
        return column

    def unshifted(self) -> Floats:
        return self.columns + running_sums(self.offsets)[:, None]

    def plus_offsets(self, value: float) -> float:
        """Undo the shift of a value that came from the last column, with a single rounding."""
        return math.fsum([*self.offsets.tolist(), value])

    def require_possible(self, log_ends: Floats) -> None:
        """Raise ImpossibleSequence unless some path crosses this forward or Viterbi table and ends."""
        dead = np.isneginf(self.columns.max(axis=1))
        dead[-1] = np.isneginf(self.columns[-1] + log_ends).all()
        if dead.any():
            raise ImpossibleSequence(int(dead.argmax()))
