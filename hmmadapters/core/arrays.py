"""Array types and helpers shared by every layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]


def index_type(count: int) -> type[np.signedinteger[Any]]:
    """The narrowest signed integer type that holds 0 to count - 1."""
    return np.int8 if count <= 1 << 7 else np.int16 if count <= 1 << 15 else np.int32


def log(probabilities: ArrayLike) -> Floats:
    """The natural log, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def bounds_of(lengths: ArrayLike) -> Integers:
    """Where sequences of these lengths begin and end when laid end to end."""
    ends = np.asarray(lengths, np.int64).cumsum()
    return np.concatenate([np.zeros(1, np.int64), ends])


def run_bounds(values: NDArray[Any]) -> Integers:
    """Where runs of equal values begin, and lastly the length."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
