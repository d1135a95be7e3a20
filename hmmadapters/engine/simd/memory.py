"""Arrays for kernels to work in."""

import ctypes
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64
_RECYCLED_SIZES = range(1 << 16, 1 << 22)  # in floats: what one block needs
# The system's allocator would hand these back after each block, and new pages cost as much as the kernels. Threads
# share them, since those of one E step are gone by the next.
_spares = deque[NDArray[np.float64]](maxlen=6)


def aligned(rows: int, columns: int) -> NDArray[np.float64]:
    """An uninitialised matrix that starts on a cache line, so that no vector straddles two."""
    size = int(rows * columns)
    buffer = (_recycled if size in _RECYCLED_SIZES else np.empty)(size + _CACHE_LINE // 8)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % _CACHE_LINE // 8
    return buffer[skip : skip + size].reshape(rows, columns)


def _recycled(size: int) -> NDArray[np.float64]:
    """Memory that becomes a spare again once every view of it is gone."""
    buffer = _spare(size)
    lease = np.frombuffer(buffer.data)  # views refer to this array, since its base is not one
    weakref.finalize(lease, _spares.append, buffer)
    return lease


def _spare(size: int) -> NDArray[np.float64]:
    with suppress(IndexError):  # another thread took the last
        for _ in range(len(_spares)):
            if size <= len(buffer := _spares.popleft()) <= 2 * size:
                return buffer
            _spares.append(buffer)
    return np.empty(size + size // 8)  # blocks differ a little in length


def as_kernel_floats(values: NDArray[Any]) -> NDArray[Any]:
    """One type of array, so that each kernel compiles once."""
    flags = values.flags
    is_fit = values.dtype == np.float64 and flags.c_contiguous and flags.writeable and flags.aligned
    return values if is_fit else np.array(values, np.float64, order="C")
