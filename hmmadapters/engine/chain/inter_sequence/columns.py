"""What both recursions do to LANES columns of the trellis, which lie in one row of a matrix, state by state.

A block is cut into LANES chunks of `stride` positions, wherever its sequences begin and end. At step s, chunk i
is at position i * stride + s. The last chunk may run a little past the block, on numbers that nothing reads.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...compiling import Kernel, inlined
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
    return v.inverse_power_of_two(top), v.exponent_of(top)


@inlined
def _best_unit(top: Vector) -> tuple[Vector, Vector]:
    scale = v.floor(top)
    return 0.0 - scale, scale


AS_NUMBER: dict[Semiring, Any] = {Scaled: _scaled, Best: _best}
# The factor that brings `top` near one, and the scale that it removes.
UNIT: dict[Semiring, Any] = {Scaled: _scaled_unit, Best: _best_unit}


@cache
def flow_of(as_number: Kernel, n_unrolled: int) -> Kernel:
    """The inlined function for one tile of columns[row] @ matrix. `n_unrolled` is as `Chain` gives it."""

    @inlined
    def product(matrix: TiledMatrix, entry: int, source: int, columns: Any, row: int, like: Vector) -> Number:
        values = for_all_states(v.load(columns, row, source * LANES, v.zeros(LANES)), like)
        return as_number(values, source).times(as_number(for_all_chunks(matrix.weights, entry, 0, like), 0))

    @inlined
    def by_entry(matrix: TiledMatrix, tile: int, columns: Any, row: int, zero: Number) -> Number:
        total = as_number(zero[0], 0)
        for entry in range(matrix.first_entry[tile], matrix.first_entry[tile + 1]):
            total = total.plus(product(matrix, entry, matrix.sources[entry], columns, row, zero[0]))
        return total

    @inlined
    def unrolled(matrix: TiledMatrix, tile: int, columns: Any, row: int, zero: Number) -> Number:
        total = product(matrix, tile * n_unrolled, 0, columns, row, zero[0])
        for source in range(1, n_unrolled):
            total = total.plus(product(matrix, tile * n_unrolled + source, source, columns, row, zero[0]))
        return total

    return unrolled if n_unrolled else by_entry


@inlined
def prefetch_steps(lattice: Any, row: int, first: int, like: Vector) -> None:
    """A tile of a later step."""
    for line in range(v.lane_count(like) // 8):
        prefetch(lattice, row, first + 8 * line)


@inlined
def falls_short(values: Vector, limit: float, chunks: LaneChunks, step: int) -> bool:
    """Whether a chunk that is still inside the block has less than the limit."""
    return v.any_lane(limit > v.where(v.load(chunks.room, LENGTH, 0, values) > step, values, math.inf))
