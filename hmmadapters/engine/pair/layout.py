"""What an alignment weighs, and the striped tables that the kernels work in."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..simd.memory import aligned
from .kernels.stripes import LANES, vectors_for


class Weights(NamedTuple):
    """An alignment's log weight is the sum of these. A cost for each gapped symbol can be moved into `table`."""

    table: Floats  # for a match, by the codes of x and y
    opening: float  # for each gap
    closing: float  # for ending in a gap


def places_of(length: int) -> Integers:
    """Where columns 0 to `length` lie in a row."""
    return np.arange(vectors_for(length) * LANES).reshape(-1, LANES).T.ravel()[: length + 1]


def profile_of(table: Floats, y: Integers) -> Floats:
    """A row for each code of x, padded from the table's last column."""
    striped = np.full(vectors_for(len(y)) * LANES, table.shape[1] - 1)
    striped[places_of(len(y))[1:]] = y
    profile = aligned(len(table) * vectors_for(len(y)), LANES)
    np.take(table, striped, axis=1, out=profile.reshape(len(table), -1), mode="clip")
    return profile


def new_rows(n_rows: int, width: int, first: Any) -> Floats:
    """Rows of `width` vectors, of which only the first is set."""
    rows = aligned(n_rows * width, LANES)
    rows[:width] = first
    return rows
