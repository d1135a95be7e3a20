"""The transition matrix in tiles, and the step of a column through it.

States are split into tiles of one vector each. With a `single` tile the column never leaves its registers, which
matters because each position has to wait for the one before.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..compiling import inlined
from ..simd import vector as v
from ..simd.memory import aligned
from ..simd.vector import Vector
from .semirings import FLOOR, Best, Number, Scaled, Semiring, Wide
from .tabulation import Source

_SINGLE_LANES = (2, 4, 8)
_TILE_LANES = (4, 16)
_MANY_TILES = 64
_LONG_SUM = 6  # edges into a state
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


class Layout(NamedTuple):
    """How states are split into vectors. Kernels are compiled for `lanes` and `single`."""

    lanes: int
    tiles: int
    single: bool
    has_diagonals: bool = False  # whether a tile may have its entries along diagonals

    @staticmethod
    def tiled(n_states: int, lanes: int, has_diagonals: bool = False) -> "Layout":
        return Layout(lanes, -(-n_states // lanes), False, has_diagonals)

    @staticmethod
    def narrowest(n_states: int) -> "Layout":
        """A single tile if the states fit in one, or else the least padding."""
        for lanes in _SINGLE_LANES:
            if n_states <= lanes:
                return Layout(lanes, 1, single=True)
        return Layout.tiled(n_states, _TILE_LANES[0])

    @staticmethod
    def cheapest(n_states: int, sources: Integers, targets: Integers) -> "Layout":
        if (narrowest := Layout.narrowest(n_states)).single:
            return narrowest
        is_complete = len(sources) == n_states**2

        def cost(layout: Layout) -> int:
            """Loads a position: an entry's source, its value and its weights; a few more for each tile."""
            entries = layout.tiles * n_states if is_complete else layout.count_entries(sources, targets)[0].sum()
            return (entries + 3 * layout.tiles) * (2 + layout.lanes // 4)

        # Long sums need many lanes to hide their latency. Short ones need only two registers, and more would spill.
        widest = _TILE_LANES[1] if len(sources) >= _LONG_SUM * n_states else 2 * v.REGISTER_LANES
        return min((Layout.tiled(n_states, lanes, not is_complete) for lanes in (_TILE_LANES[0], widest)), key=cost)

    @property
    def width(self) -> int:
        return self.lanes * self.tiles

    @property
    def count_copies(self) -> int:
        """With few states, positions take turns among copies of the counts, so that none waits for another."""
        return 4 if self.single and self.lanes <= 4 else 1

    def convert(self, semiring: Semiring, logs: Floats, width: int, may_round: bool = False) -> Floats | None:
        """Rows of logs as rows of `width` numbers, or None where `Scaled` cannot hold them."""
        numbers, _, in_range = Source.of_logs(logs).numbers(semiring, width, may_round)
        return numbers if in_range else None

    def convert_column(self, semiring: Semiring, logs: Floats, may_round: bool = False) -> Floats | None:
        """The same for a log for each state, as one row."""
        if self.tiles < _MANY_TILES:
            return self.convert(semiring, logs[None], self.width, may_round)
        # The kernel converts a vector of rows at a time, so it is given a row for each tile.
        by_tile = np.pad(logs, (0, self.width - len(logs)), constant_values=-np.inf).reshape(self.tiles, self.lanes)
        if (numbers := self.convert(semiring, by_tile, self.lanes, may_round)) is None:
            return None
        column = aligned(1, numbers.size)
        column.reshape(-1, self.tiles, self.lanes)[:] = numbers.reshape(self.tiles, -1, self.lanes).swapaxes(0, 1)
        return column

    def count_entries(self, sources: Integers, targets: Integers) -> tuple[Integers, Any]:
        """For each tile, how many entries it needs, and whether they lie along diagonals."""
        tiles, lanes = np.divmod(targets.astype(np.int64), self.lanes)

        def counted(firsts: Integers) -> Integers:
            keys = _distinct(tiles * self.width + firsts, self.tiles * self.width)[0]
            return np.bincount(keys // self.width, minlength=self.tiles)

        straight = counted(sources)
        if not self.has_diagonals:
            return straight, np.zeros(self.tiles, bool)
        firsts = (sources - lanes).clip(0, self.width - self.lanes)
        diagonal = counted(firsts)
        is_diagonal = diagonal < straight
        is_diagonal[tiles[firsts != sources - lanes]] = False  # its vector of sources would leave the column
        return np.where(is_diagonal, diagonal, straight), is_diagonal

    def lay_out(
        self, sources: Integers, targets: Integers, log_weights: Floats, log_ends: Floats
    ) -> tuple[TiledMatrix, Integers]:
        """The matrix of logs, and where each edge lies in its flattened weights."""
        width, is_diagonal = self.width, np.zeros(self.tiles + 1, bool)
        tiles, lanes = np.divmod(targets.astype(np.int64), self.lanes)
        keys = tiles * width + sources
        if self.has_diagonals:
            is_diagonal[:-1] = self.count_entries(sources, targets)[1]
            keys -= lanes * is_diagonal[tiles]
        if self.single:  # every source has its entry, whether or not it has an edge
            entry_keys, entries, end_sources = np.arange(width), keys, np.arange(width)
        else:
            (entry_keys, entries), end_sources = _distinct(keys, self.tiles * width), np.arange(len(log_ends))
        n_entries, slots = len(entry_keys), entries * self.lanes + lanes
        entry_keys = np.concatenate([entry_keys, self.tiles * width + end_sources])
        logs = np.full((len(entry_keys), self.lanes), -np.inf)
        logs.reshape(-1)[slots] = log_weights
        logs[n_entries : n_entries + len(log_ends), 0] = log_ends
        first_entry = entry_keys.searchsorted(np.arange(0, (self.tiles + 2) * width, width)).astype(np.uint32)
        return TiledMatrix(first_entry, (entry_keys % width).astype(np.uint32), logs, is_diagonal), slots


def _distinct(keys: Integers, n_possible: int) -> tuple[Any, Any]:
    """The distinct keys in order, and each key's place among them. It sorts only where they are sparse."""
    if n_possible > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.zeros(n_possible, bool)
    is_used[keys] = True
    return is_used.nonzero()[0], is_used.cumsum()[keys] - 1


@inlined
def _two_sources(column: Number, weights: Any, first_entry: int, source: int) -> Number:
    left = column.spread_lane(source).times(column.load(weights, first_entry + source, 0))
    return left.plus(column.spread_lane(source + 1).times(column.load(weights, first_entry + source + 1, 0)))


@inlined
def flow_from_registers(
    matrix: TiledMatrix, tile: int, offset: int, column: Number, columns: Any, row: int, zero: Number
) -> Number:
    """One tile of column @ matrix, for a column of 2, 4 or 8 lanes. Summed as a tree, for latency."""
    lanes = v.lane_count(zero[0])
    weights, first = matrix.weights, offset + tile * lanes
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
def flow_from_memory(
    matrix: TiledMatrix, tile: int, offset: int, column: Number, columns: Any, row: int, zero: Number
) -> Number:
    """One tile of columns[row] @ matrix."""
    total, first, is_diagonal = zero, matrix.first_entry[tile], matrix.is_diagonal[tile]
    for entry in range(first, matrix.first_entry[tile + 1]):
        source = sources_of(columns, row, matrix.sources[entry], is_diagonal, zero)
        product = source.times(zero.load(matrix.weights, offset + entry, 0))
        total = product if entry == first else total.plus(product)  # a `Wide` sum is dear, even with zero
    return total


@inlined
def _scaled_extremes(top: Scaled, least: Vector, tile: Scaled) -> tuple[Scaled, Vector]:
    return Scaled(v.maximum(top.value, tile.value)), v.where(tile.value > 0.0, v.minimum(least, tile.value), least)


@inlined
def _wide_extremes(top: Wide, least: Vector, tile: Wide) -> tuple[Wide, Vector]:
    return Wide(v.maximum(top.mantissa, tile.mantissa), v.maximum(top.exponent, tile.exponent)), least


@inlined
def _best_extremes(top: Best, least: Vector, tile: Best) -> tuple[Best, Vector]:
    return Best(v.maximum(top.score, tile.score), top.source), least


# These keep the largest and the least nonzero value of a column's tiles, which is quicker than testing each tile.
EXTREMES: dict[Semiring, Any] = {Scaled: _scaled_extremes, Wide: _wide_extremes, Best: _best_extremes}


@inlined
def needs_rescaling(top: Number, least: Vector) -> bool:
    usable, dangerous = top.health()
    return dangerous | (not usable) | v.any_lane(least <= FLOOR)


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
