"""Functions built from the vector operations: exp, log, and access to rows that end mid-vector."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ..compiling import inlined
from . import vector as v
from .vector import Vector

LOG_2 = math.log(2.0)
_LOG_2_REMAINDER = 2.3190468138462996e-17  # log 2 minus its nearest float64
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(15, -1, -1))  # error under 1e-16 on [0, log 2]
_LEAST_LOG = -980 * LOG_2
_ATANH_SERIES = tuple(2 / (2 * n + 1) for n in range(11, -1, -1))  # the same on [-0.172, 0.172]
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(1024)])


def _economised_exp_series() -> tuple[float, ...]:
    """Of degree 10, with an error of 3e-16 within half of log 2 of zero. The constant stays 1, so exp(0) is exact."""
    series, half = np.array(_EXP_SERIES[::-1]), LOG_2 / 2
    tail = Polynomial([0.0] * 10 + list(series[11:])).convert([-half, half], Chebyshev).truncate(10)
    series[1:11] += tail.convert(kind=Polynomial).coef
    return tuple(series[10::-1].tolist())


_NEAR_EXP_SERIES = _economised_exp_series()


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    """Horner's rule in x**4, on groups of four coefficients that need not wait for each other."""
    square, total = x * x, v.splat(0.0, x)
    for at in range(0, len(coefficients), 4):
        high, low = x * coefficients[at] + coefficients[at + 1], x * coefficients[at + 2] + coefficients[at + 3]
        total = high * square + low if at == 0 else total * (square * square) + (high * square + low)
    return total


@inlined
def split_exp(logs: Vector) -> tuple[Vector, Vector]:
    """exp(logs) as mantissa * 2**exponent, with the mantissa in [1, 2]; (0, -inf) for minus infinity."""
    exponent = v.floor(logs * (1 / LOG_2))
    rest = logs - exponent * LOG_2 - exponent * _LOG_2_REMAINDER
    rest = v.minimum(v.maximum(rest, 0.0), LOG_2)  # a huge log has no digits left for this part
    return v.where(exponent > -math.inf, _polynomial(_EXP_SERIES, rest), 0.0), exponent


@inlined
def exp(logs: Vector) -> Vector:
    """For logs up to 700. It gives 0 for NaN, and for results under 2**-980, which could soon be slow subnormals."""
    exponent, power = v.nearest_power_of_two(logs * (1 / LOG_2))
    rest = logs - exponent * LOG_2  # the rounding of log 2 matters less than that of `logs`
    square, even, odd = rest * rest, v.splat(_NEAR_EXP_SERIES[0], logs), v.splat(_NEAR_EXP_SERIES[1], logs)
    for index in range(2, len(_NEAR_EXP_SERIES) - 1, 2):  # two sums, neither of which waits for the other
        even, odd = even * square + _NEAR_EXP_SERIES[index], odd * square + _NEAR_EXP_SERIES[index + 1]
    return v.where(logs > _LEAST_LOG, ((even * rest + odd) * rest + 1.0) * power, 0.0)


@inlined
def split_log(mantissa: Vector, exponent: Vector) -> Vector:
    """log(mantissa * 2**exponent), for a mantissa that is 0 or a positive normal number."""
    shift = v.exponent_of(mantissa * math.sqrt(2.0))
    near_one = mantissa * v.power_of_two(0.0 - shift)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    logs = ratio * _polynomial(_ATANH_SERIES, ratio * ratio) + (exponent + shift) * LOG_2
    return v.where(mantissa > 0.0, logs, -math.inf)


@inlined
def log(values: Vector) -> Vector:
    """For 0 and positive normal numbers."""
    return split_log(values, v.splat(0.0, values))


@inlined
def log_factorial(count: float) -> float:
    """Of one whole number, which is looked up if it is small."""
    return _LOG_FACTORIALS[int(count)] if 0 <= count < len(_LOG_FACTORIALS) else math.lgamma(count + 1)


@inlined
def load_clipped(matrix: Any, row: int, column: int, padding: Vector) -> Vector:
    """Like `load`, with `padding` in the lanes that lie past the end of the row."""
    if column + v.lane_count(padding) <= matrix.shape[1]:
        return v.load(matrix, row, column, padding)
    for index in range(v.lane_count(padding)):
        if column + index < matrix.shape[1]:
            padding = v.with_lane(padding, index, matrix[row, column + index])
    return padding


@inlined
def store_clipped(matrix: Any, row: int, column: int, values: Vector) -> None:
    """Like `store`, dropping the lanes that lie past the end of the row."""
    if column + v.lane_count(values) <= matrix.shape[1]:
        v.store(matrix, row, column, values)
        return
    for index in range(v.lane_count(values)):
        if column + index < matrix.shape[1]:
            matrix[row, column + index] = v.lane(values, index)
