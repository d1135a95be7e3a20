"""Operations on SIMD vectors of small integers, with those of `vector` that serve them too.

64 bytes suit AVX2 and NEON as well as AVX-512, since LLVM splits vectors wider than a register.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lowering import INT32, INT64, Typed, VectorType, address, call, concatenated, lanewise, shuffled, split
from .vector import any_lane, by_sign, lane_max, maximum, minimum, splat, where

__all__ = [
    "TABLE_SIZE",
    "any_lane",
    "lane_max",
    "load",
    "lookup",
    "lowest_bit",
    "mask_bits",
    "maximum",
    "minimum",
    "saturating_add",
    "saturating_subtract",
    "shifted",
    "splat",
    "store",
    "where",
    "zeros",
]

TABLE_SIZE = 16  # the bytes that `lookup` chooses among in one instruction
_NEON, _VBMI = "llvm.aarch64.neon.tbl1.v16i8", "llvm.x86.avx512.permvar.qi.512"


@intrinsic
def saturating_add(_: Any, left: Any, right: Any) -> Typed:
    return by_sign("add.sat", left, right)


@intrinsic
def saturating_subtract(_: Any, left: Any, right: Any) -> Typed:
    return by_sign("sub.sat", left, right)


@intrinsic(prefer_literal=True)
def zeros(_: Any, dtype: Any, lanes: Any) -> Typed:
    """As in `zeros(np.uint8, 64)`. `lanes` must be a compile-time constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = VectorType(dtype.dtype, lanes.literal_value)
    return vector(dtype, lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def shifted(_: Any, vector: Any, before: Any) -> Typed:
    """Each value one lane higher. Lane 0 gets `before`: a scalar, or the last lane of a vector."""
    lanes = range(vector.lanes - 1, 2 * vector.lanes - 1)
    return lanewise(vector, (vector, before), lambda builder, a, b: shuffled(builder, b, a, lanes))


@intrinsic
def mask_bits(_: Any, mask: Any) -> Typed:
    """A mask of up to 64 lanes as a uint64, with lane 0 lowest. It is slow on NEON, so test `any_lane` first."""
    bits = ir.IntType(mask.lanes)
    return lanewise(types.uint64, (mask,), lambda builder, a: builder.zext(builder.bitcast(a, bits), INT64))


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Typed:
    """The number of the lowest bit that is set, and the other bits."""
    result = types.Tuple([types.intp, types.uint64])

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        others = builder.and_(values[0], builder.sub(values[0], INT64(1)))
        return context.make_tuple(builder, result, [builder.cttz(values[0], ir.IntType(1)(1)), others])

    return result(types.uint64), emit


def _byte_shuffle(context: Any, size: int, lanes: int) -> tuple[str | None, int]:
    """The target's widest instruction that picks among bytes, and its lanes. Portable IR has no such operation."""
    triple, _, features = context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return _NEON, 16
    for feature, name, width in (
        ("+avx512vbmi", _VBMI, 64),
        ("+avx512bw", "llvm.x86.avx512.pshuf.b.512", 64),
        ("+avx2", "llvm.x86.avx2.pshuf.b", 32),
        ("+ssse3", "llvm.x86.ssse3.pshuf.b.128", 16),
    ):
        if feature in features.split(",") and width <= lanes and (name != _VBMI or size > TABLE_SIZE):
            return name, width
    return None, TABLE_SIZE


def _picked(builder: Any, name: str | None, table: Any, indices: Any) -> Any:
    size, width = table.type.count, indices.type.count
    if name is None:
        for lane in map(INT32, range(width)):
            value = builder.extract_element(table, builder.extract_element(indices, lane))
            indices = builder.insert_element(indices, value, lane)
        return indices
    if size == TABLE_SIZE or name == _VBMI:
        repeated = shuffled(builder, table, table, [lane % size for lane in range(width)])
        return call(builder, name, indices.type, repeated, indices)
    # A negative index gives 0. From 16 on NEON gives 0 too, but x86 wraps round, which the second half must cancel.
    low, high = split(builder, table, TABLE_SIZE)
    high = high if name == _NEON else builder.xor(low, high)
    above = builder.sub(indices, indices.type([TABLE_SIZE] * width))
    return builder.xor(_picked(builder, name, low, indices), _picked(builder, name, high, above))


@intrinsic
def lookup(_: Any, table: Any, indices: Any) -> Typed:
    """`table[index]` in each lane, for a table of 16 or 32 bytes and at least 16 byte indices, all within it."""
    is_bytes = table.dtype.bitwidth == indices.dtype.bitwidth == 8
    if not is_bytes or table.lanes not in (TABLE_SIZE, 2 * TABLE_SIZE) or indices.lanes < TABLE_SIZE:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name, width = _byte_shuffle(context, table.lanes, indices.lanes)
        parts = split(builder, values[1], width)
        return concatenated(builder, [_picked(builder, name, values[0], part) for part in parts])

    return VectorType(table.dtype, indices.lanes)(table, indices), emit


def _index_type(array: Any, vector: Any) -> Any:
    if array.dtype != vector.dtype or array.layout != "C":
        return None
    return types.intp if array.ndim == 1 else types.UniTuple(types.intp, array.ndim)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, vector: VectorType) -> Any:
    indices = [index] if array_type.ndim == 1 else cgutils.unpack_tuple(builder, index)
    return address(context, builder, array_type, array, indices, vector.lanes)


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Typed:
    """Read along the last axis of a contiguous array of the vector's type, from a number or a tuple of them.

    Bounds are checked only under NUMBA_BOUNDSCHECK=1.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], like), align=1)

    index = _index_type(array, like)
    return None if index is None else (like(array, index, like), emit)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=1)
        return context.get_dummy_value()

    index = _index_type(array, vector)
    return None if index is None else (types.none(array, index, vector), emit)
