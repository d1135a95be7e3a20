"""Kernels that prepare a recursion's input, or sum up its output."""

import math
from typing import Any

from . import vector as v
from .compiling import Kernel, specialised
from .elementary import load_clipped
from .numbers import NATS_PER_SCALE, PLANES, Kind


@specialised
def convert(kind: Kind, lanes: int) -> Kernel:
    """Compile the conversion of rows of logs to rows of numbers, padded with zeros.

    If `scales` is not empty, each row's scale is taken out and written there. Returns whether all is in range.
    """
    make_zero, planes, scales_per_nat = kind.zero, PLANES[kind], 1 / NATS_PER_SCALE[kind]

    def loop(logs: Any, numbers: Any, scales: Any) -> bool:
        zero = make_zero(v.zeros(lanes))
        padding = v.splat(-math.inf, zero[0])
        tiles = numbers.shape[1] // (planes * lanes)
        dangerous = False
        for row in range(len(logs)):
            scale = 0.0
            if len(scales):
                top = padding
                for tile in range(tiles):
                    top = v.maximum(top, load_clipped(logs, row, tile * lanes, padding))
                scale = v.lane_max(v.floor(top * scales_per_nat))
                scales[row] = scale = scale if scale > -math.inf else 0.0
            for tile in range(tiles):
                number = zero.exp(load_clipped(logs, row, tile * lanes, padding), scale)
                number.store(numbers, row, tile * lanes)
                dangerous |= number.health()[1]
        return not dangerous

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
