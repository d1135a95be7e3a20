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
    fenced,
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


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Each square of lanes transposed, by swapping ever larger blocks across its diagonal."""
    rows, block = list(rows), 1
    while block < len(rows):
        low = [lane + (LANES - block) * bool(lane & block) for lane in range(LANES)]
        for at in (at for at in range(len(rows)) if not at & block):
            pair = rows[at], rows[at + block]
            rows[at], rows[at + block] = (
                shuffled(builder, *pair, low),
                shuffled(builder, *pair, [i + block for i in low]),
            )
        rows, block = [fenced(builder, row) for row in rows], 2 * block  # LLVM would merge the rounds, badly
    return rows


def _as_tile(builder: Any, parts: list[Any]) -> Any:
    """From each chunk's few numbers."""
    size = parts[0].type.count
    return concatenated(builder, _transposed(builder, [concatenated(builder, parts[at::size]) for at in range(size)]))


def _as_parts(builder: Any, tile: Any) -> list[Any]:
    size = tile.type.count // LANES
    rows = [split(builder, row, size) for row in _transposed(builder, split(builder, tile, LANES))]
    return [part for square in zip(*rows, strict=True) for part in square]


@intrinsic
def places(_: Any, first: Any, stride: Any) -> Typed:
    """An index for each chunk, evenly spaced."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        each = [builder.add(values[0], builder.mul(values[1], INT64(chunk))) for chunk in range(LANES)]
        return context.make_tuple(builder, _PLACES, each)

    return _PLACES(types.intp, types.intp), emit


@intrinsic
def stored_places(_: Any, matrix: Any, row: Any, column: Any) -> Typed:
    """An index for each chunk, from a row of unsigned integers."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = address(context, builder, matrix, values[0], values[1:], LANES)
        first = builder.bitcast(first, first.type.pointee.element.as_pointer())
        each = [builder.zext(builder.load(builder.gep(first, [INT64(chunk)])), INT64) for chunk in range(LANES)]
        return context.make_tuple(builder, _PLACES, each)

    return _PLACES(matrix, types.intp, types.intp), emit


@intrinsic
def as_places(_: Any, indices: Any) -> Typed:
    """The same from a vector of integers."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        each = [builder.zext(builder.extract_element(values[0], INT32(chunk)), INT64) for chunk in range(LANES)]
        return context.make_tuple(builder, _PLACES, each)

    return _PLACES(indices), emit


def _addresses(context: Any, builder: Any, array: Any, values: Any, size: int) -> list[Any]:
    """Of each chunk's part of a tile: array[place, offset] or, in a flat array, array[place + offset]."""
    pairs = [(place, values[2]) for place in cgutils.unpack_tuple(builder, values[1])]
    indices = pairs if array.ndim == 2 else [(builder.add(*pair),) for pair in pairs]
    return [address(context, builder, array, values[0], index, size) for index in indices]


@intrinsic
def gather(_: Any, array: Any, places: Any, offset: Any, like: Any) -> Typed:
    """A tile from a few numbers in a row at each chunk's place."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = [builder.load(at, align=1) for at in _addresses(context, builder, array, values, like.lanes // LANES)]
        return _as_tile(builder, parts)

    return like(array, places, types.intp, like), emit


@intrinsic
def scatter(_: Any, array: Any, places: Any, offset: Any, tile: Any) -> Typed:
    """The reverse of `gather`. Floats may be stored in single precision."""
    size = tile.lanes // LANES

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = _as_parts(builder, values[3])
        for pointer, part in zip(_addresses(context, builder, array, values, size), parts, strict=True):
            builder.store(builder.fptrunc(part, pointer.type.pointee), pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, places, types.intp, tile), emit


def _prefetch(builder: Any, pointer: Any) -> None:
    hints = INT32(0), INT32(2), INT32(1)  # to be read, into the second cache, as data
    call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(pointer, cgutils.voidptr_t), *hints)


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Typed:
    """Ask for the cache line of a cell, which need not exist."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        made = context.make_array(matrix)(context, builder, values[0])
        in_first_row = builder.bitcast(builder.gep(made.data, [values[2]]), cgutils.voidptr_t)
        _prefetch(builder, builder.gep(in_first_row, [builder.mul(values[1], builder.extract_value(made.strides, 0))]))
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp), emit


