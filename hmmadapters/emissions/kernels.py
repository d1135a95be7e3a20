"""Compiled log densities and moments. Twins: `hmmreference.numeric` and `densities`.

A term is the log density of one feature, as `engine.Source` takes it: inlined, for a few states at a time.

In the loops, lanes run over states. Parameters have a column a state, padded to whole vectors. A (positions, states)
matrix is passed as one long row, so that a vector can run over into the next position: what it reads there
goes to padding, and what it writes there is overwritten in turn. A matrix that is written has LANES to spare.
"""

import math
from typing import Any

from ..engine import log_factorial, state_parameter
from ..engine.compiling import Kernel, inlined, specialised
from ..engine.simd import vector as v
from ..engine.simd.elementary import exp, load_clipped, log, split_log, store_clipped
from ..engine.simd.vector import Vector

LANES = 8
_WIDEST_LOG = 690.0  # of a mean, as the log link clips it
_BLOCK = 256  # positions whose weights stay in cache while each pair of features passes over them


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


@specialised
def correlated_logs() -> Kernel:
    """Compile the normal density with a full covariance, for values with no NaN.

    Rows of `parameters`: the means, the log density there, then the lower triangle of the inverse of the
    Cholesky factor of twice the covariance.
    """

    def loop(values: Any, parameters: Any, n_states: int, logs: Any) -> None:
        zeros, n_features = v.zeros(LANES), values.shape[1]
        for t in range(len(values)):
            for tile in range(parameters.shape[1] // LANES):
                column, row = tile * LANES, n_features + 1
                total = v.load(parameters, n_features, column, zeros)
                for axis in range(n_features):
                    distance = zeros
                    for feature in range(axis + 1):
                        deviation = values[t, feature] - v.load(parameters, feature, column, zeros)
                        distance = distance + deviation * v.load(parameters, row + feature, column, zeros)
                    total, row = total - distance * distance, row + axis + 1
                v.store(logs, 0, t * n_states + column, total)

    return loop


@specialised
def mix(shares_out: bool) -> Kernel:
    """Compile the sum over a mixture's components, whose `logs` are (positions, components, states).

    `out` gets its log or, with `shares_out`, each state's posterior shared among its components, shaped as `logs`.
    `terms` is room shaped as `log_weights`: (components, padded states).
    """

    def loop(logs: Any, log_weights: Any, length: int, n_states: int, posteriors: Any, terms: Any, out: Any) -> None:
        zeros, n_components, tiles = v.zeros(LANES), len(log_weights), log_weights.shape[1] // LANES
        for t in range(length):
            first = t * n_components * n_states
            for tile in range(tiles):
                column, top, total = tile * LANES, v.splat(-math.inf, zeros), zeros
                for component in range(n_components):
                    term = load_clipped(logs, 0, first + component * n_states + column, zeros)
                    term = term + v.load(log_weights, component, column, zeros)
                    v.store(terms, component, column, term)
                    top = v.maximum(top, term)
                for component in range(n_components):
                    term = exp(v.load(terms, component, column, zeros) - top)
                    v.store(terms, component, column, term)
                    total = total + term
                if shares_out:
                    scale = load_clipped(posteriors, 0, t * n_states + column, zeros) / v.maximum(total, 1.0)
                    for component in range(n_components):
                        v.store(terms, component, column, v.load(terms, component, column, zeros) * scale)
                else:
                    v.store(out, 0, t * n_states + column, top + split_log(total, zeros))
            for component in range(n_components if shares_out else 0):
                for tile in range(tiles):
                    share = v.load(terms, component, tile * LANES, zeros)
                    v.store(out, 0, first + component * n_states + tile * LANES, share)

    return loop


@specialised
def add_moments() -> Kernel:
    """Compile weighted sums of deviations from `centres`, over the positions at which a pair's first is not NaN.

    Pair p adds to rows 3p to 3p + 2 of `sums`: the weights, the first's deviations, and the products of both.
    """

    def loop(values: Any, weights: Any, n_states: int, centres: Any, pairs: Any, sums: Any) -> None:
        zeros = v.zeros(LANES)
        for start in range(0, len(values), _BLOCK):
            for pair in range(len(pairs)):
                first, second = pairs[pair, 0], pairs[pair, 1]
                for column in range(0, sums.shape[1], LANES):
                    centre, other_centre = v.load(centres, first, column, zeros), v.load(centres, second, column, zeros)
                    count = total = products = zeros
                    for t in range(max(start, 0), min(start + _BLOCK, len(values))):
                        value = values[t, first]
                        if not math.isnan(value):
                            weight = load_clipped(weights, 0, t * n_states + column, zeros)
                            weighted = weight * (value - centre)
                            count, total = count + weight, total + weighted
                            products = products + weighted * (values[t, second] - other_centre)
                    v.store(sums, 3 * pair, column, v.load(sums, 3 * pair, column, zeros) + count)
                    v.store(sums, 3 * pair + 1, column, v.load(sums, 3 * pair + 1, column, zeros) + total)
                    v.store(sums, 3 * pair + 2, column, v.load(sums, 3 * pair + 2, column, zeros) + products)

    return loop


@specialised
def add_negative_binomial() -> Kernel:
    """Compile the terms of a negative binomial that depend on its mean. Here the lanes run over positions.

    `counts` is one row. `log_means` and `logs`, which is added to, have a row for each state.
    """

    def loop(counts: Any, log_means: Any, sizes: Any, logs: Any) -> None:
        zeros = v.zeros(LANES)
        for state in range(len(sizes)):
            size, inverse = sizes[state], 1 / sizes[state]
            for first in range(0, counts.shape[1], LANES):
                count, link = load_clipped(counts, 0, first, zeros), load_clipped(log_means, state, first, zeros)
                link = v.minimum(v.maximum(link, -_WIDEST_LOG), _WIDEST_LOG)
                term = count * link - (count + size) * log1p(exp(link) * inverse)
                store_clipped(logs, state, first, load_clipped(logs, state, first, zeros) + term)

    return loop
