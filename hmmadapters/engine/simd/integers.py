"""Explicit SIMD for Numba on small integers: vectors of any integer type, with a power of two of lanes.

`+`, `-`, `&`, `|`, `<<` and `>>` keep the type and wrap around; comparisons give masks, which `&` and `|` combine.
All follow the type's sign. A scalar operand is cast to the type and spread over the lanes. An argument called
`like` only lends its type. LLVM splits vectors wider than a register, so 64 bytes suit AVX2 and NEON too.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_Typed: TypeAlias = tuple[Any, Callable[..., Any]] | None  # an intrinsic's signature and code generator

_INT32 = ir.IntType(32)
TABLE_SIZE = 16  # the bytes that `lookup` chooses among


class _IntegersType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.signed = getattr(dtype, "signed", False)
        super().__init__(f"Integers({dtype}, {lanes})")


@register_model(_IntegersType)
class _IntegersModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _IntegersType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


def _picked(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes)))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _suffix(vector: Any) -> str:
    return f"v{vector.type.count}i{vector.type.element.width}"


def _lanewise(result: Any, kinds: tuple[Any, ...], operation: Callable[..., Any]) -> _Typed:
    """An intrinsic that emits `operation(builder, *vectors)`. Scalars take the type of the last vector."""
    like = [kind for kind in kinds if isinstance(kind, _IntegersType)][-1]

    def spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
        if isinstance(kind, _IntegersType):
            return value
        scalar = context.cast(builder, value, kind, like.dtype)
        first = builder.insert_element(context.get_value_type(like)(None), scalar, _INT32(0))
        return _picked(builder, first, first, [0] * like.lanes)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return operation(builder, *(spread(context, builder, *pair) for pair in zip(values, kinds, strict=True)))

    return result(*kinds), emit


def _common_type(left: Any, right: Any) -> Any:
    """The type of two like vectors, or of a vector and a whole number; None for anything else."""
    kinds = {kind for kind in (left, right) if not isinstance(kind, types.Integer)}
    return kind if len(kinds) == 1 and isinstance(kind := kinds.pop(), _IntegersType) else None


def _define_operator(symbol: Any, operation: Callable[..., Any], gives_mask: bool = False) -> None:
    """`operation(builder, is_signed, left, right)` emits it."""

    def result_type(left: Any, right: Any) -> Any:
        kind = _common_type(left, right)
        return _IntegersType(types.boolean, kind.lanes) if kind is not None and gives_mask else kind

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        signed = _common_type(*signature.args).signed
        typed = _lanewise(signature.return_type, signature.args, lambda _, a, b: operation(builder, signed, a, b))
        return typed and typed[1](context, builder, signature, values)

    type_callable(symbol)(lambda _: result_type)
    for kinds in ((_IntegersType, _IntegersType), (_IntegersType, types.Integer), (types.Integer, _IntegersType)):
        lower_builtin(symbol, *kinds)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, signed, a, b: (builder.icmp_signed if signed else builder.icmp_unsigned)(symbol, a, b)


_define_operator(operator.add, lambda builder, _, a, b: builder.add(a, b))
_define_operator(operator.sub, lambda builder, _, a, b: builder.sub(a, b))
_define_operator(operator.and_, lambda builder, _, a, b: builder.and_(a, b))
_define_operator(operator.or_, lambda builder, _, a, b: builder.or_(a, b))
_define_operator(operator.lshift, lambda builder, _, a, b: builder.shl(a, b))
_define_operator(operator.rshift, lambda builder, signed, a, b: (builder.ashr if signed else builder.lshr)(a, b))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def _signed_or_not(name: str, left: Any, right: Any) -> _Typed:
    """One of LLVM's intrinsics that come in two forms, such as llvm.smax and llvm.umax."""
    if (kind := _common_type(left, right)) is None:
        return None
    stem = f"llvm.{'s' if kind.signed else 'u'}{name}"
    return _lanewise(kind, (left, right), lambda builder, a, b: _call(builder, f"{stem}.{_suffix(a)}", a.type, a, b))


@intrinsic
def saturating_add(_: Any, left: Any, right: Any) -> _Typed:
    return _signed_or_not("add.sat", left, right)


@intrinsic
def saturating_subtract(_: Any, left: Any, right: Any) -> _Typed:
    return _signed_or_not("sub.sat", left, right)


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> _Typed:
    return _signed_or_not("max", left, right)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> _Typed:
    return _signed_or_not("min", left, right)


