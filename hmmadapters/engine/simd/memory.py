"""Arrays for kernels to work in."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.memory import temporary

_CACHE_LINE = 64


def aligned(rows: int, columns: int) -> NDArray[np.float64]:
    """An uninitialised matrix that starts on a cache line, so that no vector straddles two."""
    buffer = temporary(8 * int(rows * columns) + _CACHE_LINE)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % _CACHE_LINE
    return buffer[skip : skip - _CACHE_LINE].view(np.float64).reshape(rows, columns)


def as_kernel_floats(values: NDArray[Any]) -> NDArray[Any]:
    """One type of array, so that each kernel compiles once."""
    flags = values.flags
    is_fit = values.dtype == np.float64 and flags.c_contiguous and flags.writeable and flags.aligned
    return values if is_fit else np.array(values, np.float64, order="C")
