"""Log densities of one feature, as `engine.Source` takes them: inside a kernel, for a few states at a time."""

from typing import Any

from ..engine import log_factorial, state_parameter
from ..engine.compiling import inlined
from ..engine.simd import vector as v
from ..engine.simd.vector import Vector


@inlined
def gaussian(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: the mean, 1 / sqrt(2 variance), and the log of the density at the mean."""
    distance = value - state_parameter(parameters, 3 * feature, state, value)
    distance = distance * state_parameter(parameters, 3 * feature + 1, state, value)
    return state_parameter(parameters, 3 * feature + 2, state, value) - distance * distance


@inlined
def poisson(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: the rate and its log. The factorial is the same for all states, and is left to `poisson_shared`."""
    log_rate = v.where(value > 0.0, state_parameter(parameters, 2 * feature + 1, state, value), 0.0)
    return log_rate * value - state_parameter(parameters, 2 * feature, state, value)


@inlined
def bernoulli(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: log P(0) and log P(1)."""
    absent = state_parameter(parameters, 2 * feature, state, value)
    return v.where(value > 0.0, state_parameter(parameters, 2 * feature + 1, state, value), absent)


@inlined
def poisson_shared(count: float) -> float:
    return -log_factorial(count)
