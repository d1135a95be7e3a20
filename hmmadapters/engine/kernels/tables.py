"""Kernels that prepare a recursion's input, or sum up its output."""

import math
from typing import Any

from . import vector as v
from .compiling import Kernel, specialised
from .elementary import LOG_2, exp, load_clipped, store_clipped
from .numbers import CEILING, FLOOR, NATS_PER_SCALE, PLANES, Kind, Scaled

_BLOCK_CELLS = 2048  # that stay in the nearest cache between two passes
_EXP_LANES = 4 * v.REGISTER_LANES


@specialised
def convert(kind: Kind, lanes: int) -> Kernel:
    """Compile the conversion of rows of logs to rows of numbers, padded with zeros. `flat` is `numbers` as one row.

    If `scales` is not empty, each row's scale is taken out and written there. Returns whether all is in range.
    `Scaled` numbers are exponentiated in a second pass, which fills its vectors however short the rows are.
    """
    make_zero, planes, scales_per_nat = kind.zero, PLANES[kind], 1 / NATS_PER_SCALE[kind]
    is_scaled = kind is Scaled

    def loop(logs: Any, numbers: Any, flat: Any, scales: Any) -> bool:
        zero = make_zero(v.zeros(lanes))
        padding, width = v.splat(-math.inf, zero[0]), numbers.shape[1] // planes
        block, least = _EXP_LANES * max(_BLOCK_CELLS // _EXP_LANES // width, 1), v.splat(1.0, v.zeros(_EXP_LANES))
        most = least
        for first in range(0, len(logs), block):
            stop = min(first + block, len(logs))
            for row in range(max(first, 0), stop):
                top = scale = 0.0
                if len(scales):
                    tops = padding
                    for tile in range(width // lanes):
                        tops = v.maximum(tops, load_clipped(logs, row, tile * lanes, padding))
                    top = v.lane_max(tops)
                    top = top if top > -math.inf else 0.0
                    scales[row] = scale = v.lane(v.floor(v.splat(top * scales_per_nat, padding)), 0)
                rest = v.minimum(v.maximum(top - v.splat(scale, padding) * LOG_2, 0.0), LOG_2)  # a huge log has no digits
                for tile in range(width // lanes):
                    values = load_clipped(logs, row, tile * lanes, padding)
                    if is_scaled:
                        v.store(numbers, row, tile * lanes, values - top + rest)
                    else:
                        zero.exp(values, scale).store(numbers, row, tile * lanes)
            for cell in range(first * width, stop * width if is_scaled else 0, _EXP_LANES):
                cells = load_clipped(flat, 0, cell, v.splat(0.0, least))
                least, most = v.minimum(least, v.where(cells > -math.inf, cells, 0.0)), v.maximum(most, cells)
                store_clipped(flat, 0, cell, exp(cells))
        return not v.any_lane((math.log(2 * FLOOR) > least) | (most > math.log(CEILING / 2)))

    return loop


@specialised
def add_rows(lanes: int, single: bool) -> Kernel:
    """Compile totals[rows[t] * copies + t % copies] += weights[piece] * values[t], for totals padded to the lanes.

    Neighbouring positions add to different copies of a row, a power of two, so that none waits for another.
    """

    def loop(values: Any, rows: Any, bounds: Any, weights: Any, copies: int, totals: Any) -> None:
        zeros = v.zeros(lanes)
        for piece in range(len(bounds) - 1):
            weight = weights[piece]
            for t in range(max(bounds[piece], 0), bounds[piece + 1]):
                row = rows[t] * copies + (t & (copies - 1))
                for tile in range(1 if single else totals.shape[1] // lanes):
                    added = load_clipped(values, t, tile * lanes, zeros) * weight
                    v.store(totals, row, tile * lanes, v.load(totals, row, tile * lanes, zeros) + added)

    return loop
