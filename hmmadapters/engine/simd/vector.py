"""Explicit SIMD for Numba: vectors of float64 with arithmetic operators, and a few operations on them.

LLVM lowers a vector to whatever the processor has (AVX-512, AVX2, NEON), and splits those wider than a
register. An argument called `like` only lends its number of lanes. Scalars are spread over the lanes.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any  # a value of _VectorType: it exists only inside kernels
_Typed: TypeAlias = tuple[Any, Callable[..., Any]] | None  # an intrinsic's signature and code generator

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTER_LANES = 8 if "+avx512f" in _FEATURES else 4

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
# Added to a small whole number, this leaves the number plus the bias in the lowest bits.
_BIASED_IN_LOW_BITS = 2.0**_MANTISSA_BITS + _EXPONENT_BIAS


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _constant(element: Any, lanes: int, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, lanes), [value] * lanes)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, _VectorType):
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_constant(_DOUBLE, lanes, 0.0), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, _constant(_INT32, lanes, 0))


def _lanewise(result: Any, kinds: tuple[Any, ...], operation: Callable[..., Any]) -> _Typed:
    """An intrinsic that spreads its scalar arguments, then emits `operation(builder, *vectors)`."""
    lanes = next(kind.lanes for kind in kinds if isinstance(kind, _VectorType))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, kinds, strict=True)
        return operation(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return result(*kinds), emit


def _define_operator(symbol: Any, operation: Callable[..., Any], gives_mask: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        for kind in (left, right):
            if isinstance(kind, _VectorType):
                return _VectorType(types.boolean if gives_mask else kind.dtype, kind.lanes)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, emit = _lanewise(signature.return_type, signature.args, operation)  # type: ignore[misc]
        return emit(context, builder, signature, values)

    type_callable(symbol)(lambda _: result_type)
    for kinds in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(symbol, *kinds)(lower)


# "contract" allows fused multiply-adds and nothing else: infinities and the order of sums are respected.
_define_operator(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define_operator(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), gives_mask=True)
_define_operator(operator.or_, lambda builder, a, b: builder.or_(a, b))
_define_operator(operator.xor, lambda builder, a, b: builder.xor(a, b))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> _Typed:
    """A vector of zeros. `lanes` must be a compile-time constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    count = lanes.literal_value
    return _VectorType(types.float64, count)(lanes), lambda *_: _constant(_DOUBLE, count, 0.0)


@intrinsic
def lane_count(_: Any, like: Any) -> _Typed:
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, like.lanes)


@intrinsic
def lane_numbers(_: Any, like: Any) -> _Typed:
    return like(like), lambda *_: ir.Constant(ir.VectorType(_DOUBLE, like.lanes), list(map(float, range(like.lanes))))


@intrinsic
def splat(_: Any, value: Any, like: Any) -> _Typed:
    return _lanewise(like, (value, like), lambda _, spread, __: spread)


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> _Typed:
    return types.float64(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def with_lane(_: Any, vector: Any, index: Any, value: Any) -> _Typed:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, types.float64), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> _Typed:
    result = _VectorType(types.float64, mask.lanes)
    return _lanewise(result, (mask, chosen, otherwise), lambda builder, *vectors: builder.select(*vectors))


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> _Typed:
    """The larger in each lane; `right` where `left` is NaN."""
    return _lanewise(left, (left, right), _larger)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> _Typed:
    """The smaller in each lane; `right` where `left` is NaN."""
    return _lanewise(left, (left, right), _smaller)


