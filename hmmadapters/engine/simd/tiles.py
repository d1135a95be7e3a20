"""Tiles, for inter-sequence vectorisation: one long vector of a few states by LANES chunks of positions.

Lane `state * LANES + chunk` holds one state of one chunk. LLVM keeps a tile in up to eight registers. These
operations move numbers between tiles and the rows of matrices.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..compiling import inlined
from . import vector as v
from .lowering import (
    INT32,
    INT64,
    Typed,
    VectorType,
    address,
    call,
    concatenated,
    folded,
    larger,
    shuffled,
    smaller,
    split,
    spread,
)
from .vector import REGISTER_LANES, Vector

LANES = 2 * REGISTER_LANES  # with four states, eight sums that need not wait for each other
_BY_CHUNK = VectorType(types.float64, LANES)
_PLACES = types.UniTuple(types.intp, LANES)


def _transposed(builder: Any, value: Any, into_tile: bool) -> Any:
    """By rounds of perfect shuffles, each of which takes one instruction a register."""
    count, half = value.type.count, value.type.count // 2
    dealt = [*range(0, count, 2), *range(1, count, 2)]
    riffled = [at // 2 + at % 2 * half for at in range(count)]
    for _ in range((count // LANES).bit_length() - 1):
        value = shuffled(builder, value, value, dealt if into_tile else riffled)
    return value


@intrinsic
def places(_: Any, step: Any, stride: Any, last: Any) -> Typed:
    """Each chunk's position at a step. The first chunk is held at 0 or more, and the last at `last` or less."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        step, stride, last = values
        each = [builder.add(step, builder.mul(stride, INT64(chunk))) for chunk in range(LANES)]
        each[0] = builder.select(builder.icmp_signed("<", step, INT64(0)), INT64(0), step)
        each[-1] = builder.select(builder.icmp_signed(">", each[-1], last), last, each[-1])
        return context.make_tuple(builder, _PLACES, each)

    return _PLACES(types.intp, types.intp, types.intp), emit


@intrinsic
def taken(_: Any, array: Any, indices: Any) -> Typed:
    """array[indices], for a vector of unsigned integers."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        made, each = context.make_array(array)(context, builder, values[0]), cgutils.unpack_tuple(builder, values[1])
        checked = {"boundscheck": context.enable_boundscheck}
        addresses = [cgutils.get_item_pointer(context, builder, array, made, [index], **checked) for index in each]
        return context.make_tuple(builder, _PLACES, [builder.zext(builder.load(at), INT64) for at in addresses])

    return _PLACES(array, indices), emit


@intrinsic
def gather(_: Any, matrix: Any, rows: Any, column: Any, like: Any) -> Typed:
    """A tile from a few columns of a float64 matrix, with a row for each chunk."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        size, starts = like.lanes // LANES, [(row, values[2]) for row in cgutils.unpack_tuple(builder, values[1])]
        parts = [builder.load(address(context, builder, matrix, values[0], at, size), align=8) for at in starts]
        return _transposed(builder, concatenated(builder, parts), into_tile=True)

    return like(matrix, rows, types.intp, like), emit


@intrinsic
def scatter(_: Any, matrix: Any, rows: Any, column: Any, tile: Any) -> Typed:
    """The reverse of `gather`, into floats of any size."""
    size = tile.lanes // LANES

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = split(builder, _transposed(builder, values[3], into_tile=False), size)
        for row, part in zip(cgutils.unpack_tuple(builder, values[1]), parts, strict=True):
            pointer = address(context, builder, matrix, values[0], (row, values[2]), size)
            builder.store(builder.fptrunc(part, pointer.type.pointee), pointer, align=1)
        return context.get_dummy_value()

    return types.none(matrix, rows, types.intp, tile), emit


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Typed:
    """Ask for the cache line of a cell, which need not exist."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        made = context.make_array(matrix)(context, builder, values[0])
        in_first_row = builder.bitcast(builder.gep(made.data, [values[2]]), cgutils.voidptr_t)
        pointer = builder.gep(in_first_row, [builder.mul(values[1], builder.extract_value(made.strides, 0))])
        hints = INT32(0), INT32(2), INT32(1)  # to be read, into the second cache, as data
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp), emit


@intrinsic
def gather_contiguous(_: Any, matrix: Any, first: Any, like: Any) -> Typed:
    """`gather` from the rows that start at `first`, in a matrix that is exactly one tile wide."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = address(context, builder, matrix, values[0], (values[1], INT64(0)), like.lanes // LANES)
        block = builder.load(builder.bitcast(pointer, values[2].type.as_pointer()), align=8)
        return _transposed(builder, block, into_tile=True)

    return like(matrix, types.intp, like), emit


