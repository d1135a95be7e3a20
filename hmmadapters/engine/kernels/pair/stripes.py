"""A row of cells as vectors, striped as by Farrar (2007): with L vectors, column j is lane j // L of vector j % L.

Neighbouring columns are then in neighbouring vectors, and only a row's last vector hands values across lanes.
Tables are (vectors, LANES) matrices, row after row.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compiling import inlined

LANES = 8
MATCH, X_ALONE, Y_ALONE = range(3)  # what a column of an alignment holds


@inlined
def vectors_for(length: Any) -> Any:
    """There is a column before the first symbol and one after the last, for the two passes to start from."""
    return (length + 2 + LANES - 1) // LANES


@intrinsic(prefer_literal=True)
def moved(_: Any, vector: Any, distance: Any, filler: Any) -> Any:
    """Each value so many lanes higher, or lower if negative; vacated lanes come from the vector `filler`."""
    if not isinstance(distance, types.IntegerLiteral):
        return None
    sources = [lane - distance.literal_value for lane in range(LANES)]
    picks = [source if 0 <= source < LANES else LANES + lane for lane, source in enumerate(sources)]

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.shuffle_vector(values[0], values[2], ir.Constant(ir.VectorType(ir.IntType(32), LANES), picks))

    return vector(vector, distance, vector), emit


@inlined
def mark(path: Any, end: int, state: int, count: int) -> int:
    """Write columns of an alignment before `end`, and return the new end."""
    for at in range(end - count, end):
        path[at] = state
    return end - count
