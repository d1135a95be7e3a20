"""Emissions that take two values at each position, chosen by a bit for each state, as those of haplotypes do.

With 16 lanes, a kernel reads the bits themselves, which are a 64th of the table that they stand for.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from ..compiling import inlined
from ..simd import vector as v
from ..simd.lowering import Typed, VectorType, fenced, spread
from .blocks import Block
from .observations import Observations
from .semirings import Best, Number, Scaled, Semiring, Wide
from .tables import EmissionRows, EmissionTable, Readable
from .tabulation import Source
from .tiling import Layout

LANES = 16


class BitTable(EmissionTable):
    """Row t gives state k the log `choices[t, bit k of bits[t]]`. Bits count from the lowest of a row's first word."""

    def __init__(self, bits: NDArray[np.uint16], choices: Floats, n_states: int) -> None:
        super().__init__(choices)
        self.bits, self.choices, self.n_states = bits, choices, n_states

    @cached_property
    def source(self) -> Source:
        is_set = np.unpackbits(self.bits.view(np.uint8), 1, self.n_states, "little").view(bool)
        return Source.of_logs(np.where(is_set, self.choices[:, 1:], self.choices[:, :1]))

    def readable(self, semiring: Semiring, layout: Layout) -> Readable | None:
        if layout.lanes != LANES:
            return super().readable(semiring, layout)
        numbers, scales, in_range = Source.of_logs(self.choices).numbers(semiring, 2, False, is_scaled=True)
        return Readable(_READERS[semiring], (self.bits, numbers), scales) if in_range else None


class BitObservations(Observations):
    """`table_of(start, stop)` gives the table of those positions."""

    def __init__(self, table_of: Callable[[int, int], BitTable], bounds: Integers) -> None:
        self.table_of, self.bounds = table_of, bounds

    def emissions(self, block: Block) -> EmissionRows:
        return EmissionRows.in_order(self.table_of(block.start, block.stop), len(block))


@intrinsic
def _as_mask(_: Any, word: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if v.REGISTER_LANES == 8:
            return builder.bitcast(values[0], ir.VectorType(ir.IntType(1), LANES))
        # Without mask registers a blend reads each lane's sign, so that is where its bit goes.
        words = spread(context, builder, values[0], types.uint16, VectorType(types.int64, LANES))
        signs = builder.shl(words, words.type([63 - lane for lane in range(LANES)]))
        return builder.icmp_signed("<", fenced(builder, signs), words.type(None))

    return VectorType(types.boolean, LANES)(types.uint16), emit


@inlined
def _chosen(table: Any, row: int, at: int, plane: int) -> Any:
    bits, numbers = table
    return v.where(_as_mask(bits[row, at // LANES]), numbers[row, 2 * plane + 1], numbers[row, 2 * plane])


@inlined
def _scaled(table: Any, row: int, at: int, zero: Number) -> Scaled:
    return Scaled(_chosen(table, row, at, 0))


@inlined
def _wide(table: Any, row: int, at: int, zero: Number) -> Wide:
    return Wide(_chosen(table, row, at, 0), _chosen(table, row, at, 1))


@inlined
def _best(table: Any, row: int, at: int, zero: Number) -> Best:
    return Best(_chosen(table, row, at, 0), zero.source)


_READERS: dict[Semiring, Any] = {Scaled: _scaled, Wide: _wide, Best: _best}
