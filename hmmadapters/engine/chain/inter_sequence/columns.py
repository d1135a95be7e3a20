"""What both recursions do to LANES columns of the trellis, which lie in one row of a matrix, state by state.

A block is cut into LANES chunks of `stride` positions, wherever its sequences begin and end. At step s, chunk i
is at position i * stride + s. The last chunk may run a little past the block, on numbers that nothing reads.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...compiling import inlined
from ...simd import integers
from ...simd import vector as v
from ...simd.tiles import LANES, for_all_chunks, for_all_states, prefetch
from ...simd.vector import Vector
from ..semirings import Best, Number, Scaled, Semiring
from ..tiling import TiledMatrix

# Of Viterbi's source states. Without mask registers, a blend needs lanes as wide as the scores'.
SOURCE = np.int32 if v.REGISTER_LANES == 8 else np.int64
# Rows of `LaneChunks.room`, each with a number for each chunk.
ENDING, LAST_STATE, LENGTH, NEXT_BOUND, DUE, SCALE, WEIGHT, N_ROOM_ROWS = range(8)


class LaneChunks(NamedTuple):
    stride: int
    bounds: Any  # of the block's pieces; infinite where a sequence goes on, and with an infinite one to finish
    room: Any  # the caller fills in LENGTH: the steps until the block ends


@inlined
def _scaled(values: Vector, source: int) -> Scaled:
    return Scaled(values)


@inlined
def _best(values: Vector, source: int) -> Best:
    return Best(values, for_all_states(v.splat(source, integers.zeros(SOURCE, LANES)), values))


@inlined
def _scaled_unit(top: Vector) -> tuple[Vector, Vector]:
    scale = v.exponent_of(top)
    return v.power_of_two(0.0 - scale), scale


@inlined
def _best_unit(top: Vector) -> tuple[Vector, Vector]:
    scale = v.floor(top)
    return 0.0 - scale, scale


AS_NUMBER: dict[Semiring, Any] = {Scaled: _scaled, Best: _best}
# The factor that brings `top` near one, and the scale that it removes.
UNIT: dict[Semiring, Any] = {Scaled: _scaled_unit, Best: _best_unit}


def flow_of(as_number: Any) -> Any:
    @inlined
    def flow(matrix: TiledMatrix, tile: int, columns: Any, row: int, zero: Number) -> Number:
        """One tile of columns[row] @ matrix."""
        total, like = as_number(zero[0], 0), zero[0]
        for entry in range(matrix.first_entry[tile], matrix.first_entry[tile + 1]):
            source = matrix.sources[entry]
            values = for_all_states(v.load(columns, row, source * LANES, v.zeros(LANES)), like)
            weights = for_all_chunks(matrix.weights, entry, 0, like)
            total = total.plus(as_number(values, source).times(as_number(weights, 0)))
        return total

    return flow


FLOW = {semiring: flow_of(as_number) for semiring, as_number in AS_NUMBER.items()}


@inlined
def prefetch_steps(lattice: Any, row: int, first: int, like: Vector) -> None:
    """A tile of a later step."""
    for line in range(v.lane_count(like) // 8):
        prefetch(lattice, row, first + 8 * line)


@inlined
def falls_short(values: Vector, limit: float, chunks: LaneChunks, step: int) -> bool:
    """Whether a chunk that is still inside the block has less than the limit."""
    return v.any_lane(limit > v.where(v.load(chunks.room, LENGTH, 0, values) > step, values, math.inf))
