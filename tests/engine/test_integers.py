"""Integer vectors against NumPy."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from hmmadapters.engine.simd import integers as v


def check_arithmetic(dtype, lanes):
    @njit
    def run(given, out):
        like = v.zeros(dtype, lanes)
        a, b = v.load(given, (0, 0), like), v.load(given[1], 0, like)
        results = (
            *(v.saturating_add(a, b), v.saturating_subtract(a, b), v.saturating_add(a, 100)),
            *(v.maximum(a, b), v.minimum(a, b), a + b, 3 - a, (a & 3) << 2 | b >> 1),
            *(v.where((a > b) | (a == 7), a, 1), v.shifted(a, 9), v.shifted(a, b), v.splat(5, a)),
        )
        for row in range(len(results)):
            v.store(out, (row, 0), results[row])
        return v.lane_max(a), v.mask_bits(a <= b), v.any_lane(a != a), v.any_lane(a >= b)

    limits = np.iinfo(dtype)
    given = np.random.default_rng(0).integers(limits.min, limits.max, (2, lanes), dtype, endpoint=True)
    given[:, :3] = [[limits.max, limits.min, 7], [limits.max, 1, 7]]
    out = np.empty((12, lanes), dtype)
    a, b = given.astype(int)
    bits = sum(1 << int(lane) for lane in np.flatnonzero(a <= b))
    assert run(given, out) == (a.max(), bits, False, True)
    expected = [
        *np.clip([a + b, a - b, a + 100], limits.min, limits.max),
        *(np.maximum(a, b), np.minimum(a, b), a + b, 3 - a, (a & 3) << 2 | b >> 1),
        *(np.where((a > b) | (a == 7), a, 1), [9, *a[:-1]], [b[-1], *a[:-1]], [5] * lanes),
    ]
    np.testing.assert_array_equal(out, np.array(expected).astype(dtype))


def check_lookup(lanes, size):
    @njit
    def run(table, indices, out):
        chosen = v.lookup(v.load(table, 0, v.zeros(np.uint8, size)), v.load(indices, 0, v.zeros(np.uint8, lanes)))
        v.store(out, 0, chosen)

    random = np.random.default_rng(1)
    table, indices = random.integers(256, size=size, dtype=np.uint8), random.integers(size, size=lanes, dtype=np.uint8)
    run(table, indices, out := np.empty_like(indices))
    np.testing.assert_array_equal(out, table[indices])


@pytest.mark.parametrize(("dtype", "lanes"), [(np.uint8, 64), (np.int16, 32)])
def test_arithmetic(dtype, lanes):
    check_arithmetic(dtype, lanes)


@pytest.mark.parametrize("lanes", [16, 32, 64, 256])
@pytest.mark.parametrize("size", [16, 32])
def test_lookup(lanes, size):
    check_lookup(lanes, size)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the baseline named is x86's")
def test_lookup_without_a_shuffle_instruction():
    script = f"import runpy; runpy.run_path({__file__!r})['check_lookup'](64, 32)"
    baseline = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | baseline, check=True)
