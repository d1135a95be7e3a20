import numpy as np

from hmmadapters.engine.simd.memory import aligned


def test_memory_is_reused_only_once_its_last_view_is_gone():
    first = aligned(100_000, 7)
    address, corner = first.ctypes.data, first[5:, 1:][0]
    del first
    others = [aligned(100_000, 7) for _ in range(10)]
    assert not any(np.shares_memory(corner, each) for each in others)
    del corner
    assert address % 64 == 0 and aligned(100_000, 7).ctypes.data == address
