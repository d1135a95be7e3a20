"""What every recursion does to a column of the trellis: pass it through the transitions, and rescale it.

States are split into tiles of one vector each. With a `single` tile the column never leaves its
registers, which matters because each position has to wait for the one before.
"""

import math
from typing import Any, NamedTuple

from ..compiling import inlined
from ..simd import vector as v
from .numbers import Number

IN_RANGE, UNSAFE, ALL_ZERO = range(3)


class TiledMatrix(NamedTuple):
    """Transitions as entries: the weights from one source state into the states of one tile.

    Tile i owns entries `first_entry[i]` to `first_entry[i + 1]`, in order of source. Only sources with an
    edge into the tile have an entry, so cost follows the edges. One more tile holds the end state.

    In a tile that `is_diagonal`, lane i of an entry is from state `source + i`. A band then has an entry a diagonal.
    """

    first_entry: Any
    sources: Any
    weights: Any
    is_diagonal: Any


@inlined
def _two_sources(column: Number, weights: Any, first_entry: int, source: int) -> Number:
    left = column.spread_lane(source).times(column.load(weights, first_entry + source, 0))
    return left.plus(column.spread_lane(source + 1).times(column.load(weights, first_entry + source + 1, 0)))


@inlined
def flow_from_registers(matrix: TiledMatrix, tile: int, column: Number, columns: Any, row: int, zero: Number) -> Number:
    """One tile of column @ matrix, for a column of 2, 4 or 8 lanes. Summed as a tree, for latency."""
    lanes = v.lane_count(zero[0])
    weights, first = matrix.weights, tile * lanes
    total = _two_sources(column, weights, first, 0)
    if lanes > 2:
        total = total.plus(_two_sources(column, weights, first, 2))
    if lanes > 4:
        total = total.plus(_two_sources(column, weights, first, 4).plus(_two_sources(column, weights, first, 6)))
    return total


@inlined
def sources_of(columns: Any, row: int, source: int, is_diagonal: bool, zero: Number) -> Number:
    return zero.load(columns, row, source) if is_diagonal else zero.spread_stored(columns, row, source)


@inlined
def flow_from_memory(matrix: TiledMatrix, tile: int, column: Number, columns: Any, row: int, zero: Number) -> Number:
    """One tile of columns[row] @ matrix."""
    total = zero
    is_diagonal = matrix.is_diagonal[tile]
    for entry in range(matrix.first_entry[tile], matrix.first_entry[tile + 1]):
        source = sources_of(columns, row, matrix.sources[entry], is_diagonal, zero)
        total = total.plus(source.times(zero.load(matrix.weights, entry, 0)))
    return total


@inlined
def rescale(columns: Any, row: int, tiles: int, zero: Number) -> tuple[int, float]:
    """Bring the top of a stored column near one. Returns how that went, and the scale taken out."""
    lanes = v.lane_count(zero[0])
    scale = -math.inf
    for tile in range(tiles):
        scale = max(scale, zero.load(columns, row, tile * lanes).magnitude())
    if scale == -math.inf:
        return ALL_ZERO, scale
    outcome = IN_RANGE
    for tile in range(tiles):
        column = zero.load(columns, row, tile * lanes).rescaled(scale)
        column.store(columns, row, tile * lanes)
        if column.health()[1]:
            outcome = UNSAFE
    return outcome, scale