@intrinsic
def prefetch_lanes(_: Any, flat: Any, places: Any, offset: Any) -> Typed:
    """The same at each chunk's place in a flat array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.gep(context.make_array(flat)(context, builder, values[0]).data, [values[2]])
        for place in cgutils.unpack_tuple(builder, values[1]):
            _prefetch(builder, builder.gep(first, [place]))
        return context.get_dummy_value()

    return types.none(flat, places, types.intp), emit


@intrinsic
def scatter_contiguous(_: Any, matrix: Any, first: Any, tile: Any) -> Typed:
    """`scatter` to the rows that start at `first`, in a matrix that is exactly one tile wide."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = address(context, builder, matrix, values[0], (values[1], INT64(0)), tile.lanes // LANES)
        block = concatenated(builder, _as_parts(builder, values[2]))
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


@intrinsic
def permuted(_: Any, matrix: Any, row: Any, indices: Any, like: Any) -> Typed:
    """A tile of matrix[row + state, indices[chunk]], from rows of 16 numbers. It needs AVX-512."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        picks, parts = split(builder, builder.zext(values[2], ir.VectorType(INT64, LANES)), 8), []
        for state in range(like.lanes // LANES):
            at = builder.add(values[1], INT64(state)), INT64(0)
            low, high = split(builder, builder.load(address(context, builder, matrix, values[0], at, 16), align=8), 8)
            parts += [call(builder, "llvm.x86.avx512.vpermi2var.pd.512", low.type, low, each, high) for each in picks]
        return concatenated(builder, parts)

    return like(matrix, types.intp, indices, like), emit


state_parameter = for_all_chunks  # as densities know it: (parameters, row, first state, like)


@intrinsic
def for_all_states(_: Any, vector: Any, like: Any) -> Typed:
    """A tile from a number for each chunk."""
    tile = VectorType(vector.dtype, like.lanes)
    return tile(vector, like), lambda _, builder, __, values: concatenated(builder, [values[0]] * (like.lanes // LANES))


def _over_states(combine: Callable[..., Any]) -> Any:
    def fold(_: Any, tile: Any) -> Typed:
        return _BY_CHUNK(tile), lambda _, builder, __, values: folded(builder, values[0], combine, LANES)

    return intrinsic(fold)


sum_over_states, max_over_states, min_over_states = map(_over_states, (ir.IRBuilder.fadd, larger, smaller))


@intrinsic
def sum_over_chunks(_: Any, tile: Any) -> Typed:
    size = tile.lanes // LANES

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        value = concatenated(
            builder, [folded(builder, each, ir.IRBuilder.fadd, size) for each in split(builder, values[0], LANES)]
        )
        while (count := value.type.count) > size:
            value = builder.fadd(*(shuffled(builder, value, value, range(first, count, 2)) for first in (0, 1)))
        return value

    return VectorType(types.float64, size)(tile), emit


@inlined
def least_over_states(so_far: Vector, tile: Vector, zero: float) -> Vector:
    """The least value of each chunk that is more than `zero`."""
    return v.minimum(so_far, min_over_states(v.where(tile > zero, tile, math.inf)))


@inlined
def scatter_clipped(matrix: Any, rows: Any, state: int, tile: Vector, room: Any) -> None:
    """Like `scatter`, dropping the states past the last column. It overwrites the first row of `room`."""
    if state + v.lane_count(tile) // LANES <= matrix.shape[1]:
        scatter(matrix, rows, state, tile)
        return
    v.store(room, 0, 0, tile)
    for offset in range(matrix.shape[1] - state):
        scatter(matrix, rows, state + offset, v.load(room, 0, offset * LANES, v.zeros(LANES)))
