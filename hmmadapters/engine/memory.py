"""Arrays for kernels to work in."""

import ctypes

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64


def aligned(rows: int, columns: int) -> NDArray[np.float64]:
    """An uninitialised matrix that starts on a cache line, so that no vector straddles two."""
    size = rows * columns
    buffer = np.empty(size + _CACHE_LINE // 8)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % _CACHE_LINE // 8
    return buffer[skip : skip + size].reshape(rows, columns)
