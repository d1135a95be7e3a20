"""The vector exp and log against NumPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose

from hmmadapters.engine.simd import vector as v
from hmmadapters.engine.simd.elementary import split_exp, split_log


@njit
def exp_and_log(rows):
    """Rows 1 and 2 become the mantissa and exponent of exp(row 0), and row 3 the log of those."""
    mantissa, exponent = split_exp(v.load(rows, 0, 0, v.zeros(4)))
    v.store(rows, 1, 0, mantissa)
    v.store(rows, 2, 0, exponent)
    v.store(rows, 3, 0, split_log(mantissa, exponent))


@njit
def scale_to_one(rows):
    values = v.load(rows, 0, 0, v.zeros(4))
    v.store(rows, 1, 0, values * v.inverse_power_of_two(values))
    v.store(rows, 2, 0, v.exponent_of(values))


@given(st.lists(st.floats(2.0**-1022, 2.0**1022), min_size=4, max_size=4))
def test_scaling_by_a_power_of_two_is_exact(values):
    rows = np.tile(values, (3, 1))
    scale_to_one(rows)
    mantissas, exponents = np.frexp(values)
    assert rows[1:].tolist() == [list(2 * mantissas), list(exponents - 1)]


@given(st.lists(st.floats(-700, 700) | st.just(-np.inf), min_size=4, max_size=4))
def test_exp_and_log_are_right_to_rounding(logs):
    rows = np.tile(logs, (4, 1))
    exp_and_log(rows)
    # Without fused multiply-adds, reducing the argument costs one rounding of the log itself.
    tolerance = 1e-15 + 2e-16 * np.abs(np.nan_to_num(logs, neginf=0)).max()
    assert_allclose(rows[1] * 2.0 ** rows[2], np.exp(logs), rtol=tolerance)
    assert_allclose(rows[3], logs, rtol=5e-16, atol=5e-16)
