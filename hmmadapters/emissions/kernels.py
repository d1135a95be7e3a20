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
_LEAST_KEPT = 1e-3  # of a sum of squares, once the mean is taken out; with less, too many digits have cancelled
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
def weighted_moments(per_vector: int, is_full: bool) -> Kernel:
    """Compile weighted means and scatter, over the positions at which a pair's first feature is not NaN.

    A vector holds the states of `per_vector` positions. Sums are taken about the given `means`, and again about the
    new ones if those turn out to be far away. `room` has a row for each feature's centres, and three for each pair's
    sums: of the weights, of the first's deviations, and of the products of both.
    """

    @inlined
    def spread(values: Any, t: int, feature: int, n_states: int) -> Vector:
        """Each lane's value. Past the end, where the weights are 0, it is the last."""
        zeros = v.zeros(LANES)
        lanes = v.splat(values[t, feature], zeros)
        for later in range(1, per_vector):
            is_later = v.lane_numbers(zeros) > later * n_states - 0.5
            lanes = v.where(is_later, values[min(t + later, len(values) - 1), feature], lanes)
        return lanes

    @inlined
    def add_sums(values: Any, weights: Any, n_states: int, pairs: Any, room: Any) -> None:
        zeros = v.zeros(LANES)
        for start in range(0, len(values), _BLOCK):
            for pair in range(len(pairs)):
                first, second, row = max(pairs[pair, 0], 0), max(pairs[pair, 1], 0), values.shape[1] + 3 * pair
                for column in range(0, room.shape[1], LANES):
                    centre, other_centre = v.load(room, first, column, zeros), v.load(room, second, column, zeros)
                    count = total = products = zeros
                    for t in range(max(start, 0), min(start + _BLOCK, len(values)), per_vector):
                        value = spread(values, t, first, n_states)
                        weight = v.where(value > -math.inf, load_clipped(weights, 0, t * n_states + column, zeros), 0.0)
                        deviation = v.where(value > -math.inf, value - centre, 0.0)
                        other = spread(values, t, second, n_states) - other_centre if is_full else deviation
                        weighted = weight * deviation
                        count, total, products = count + weight, total + weighted, products + weighted * other
                    v.store(room, row, column, v.load(room, row, column, zeros) + count)
                    v.store(room, row + 1, column, v.load(room, row + 1, column, zeros) + total)
                    v.store(room, row + 2, column, v.load(room, row + 2, column, zeros) + products)

    def loop(
        values: Any, weights: Any, pairs: Any, n_passes: int, room: Any, counts: Any, means: Any, scatter: Any
    ) -> None:
        n_states, n_features = means.shape
        for _ in range(n_passes):
            for row in range(len(room)):
                for lane in range(room.shape[1]):
                    room[row, lane] = means[lane % n_states, row] if row < n_features else 0.0
            add_sums(values, weights, n_states, pairs, room)
            for row in range(n_features, len(room)):
                for lane in range(n_states, per_vector * n_states):
                    room[row, lane % n_states] += room[row, lane]
            is_accurate = True
            for state in range(n_states):
                for pair in range(len(pairs)):  # the first are each feature with itself
                    row, second = n_features + 3 * pair, n_features + 3 * pairs[pair, 1]
                    shift = room[second + 1, state] / room[second, state] if room[second, state] > 0 else 0.0
                    scatter[state, pair] = room[row + 2, state] - room[row + 1, state] * shift
                    if pair < n_features:
                        counts[state, pair], means[state, pair] = room[row, state], means[state, pair] + shift
                        is_accurate &= scatter[state, pair] >= _LEAST_KEPT * room[row + 2, state]
            if is_accurate:
                break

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
