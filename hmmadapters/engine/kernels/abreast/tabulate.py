"""Make rows of numbers, a column a state, from given logs or straight from a family's independent features.

Lanes run over rows here, so they are full however few the states are. Twins: `hmmreference.numeric`.
"""

import math
from typing import Any

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from ...simd.elementary import LOG_2, exp, split_exp
from ...simd.vector import Vector
from ..numbers import CEILING, FLOOR, NATS_PER_SCALE, Kind, Scaled, Wide
from .columns import gather_clipped, least_over_states, scatter_clipped
from .tiles import (
    LANES,
    for_all_states,
    for_all_stretches,
    gather,
    gather_block,
    max_over_states,
    places,
    scatter,
    scatter_block,
)

_LEAST_LOG, _MOST_LOG = math.log(2 * FLOOR), math.log(CEILING / 2)


@inlined
def _gaussian(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: the mean, 1 / sqrt(2 variance), and the log of the density at the mean."""
    distance = value - for_all_stretches(parameters, 3 * feature, state, value)
    distance = distance * for_all_stretches(parameters, 3 * feature + 1, state, value)
    return for_all_stretches(parameters, 3 * feature + 2, state, value) - distance * distance


@inlined
def _poisson(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: the rate and its log. The factorial is the same for all states, and is left to the caller."""
    log_rate = v.where(value > 0.0, for_all_stretches(parameters, 2 * feature + 1, state, value), 0.0)
    return log_rate * value - for_all_stretches(parameters, 2 * feature, state, value)


@inlined
def _bernoulli(value: Vector, parameters: Any, feature: int, state: int) -> Vector:
    """Rows: log P(0) and log P(1)."""
    absent = for_all_stretches(parameters, 2 * feature, state, value)
    return v.where(value > 0.0, for_all_stretches(parameters, 2 * feature + 1, state, value), absent)


_TERMS = {"gaussian": _gaussian, "poisson": _poisson, "bernoulli": _bernoulli}


@specialised
def tabulate(family: str, kind: Kind | None, tile_states: int) -> Kernel:
    """Compile the conversion of `values`, which are the logs if `family` is "given", to a kind of number or to logs.

    The loop stops and returns False if `Scaled` cannot hold one of them, unless it `may_round` the least to 0.
    """
    term, is_given, has_factorials = _TERMS.get(family, _gaussian), family == "given", family == "poisson"
    gives_logs, is_scaled, is_wide = kind is None, kind is Scaled, kind is Wide
    size, nats_per_scale = tile_states * LANES, 1.0 if kind is None else NATS_PER_SCALE[kind]

    def loop(
        values: Any,  # (rows, features), with LANES rows or more; NaN is missing
        parameters: Any,  # a column a state. The last row is 0 for each state, and -inf for padding
        log_factorials: Any,
        may_round: bool,
        room: Any,  # two rows, of LANES numbers for each feature and for each state with padding
        out: Any,
        scales: Any,  # as a column. Unless it is empty, each row's scale is taken out and written here
    ) -> bool:
        like, lanes = v.zeros(size), v.zeros(LANES)
        width, in_range = out.shape[1] >> 1 if is_wide else out.shape[1], True
        tiles = (width + tile_states - 1) // tile_states
        for block in range(0, len(values), LANES):
            first = min(block, len(values) - LANES)
            rows, shared, top = places(first, 1, len(values)), lanes, v.splat(-math.inf, lanes)
            for feature in range(0 if is_given else values.shape[1]):
                if has_factorials:
                    for lane in range(LANES):
                        count = values[rows[lane], feature]
                        is_known = 0 <= count < len(log_factorials)
                        room[0, feature * LANES + lane] = (
                            log_factorials[int(count)] if is_known else math.lgamma(count + 1) if count > 0 else 0.0
                        )
                    shared = shared - v.load(room, 0, feature * LANES, lanes)
                column = (
                    gather(values, rows, feature, lanes) if values.shape[1] > 1 else gather_block(values, first, lanes)
                )
                v.store(room, 0, feature * LANES, column)
            for tile in range(tiles):
                if is_given:
                    logs = gather_clipped(values, rows, tile * tile_states, v.splat(-math.inf, like), room)
                else:
                    logs = for_all_stretches(parameters, len(parameters) - 1, tile * tile_states, like)
                    logs = logs + for_all_states(shared, like) if has_factorials else logs
                    for feature in range(values.shape[1]):
                        value = for_all_states(v.load(room, 0, feature * LANES, lanes), like)
                        logs = v.where(
                            value > -math.inf, logs + term(value, parameters, feature, tile * tile_states), logs
                        )
                v.store(room, 1, tile * size, logs)
                top = v.maximum(top, max_over_states(logs))
            top = v.where(top > -math.inf, top, 0.0) if len(scales) else lanes
            scale = v.floor(top * (1 / nats_per_scale))
            if len(scales):
                scatter_block(scales, first, scale)
            rest = v.minimum(v.maximum(top - scale * LOG_2, 0.0), LOG_2)  # a huge log has no digits left for this
            least = lanes
            for tile in range(tiles):
                logs, state = v.load(room, 1, tile * size, like), tile * tile_states
                if gives_logs:
                    scatter_clipped(out, rows, state, logs, room)
                elif is_wide:
                    mantissa, exponent = split_exp(logs)
                    scatter(out, rows, state, mantissa)
                    scatter(out, rows, width + state, exponent - for_all_states(scale, like))
                else:
                    if is_scaled:
                        logs = logs - for_all_states(top, like) + for_all_states(rest, like)
                        if not may_round:
                            least = least_over_states(least, logs, -math.inf)
                            in_range &= len(scales) > 0 or not v.any_lane(logs > _MOST_LOG)
                    numbers = exp(logs) if is_scaled else logs - for_all_states(scale, like)
                    if tiles == 1:
                        scatter_block(out, first, numbers)
                    else:
                        scatter(out, rows, state, numbers)
            in_range &= not v.any_lane(v.splat(_LEAST_LOG, lanes) > least)
            if not in_range:
                break
        return in_range

    return loop
