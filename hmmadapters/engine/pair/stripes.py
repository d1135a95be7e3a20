"""A row of cells as vectors, striped as by Farrar (2007): with L vectors, column j is lane j // L of vector j % L.

Neighbouring columns are then in neighbouring vectors, and only a row's last vector hands values across lanes.
Tables are (vectors, LANES) matrices, row after row.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...core.arrays import Floats, Integers
from ..compiling import inlined
from ..simd.lowering import VectorType, call, shuffled, suffix
from ..simd.memory import aligned

Mode = Literal["global", "semi-global", "local"]

LANES = 8
MATCH, X_ALONE, Y_ALONE = range(3)  # what a column of an alignment holds

_VECTOR, _IR_VECTOR = VectorType(types.float64, LANES), ir.VectorType(ir.DoubleType(), LANES)


@inlined
def vectors_for(length: Any) -> Any:
    """There is a column before the first symbol and one after the last, for the two passes to start from."""
    return (length + 2 + LANES - 1) // LANES


def _address(context: Any, builder: Any, kind: Any, table: Any, at: Any) -> Any:
    """Unlike in vector.py the stride is a constant, which frees the registers that short loops need."""
    array = context.make_array(kind)(context, builder, table)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, at, builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, _IR_VECTOR.as_pointer()), [at])


@intrinsic
def load(_: Any, table: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, table, *values), align=8)

    return _VECTOR(table, types.intp), emit


@intrinsic
def store(_: Any, table: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, table, *values[:2]), align=8)
        return context.get_dummy_value()

    return types.none(table, types.intp, _VECTOR), emit


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    """For values that are never NaN. LLVM turns a compare and select that is stored back into a slow masked store."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return call(builder, f"llvm.maxnum.{suffix(values[0])}", _IR_VECTOR, *values, fastmath=("nnan", "nsz"))

    return _VECTOR(left, right), emit


@intrinsic
def transpose(_: Any, source: Any, picks: Any, target: Any, first: Any, stride: Any) -> Any:
    """Write lane k of the vectors `source[picks]` to `target[first + k * stride]`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        places = cgutils.unpack_tuple(builder, values[1])
        vectors = [builder.load(_address(context, builder, source, values[0], at), align=8) for at in places]
        for bit in (1, 2, 4):  # exchange this bit of the vector's number with that of the lane's
            low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
            halves = low, [pick + bit for pick in low]
            vectors = [
                shuffled(builder, vectors[k & ~bit], vectors[k | bit], halves[k & bit > 0]) for k in range(LANES)
            ]
        for k, vector in enumerate(vectors):
            at = builder.add(values[3], builder.mul(values[4], values[4].type(k)))
            builder.store(vector, _address(context, builder, target, values[2], at), align=8)
        return context.get_dummy_value()

    return types.none(source, types.UniTuple(types.intp, LANES), target, types.intp, types.intp), emit


@inlined
def mark(path: Any, end: int, state: int, count: int) -> int:
    """Write columns of an alignment before `end`, and return the new end."""
    for at in range(end - count, end):
        path[at] = state
    return end - count


class Weights(NamedTuple):
    """An alignment's log weight is the sum of these. A cost for each gapped symbol can be moved into `table`."""

    table: Floats  # for a match, by the codes of x and y
    opening: float  # for each gap
    closing: float  # for ending in a gap
    # Unless it is global, an alignment runs from a match to a match, and letters outside those are flanks. In a
    # semi-global one, only one of the sequences has a flank at each end.
    mode: Mode = "global"
    flank: float = 0.0  # for each of their letters


def places_of(length: int) -> Integers:
    """Where columns 0 to `length` lie in a row."""
    return np.arange(vectors_for(length) * LANES).reshape(-1, LANES).T.ravel()[: length + 1]


def profile_of(table: Floats, y: Integers) -> Floats:
    """A row for each code of x, padded from the table's last column."""
    striped = np.full(vectors_for(len(y)) * LANES, table.shape[1] - 1)
    striped[places_of(len(y))[1:]] = y
    profile = aligned(len(table) * vectors_for(len(y)), LANES)
    np.take(table, striped, axis=1, out=profile.reshape(len(table), -1), mode="clip")
    return profile


def new_rows(n_rows: int, width: int, first: Any) -> Floats:
    """Rows of `width` vectors, of which only the first is set."""
    rows = aligned(n_rows * width, LANES)
    rows[:width] = first
    return rows