@intrinsic(prefer_literal=True)
def zeros(_: Any, dtype: Any, lanes: Any) -> _Typed:
    """As in `zeros(np.uint8, 64)`. `lanes` must be a compile-time constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    kind = _IntegersType(dtype.dtype, lanes.literal_value)
    return kind(dtype, lanes), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def splat(_: Any, value: Any, like: Any) -> _Typed:
    return _lanewise(like, (value, like), lambda _, spread, __: spread)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> _Typed:
    """At least one of `chosen` and `otherwise` is a vector."""
    kind = _common_type(chosen, otherwise)
    return kind and _lanewise(kind, (mask, chosen, otherwise), lambda builder, *vectors: builder.select(*vectors))


@intrinsic
def shifted(_: Any, vector: Any, before: Any) -> _Typed:
    """Each value one lane higher. Lane 0 gets `before`: a scalar, or the last lane of a vector."""
    lanes = range(vector.lanes - 1, 2 * vector.lanes - 1)
    return _lanewise(vector, (vector, before), lambda builder, a, b: _picked(builder, b, a, lanes))


@intrinsic
def lane_max(_: Any, vector: Any) -> _Typed:
    stem = f"llvm.vector.reduce.{'s' if vector.signed else 'u'}max"
    return _lanewise(
        vector.dtype, (vector,), lambda builder, a: _call(builder, f"{stem}.{_suffix(a)}", a.type.element, a)
    )


@intrinsic
def any_lane(_: Any, mask: Any) -> _Typed:
    bits = ir.IntType(mask.lanes)
    return _lanewise(
        types.boolean, (mask,), lambda builder, a: builder.icmp_unsigned("!=", builder.bitcast(a, bits), bits(0))
    )


@intrinsic
def mask_bits(_: Any, mask: Any) -> _Typed:
    """A mask of up to 64 lanes as a uint64, with lane 0 lowest. It is slow on NEON, so test `any_lane` first."""
    bits = ir.IntType(mask.lanes)
    return _lanewise(types.uint64, (mask,), lambda builder, a: builder.zext(builder.bitcast(a, bits), ir.IntType(64)))


def _byte_shuffle(context: Any, lanes: int) -> tuple[str | None, int]:
    """The target's widest instruction that picks among 16 bytes, and its lanes. Portable IR has no such operation."""
    triple, _, features = context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return "llvm.aarch64.neon.tbl1.v16i8", 16
    for feature, name, width in (
        ("+avx512bw", "llvm.x86.avx512.pshuf.b.512", 64),
        ("+avx2", "llvm.x86.avx2.pshuf.b", 32),
        ("+ssse3", "llvm.x86.ssse3.pshuf.b.128", 16),
    ):
        if feature in features.split(",") and width <= lanes:
            return name, width
    return None, TABLE_SIZE


@intrinsic
def lookup(_: Any, table: Any, indices: Any) -> _Typed:
    """`table[index]` in each lane, for a table of 16 bytes and at least 16 byte indices, all from 0 to 15."""
    if (table.lanes, table.dtype.bitwidth, indices.dtype.bitwidth) != (TABLE_SIZE, 8, 8) or indices.lanes < TABLE_SIZE:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name, width = _byte_shuffle(context, indices.lanes)
        repeated = _picked(builder, values[0], values[0], [lane % TABLE_SIZE for lane in range(width)])
        parts = []
        for first in range(0, indices.lanes, width):
            part = _picked(builder, values[1], values[1], range(first, first + width))
            if name is not None:
                part = _call(builder, name, part.type, repeated, part)
            else:
                for lane in map(_INT32, range(width)):
                    value = builder.extract_element(repeated, builder.extract_element(part, lane))
                    part = builder.insert_element(part, value, lane)
            parts.append(part)
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [_picked(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
        return parts[0]

    return _IntegersType(table.dtype, indices.lanes)(table, indices), emit


def _index_type(array: Any, vector: Any) -> Any:
    if array.dtype != vector.dtype or array.layout != "C":
        return None
    return types.intp if array.ndim == 1 else types.UniTuple(types.intp, array.ndim)


def _address(context: Any, builder: Any, kind: Any, value: Any, index: Any, vector: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    indices = [index] if kind.ndim == 1 else cgutils.unpack_tuple(builder, index)
    if context.enable_boundscheck:
        last = [*indices[:-1], builder.add(indices[-1], indices[-1].type(vector.lanes - 1))]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kind, array, indices, boundscheck=context.enable_boundscheck)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> _Typed:
    """Read along the last axis of a contiguous array of the vector's type, from a number or a tuple of them.

    Bounds are checked only under NUMBA_BOUNDSCHECK=1.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], like), align=1)

    index = _index_type(array, like)
    return None if index is None else (like(array, index, like), emit)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> _Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=1)
        return context.get_dummy_value()

    index = _index_type(array, vector)
    return None if index is None else (types.none(array, index, vector), emit)
