"""Array types and helpers shared by every layer."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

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


def runs(
    values: Integers, bounds: Integers, block: int = 1 << 16, key: Callable[[Any], Any] = np.asarray
) -> Iterator[Integers]:
    """Runs of equal values in sequences laid end to end, as blocks of (sequence, start, end, value) rows.

    `key` maps the values first, a block at a time, which spares a copy of a whole chromosome.
    """
    start = 0
    for first in range(0, len(values), block):
        last = min(first + block, len(values))
        is_end = np.zeros(last - first, bool)
        keys = key(values[first : last + 1])
        is_end[: len(keys) - 1] = keys[:-1] != keys[1:]
        is_end[bounds[slice(*bounds.searchsorted([first, last], "right"))] - first - 1] = True
        if (ends := first + 1 + np.flatnonzero(is_end)).size:
            starts = np.append(start, ends[:-1])
            sequences = bounds.searchsorted(starts, "right") - 1
            origins = bounds[sequences]
            yield np.column_stack([sequences, starts - origins, ends - origins, keys[ends - first - 1]])
            start = ends[-1]


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """A view for a kernel. Numba would compile everything twice, for arrays that can and cannot be written."""
    view = values.view()
    view.flags.writeable = False
    return view


def random_generator(seed: Any) -> "np.random.Generator":
    """The generator for a user's `seed`. A Generator is used as it is, and None takes a fresh seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number of at least 0, a Generator or None, not {seed!r:.60}") from None
