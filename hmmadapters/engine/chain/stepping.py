"""How the intra-sequence kernels take a column through one step, for each form of transitions."""

from typing import Any, NamedTuple

from ..compiling import Kernel, inlined
from ..simd import vector as v
from .semirings import Number
from .tiling import TiledMatrix, flow_from_memory, flow_from_registers, sources_of


class Stepping(NamedTuple):
    """Inlined functions, which a kernel is compiled with. `steps` is whatever the form needs beside its matrix.

    `begin(matrix, steps, t, columns, row, zero)` gives what all tiles of the step into t share, such as an offset.
    `flow(matrix, tile, shared, column, columns, row, zero)` gives one tile of the column after the step.
    `count(reverse, tile, shared, leaving, ahead, row, counts, own, weight)` adds to row `own` of `counts` the uses of
    the edges that leave a tile.
    `row_of(steps, t, own)` gives that row for the step out of t, which is `own` if the chain is fixed.
    """

    begin: Kernel
    flow: Kernel
    count: Kernel
    row_of: Kernel
    is_in_place: bool = False  # whether a tile needs no other, so that a column can overwrite the one before


@inlined
def _no_offset(matrix: TiledMatrix, steps: Any, t: int, columns: Any, row: int, zero: Number) -> int:
    return 0


@inlined
def _own_offset(matrix: TiledMatrix, steps: Any, t: int, columns: Any, row: int, zero: Number) -> int:
    """The matrices of a varying chain follow the fixed one, and have no end state."""
    return int(matrix.first_entry[-1]) + int(steps[t]) * int(matrix.first_entry[-2])


@inlined
def _own_row(steps: Any, t: int, own: int) -> int:
    return own


@inlined
def _matrix_row(steps: Any, t: int, own: int) -> int:
    return int(steps[t + 1])


@inlined
def add_to(matrix: Any, row: int, column: int, values: v.Vector) -> None:
    v.store(matrix, row, column, v.load(matrix, row, column, values) + values)


def _counter(single: bool) -> Kernel:
    @inlined
    def count(
        reverse: TiledMatrix,
        tile: int,
        offset: int,
        leaving: Number,
        ahead: Any,
        row: int,
        counts: Any,
        own: int,
        weight: float,
    ) -> None:
        lanes, is_diagonal = v.lane_count(leaving[0]), False if single else reverse.is_diagonal[tile]
        for entry in range(
            0 if single else reverse.first_entry[tile], lanes if single else reverse.first_entry[tile + 1]
        ):
            target = sources_of(ahead, row, entry if single else reverse.sources[entry], is_diagonal, leaving)
            used = leaving.times(target.times(leaving.load(reverse.weights, offset + entry, 0))).plain()
            add_to(counts, own, entry * lanes, used * weight)

    return count


# By whether the layout has a single tile.
FIXED = {
    single: Stepping(_no_offset, flow_from_registers if single else flow_from_memory, _counter(single), _own_row)
    for single in (False, True)
}
BY_STEP = {single: stepping._replace(begin=_own_offset, row_of=_matrix_row) for single, stepping in FIXED.items()}
