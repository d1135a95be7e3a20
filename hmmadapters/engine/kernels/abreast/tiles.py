"""Move numbers between the rows of a matrix and a tile: one long vector of a few states by LANES stretches.

Lane `state * LANES + stretch` holds one state of one stretch. LLVM keeps a tile in up to eight registers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...simd.vector import _INT32, _INT64, REGISTER_LANES, _address, _larger, _smaller, _spread, _Typed, _VectorType

LANES = 2 * REGISTER_LANES  # with four states, eight sums that need not wait for each other
_BY_STRETCH = _VectorType(types.float64, LANES)
_PLACES = types.UniTuple(types.intp, LANES)


def _picked(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes)))


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [_picked(builder, parts[at], parts[at + 1], lanes) for at in range(0, len(parts), 2)]
    return parts[0]


def _split(builder: Any, value: Any, size: int) -> list[Any]:
    return [_picked(builder, value, value, range(at, at + size)) for at in range(0, value.type.count, size)]


def _transposed(builder: Any, value: Any, into_tile: bool) -> Any:
    """By rounds of perfect shuffles, each of which takes one instruction a register."""
    count, half = value.type.count, value.type.count // 2
    dealt = [*range(0, count, 2), *range(1, count, 2)]
    riffled = [at // 2 + at % 2 * half for at in range(count)]
    for _ in range((count // LANES).bit_length() - 1):
        value = _picked(builder, value, value, dealt if into_tile else riffled)
    return value


@intrinsic
def places(_: Any, step: Any, stride: Any, last: Any) -> _Typed:
    """Each stretch's position at a step. The first stretch is held at 0 or more, and the last at `last` or less."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        step, stride, last = values
        each = [builder.add(step, builder.mul(stride, _INT64(stretch))) for stretch in range(LANES)]
        each[0] = builder.select(builder.icmp_signed("<", step, _INT64(0)), _INT64(0), step)
        each[-1] = builder.select(builder.icmp_signed(">", each[-1], last), last, each[-1])
        return context.make_tuple(builder, _PLACES, each)

    return _PLACES(types.intp, types.intp, types.intp), emit


@intrinsic
def taken(_: Any, array: Any, indices: Any) -> _Typed:
    """array[indices], for a vector of unsigned integers."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        made, each = context.make_array(array)(context, builder, values[0]), cgutils.unpack_tuple(builder, values[1])
        checked = {"boundscheck": context.enable_boundscheck}
        addresses = [cgutils.get_item_pointer(context, builder, array, made, [index], **checked) for index in each]
        return context.make_tuple(builder, _PLACES, [builder.zext(builder.load(at), _INT64) for at in addresses])

    return _PLACES(array, indices), emit


@intrinsic
def gather(_: Any, matrix: Any, rows: Any, column: Any, like: Any) -> _Typed:
    """A tile from a few columns of a float64 matrix, with a row for each stretch."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        starts = [(values[0], row, values[2]) for row in cgutils.unpack_tuple(builder, values[1])]
        parts = [builder.load(_address(context, builder, matrix, at, like.lanes // LANES), align=8) for at in starts]
        return _transposed(builder, _joined(builder, parts), into_tile=True)

    return like(matrix, rows, types.intp, like), emit


@intrinsic
def scatter(_: Any, matrix: Any, rows: Any, column: Any, tile: Any) -> _Typed:
    """The reverse of `gather`, into floats of any size."""
    size = tile.lanes // LANES

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = _split(builder, _transposed(builder, values[3], into_tile=False), size)
        for row, part in zip(cgutils.unpack_tuple(builder, values[1]), parts, strict=True):
            address = _address(context, builder, matrix, (values[0], row, values[2]), size)
            builder.store(builder.fptrunc(part, address.type.pointee), address, align=1)
        return context.get_dummy_value()

    return types.none(matrix, rows, types.intp, tile), emit


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> _Typed:
    """Ask for the cache line of a cell, which need not exist."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        made = context.make_array(matrix)(context, builder, values[0])
        in_first_row = builder.bitcast(builder.gep(made.data, [values[2]]), cgutils.voidptr_t)
        address = builder.gep(in_first_row, [builder.mul(values[1], builder.extract_value(made.strides, 0))])
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])  # data, to be read, into the second cache
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp), emit


@intrinsic
def gather_block(_: Any, matrix: Any, first: Any, like: Any) -> _Typed:
    """`gather` from the rows that start at `first`, in a matrix that is exactly one tile wide."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, matrix, (*values[:2], _INT64(0)), like.lanes // LANES)
        block = builder.load(builder.bitcast(address, values[2].type.as_pointer()), align=8)
        return _transposed(builder, block, into_tile=True)

    return like(matrix, types.intp, like), emit


@intrinsic
def scatter_block(_: Any, matrix: Any, first: Any, tile: Any) -> _Typed:
    """The reverse of `gather_block`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, matrix, (*values[:2], _INT64(0)), tile.lanes // LANES)
        block = _transposed(builder, values[2], into_tile=False)
        builder.store(block, builder.bitcast(address, block.type.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, tile), emit


@intrinsic
def for_all_stretches(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> _Typed:
    """A tile from a number for each state."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = []
        for state in range(like.lanes // LANES):
            address = _address(context, builder, matrix, (*values[:2], builder.add(values[2], _INT64(state))), 1)
            number = builder.load(builder.bitcast(address, ir.DoubleType().as_pointer()))
            parts.append(_spread(context, builder, number, types.float64, LANES))
        return _joined(builder, parts)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def for_all_states(_: Any, vector: Any, like: Any) -> _Typed:
    """A tile from a number for each stretch."""
    return like(vector, like), lambda _, builder, __, values: _joined(builder, [values[0]] * (like.lanes // LANES))


def _over_states(combine: Callable[..., Any]) -> Any:
    def fold(_: Any, tile: Any) -> _Typed:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            value = values[0]
            while value.type.count > LANES:
                value = combine(builder, *_split(builder, value, value.type.count // 2))
            return value

        return _BY_STRETCH(tile), emit

    return intrinsic(fold)


sum_over_states, max_over_states, min_over_states = map(_over_states, (ir.IRBuilder.fadd, _larger, _smaller))


@intrinsic
def sum_over_stretches(_: Any, tile: Any) -> _Typed:
    size = tile.lanes // LANES

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        value = values[0]
        while (count := value.type.count) > size:
            value = builder.fadd(*(_picked(builder, value, value, range(first, count, 2)) for first in (0, 1)))
        return value

    return _VectorType(types.float64, size)(tile), emit