@intrinsic
def scatter_contiguous(_: Any, matrix: Any, first: Any, tile: Any) -> Typed:
    """The reverse of `gather_contiguous`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = address(context, builder, matrix, values[0], (values[1], INT64(0)), tile.lanes // LANES)
        block = _transposed(builder, values[2], into_tile=False)
        builder.store(block, builder.bitcast(pointer, block.type.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, tile), emit


@intrinsic
def for_all_chunks(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> Typed:
    """A tile from a number for each state."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = []
        for state in range(like.lanes // LANES):
            pointer = address(context, builder, matrix, values[0], (values[1], builder.add(values[2], INT64(state))), 1)
            number = builder.load(builder.bitcast(pointer, ir.DoubleType().as_pointer()))
            parts.append(spread(context, builder, number, types.float64, _BY_CHUNK))
        return concatenated(builder, parts)

    return like(matrix, types.intp, types.intp, like), emit


state_parameter = for_all_chunks  # as densities know it: (parameters, row, first state, like)


@intrinsic
def for_all_states(_: Any, vector: Any, like: Any) -> Typed:
    """A tile from a number for each chunk."""
    return like(vector, like), lambda _, builder, __, values: concatenated(builder, [values[0]] * (like.lanes // LANES))


def _over_states(combine: Callable[..., Any]) -> Any:
    def fold(_: Any, tile: Any) -> Typed:
        return _BY_CHUNK(tile), lambda _, builder, __, values: folded(builder, values[0], combine, LANES)

    return intrinsic(fold)


sum_over_states, max_over_states, min_over_states = map(_over_states, (ir.IRBuilder.fadd, larger, smaller))


@intrinsic
def sum_over_chunks(_: Any, tile: Any) -> Typed:
    size = tile.lanes // LANES

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        value = values[0]
        while (count := value.type.count) > size:
            value = builder.fadd(*(shuffled(builder, value, value, range(first, count, 2)) for first in (0, 1)))
        return value

    return VectorType(types.float64, size)(tile), emit


@inlined
def least_over_states(so_far: Vector, tile: Vector, zero: float) -> Vector:
    """The least value of each chunk that is more than `zero`."""
    return v.minimum(so_far, min_over_states(v.where(tile > zero, tile, math.inf)))


@inlined
def gather_clipped(matrix: Any, rows: Any, state: int, padding: Vector, room: Any) -> Vector:
    """Like `gather`, with `padding` for the states past the last column. It overwrites the first row of `room`."""
    if state + v.lane_count(padding) // LANES <= matrix.shape[1]:
        return gather(matrix, rows, state, padding)
    v.store(room, 0, 0, padding)
    for offset in range(matrix.shape[1] - state):
        v.store(room, 0, offset * LANES, gather(matrix, rows, state + offset, v.zeros(LANES)))
    return v.load(room, 0, 0, padding)


@inlined
def scatter_clipped(matrix: Any, rows: Any, state: int, tile: Vector, room: Any) -> None:
    """Like `scatter`, dropping the states past the last column. It overwrites the first row of `room`."""
    if state + v.lane_count(tile) // LANES <= matrix.shape[1]:
        scatter(matrix, rows, state, tile)
        return
    v.store(room, 0, 0, tile)
    for offset in range(matrix.shape[1] - state):
        scatter(matrix, rows, state + offset, v.load(room, 0, offset * LANES, v.zeros(LANES)))
