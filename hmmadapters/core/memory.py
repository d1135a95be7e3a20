"""Large temporary arrays. The allocator would hand them back at once, and new pages cost as much as the kernels."""

import threading
import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

_RECYCLED_SIZES = range(1 << 19, (1 << 25) + 1024)  # in bytes: what one block needs
_MOST_SPARES = 6


class _Spares(threading.local):
    def __init__(self) -> None:
        self.buffers = deque[NDArray[np.uint8]](maxlen=_MOST_SPARES)


_spares = _Spares()


def temporary(size: int) -> NDArray[np.uint8]:
    """Uninitialised bytes, which are kept for another call once every view of them is gone."""
    if size not in _RECYCLED_SIZES:
        return np.empty(size, np.uint8)
    spares = _spares.buffers
    for _ in range(len(spares)):
        if size <= len(buffer := spares.popleft()) <= 2 * size:
            break
        spares.append(buffer)
    else:
        buffer = np.empty(size + size // 8, np.uint8)  # blocks differ a little in length
    lease = np.frombuffer(buffer.data, np.uint8, size)  # views refer to this array, since its base is not one
    weakref.finalize(lease, spares.append, buffer)
    return lease