@intrinsic
def floor(_: Any, vector: Any) -> _Typed:
    def operation(builder: Any, value: Any) -> Any:
        name, signature = f"llvm.floor.v{vector.lanes}f64", ir.FunctionType(value.type, [value.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [value])

    return _lanewise(vector, (vector,), operation)


@intrinsic
def any_lane(_: Any, mask: Any) -> _Typed:
    def operation(builder: Any, value: Any) -> Any:
        bits = ir.IntType(mask.lanes)
        return builder.icmp_unsigned("!=", builder.bitcast(value, bits), bits(0))

    return _lanewise(types.boolean, (mask,), operation)


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        picks = (ir.Constant(ir.VectorType(_INT32, half), list(range(at, at + half))) for at in (0, half))
        value = combine(builder, *(builder.shuffle_vector(value, value, pick) for pick in picks))
    return builder.extract_element(value, _INT32(0))


@intrinsic
def lane_sum(_: Any, vector: Any) -> _Typed:
    return _lanewise(types.float64, (vector,), lambda builder, value: _fold(builder, value, ir.IRBuilder.fadd))


@intrinsic
def lane_max(_: Any, vector: Any) -> _Typed:
    return _lanewise(types.float64, (vector,), lambda builder, value: _fold(builder, value, _larger))


@intrinsic
def power_of_two(_: Any, exponent: Any) -> _Typed:
    """2 to a whole number up to 1023. Anything below -1022, and NaN, gives 0."""
    lanes = exponent.lanes

    def operation(builder: Any, value: Any) -> Any:
        clamped = _larger(builder, value, _constant(_DOUBLE, lanes, -_EXPONENT_BIAS))
        biased = builder.fadd(clamped, _constant(_DOUBLE, lanes, _BIASED_IN_LOW_BITS))
        bits = builder.bitcast(biased, ir.VectorType(_INT64, lanes))
        return builder.bitcast(builder.shl(bits, _constant(_INT64, lanes, _MANTISSA_BITS)), value.type)

    return _lanewise(exponent, (exponent,), operation)


@intrinsic
def nearest_power_of_two(_: Any, exponent: Any) -> _Typed:
    """The nearest whole number, and 2 to that power, if it is from -1022 to 1023."""
    lanes, result = exponent.lanes, types.UniTuple(exponent, 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        carrier = _constant(_DOUBLE, lanes, _BIASED_IN_LOW_BITS)
        biased = builder.fadd(values[0], carrier, flags=["contract"])
        bits = builder.shl(
            builder.bitcast(biased, ir.VectorType(_INT64, lanes)), _constant(_INT64, lanes, _MANTISSA_BITS)
        )
        return context.make_tuple(builder, result, [builder.fsub(biased, carrier), builder.bitcast(bits, biased.type)])

    return result(exponent), emit


@intrinsic
def exponent_of(_: Any, vector: Any) -> _Typed:
    """floor(log2) of a positive, normal number; -1023 for 0."""
    lanes = vector.lanes

    def operation(builder: Any, value: Any) -> Any:
        integers = ir.VectorType(_INT64, lanes)
        field = builder.lshr(builder.bitcast(value, integers), _constant(_INT64, lanes, _MANTISSA_BITS))
        carrier = builder.bitcast(_constant(_DOUBLE, lanes, 2.0**_MANTISSA_BITS), integers)
        biased = builder.bitcast(builder.or_(field, carrier), value.type)
        return builder.fsub(biased, _constant(_DOUBLE, lanes, _BIASED_IN_LOW_BITS))

    return _lanewise(vector, (vector,), operation)


def _address(context: Any, builder: Any, kind: Any, place: Any, lanes: int) -> Any:
    """The address of `lanes` values of a matrix with contiguous rows, given (matrix, row, column)."""
    value, row, column = place
    matrix = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        n_rows, n_columns = cgutils.unpack_tuple(builder, matrix.shape)
        cgutils.do_boundscheck(context, builder, row, n_rows)
        for index in (column, builder.add(column, column.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, n_columns)
    row_bytes = builder.mul(row, builder.extract_value(matrix.strides, 0))
    row_start = builder.gep(builder.bitcast(matrix.data, cgutils.voidptr_t), [row_bytes])
    first = builder.gep(builder.bitcast(row_start, matrix.data.type), [column])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), lanes).as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> _Typed:
    """Read from a matrix of `like`'s type of number. Bounds are checked only under NUMBA_BOUNDSCHECK=1."""
    if matrix.dtype != like.dtype or matrix.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, matrix, values[:3], like.lanes), align=1)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> _Typed:
    """Write to a matrix of floats, or of integers of up to 32 bits, converting as needed."""
    if matrix.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value, stored = values[3], ir.VectorType(context.get_data_type(matrix.dtype), vector.lanes)
        if isinstance(matrix.dtype, types.Integer):
            value = builder.trunc(builder.fptosi(value, ir.VectorType(_INT32, vector.lanes)), stored)
        else:
            value = builder.fptrunc(value, stored)
        builder.store(value, _address(context, builder, matrix, values[:3], vector.lanes), align=1)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, vector), emit
