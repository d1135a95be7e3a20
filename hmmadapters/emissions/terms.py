"""Log densities of one feature, as `engine.Source` takes them: inside a kernel, for a few states at a time."""

from typing import Any

from ..engine import log_factorial, state_parameter
from ..engine.compiling import inlined
from ..engine.simd import vector as v
from ..engine.simd.elementary import log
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


@inlined
def linear(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: a slope and a constant. The value is a sufficient statistic, and one of 0 ignores an infinite slope."""
    slope = v.where(v.maximum(value, 0.0 - value) > 0.0, state_parameter(parameters, 2 * feature, state, value), 0.0)
    return slope * value + state_parameter(parameters, 2 * feature + 1, state, value)


@inlined
def log_normal(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """The value is the log of what was seen, and the rows are those of `gaussian`."""
    return gaussian(value, parameters, feature, state) - value


@inlined
def student_t(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: the location, 1 / (scale sqrt(df)), the log of the density at the location, and (df + 1) / 2."""
    distance = value - state_parameter(parameters, 4 * feature, state, value)
    distance = distance * state_parameter(parameters, 4 * feature + 1, state, value)
    power = state_parameter(parameters, 4 * feature + 3, state, value)
    return state_parameter(parameters, 4 * feature + 2, state, value) - power * log1p(distance * distance)


@inlined
def binomial_shared(count: float) -> float:
    """The binomial coefficient, from the successes, the failures and minus the trials."""
    return log_factorial(-count) if count < 0 else -log_factorial(count)


@inlined
def log1p(values: Vector) -> Vector:
    """For values of 0 or more. The second term restores what the sum with 1 rounded away."""
    total = v.minimum(values, 1e300) + 1.0
    return log(total) + v.where(values > 1.0, 0.0, (values - (total - 1.0)) / total)
