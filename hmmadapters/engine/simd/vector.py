"""Operations on SIMD vectors inside kernels. `lowering` defines their type and their operators.

Vectors are of float64, but most operations here also take those of `integers`. An argument called `like` only lends
its type.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from .lowering import (
    INT32,
    INT64,
    Typed,
    VectorType,
    address,
    call,
    common_type,
    concatenated,
    fenced,
    folded,
    lanewise,
    larger,
    shuffled,
    smaller,
    suffix,
)

Vector: TypeAlias = Any  # a value of VectorType: it exists only inside kernels

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTER_LANES = 8 if "+avx512f" in _FEATURES else 4

_DOUBLE = ir.DoubleType()
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
# Added to a small whole number, this leaves the number plus the bias in the lowest bits.
_BIASED_IN_LOW_BITS = 2.0**_MANTISSA_BITS + _EXPONENT_BIAS


def _constant(element: Any, lanes: int, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, lanes), [value] * lanes)


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Typed:
    """A vector of zeros. `lanes` must be a compile-time constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    count = lanes.literal_value
    return VectorType(types.float64, count)(lanes), lambda *_: _constant(_DOUBLE, count, 0.0)


@intrinsic
def lane_count(_: Any, like: Any) -> Typed:
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, like.lanes)


@intrinsic
def lane_numbers(_: Any, like: Any) -> Typed:
    return like(like), lambda *_: ir.Constant(ir.VectorType(_DOUBLE, like.lanes), list(map(float, range(like.lanes))))


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Typed:
    return lanewise(like, (value, like), lambda _, spread, __: spread)


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Typed:
    return vector.dtype(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def with_lane(_: Any, vector: Any, index: Any, value: Any) -> Typed:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, vector.dtype), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Typed:
    """Two scalars give a vector of float64."""
    result = common_type(chosen, otherwise) or VectorType(types.float64, mask.lanes)
    return lanewise(result, (mask, chosen, otherwise), ir.IRBuilder.select, like=result)


def by_sign(name: str, left: Any, right: Any) -> Typed:
    """One of LLVM's intrinsics for integers that come in two forms, such as llvm.smax and llvm.umax."""
    if (vector := common_type(left, right)) is None:
        return None
    stem = f"llvm.{'s' if vector.is_signed else 'u'}{name}"
    return lanewise(vector, (left, right), lambda builder, a, b: call(builder, f"{stem}.{suffix(a)}", a.type, a, b))


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Typed:
    """The larger in each lane; `right` where `left` is NaN."""
    vector = common_type(left, right)
    return lanewise(vector, (left, right), larger) if vector and vector.is_float else by_sign("max", left, right)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Typed:
    """The smaller in each lane; `right` where `left` is NaN."""
    vector = common_type(left, right)
    return lanewise(vector, (left, right), smaller) if vector and vector.is_float else by_sign("min", left, right)


@intrinsic
def add_beside_maximum(_: Any, left: Any, right: Any) -> Typed:
    """left + right. From Zen 3 on, sums and maxima compete, so the sum is left to the idle multiply-add units."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if context.codegen().magic_tuple()[1] not in ("znver3", "znver4", "znver5"):
            return builder.fadd(*values)
        one = concatenated(builder, [fenced(builder, _constant(_DOUBLE, 2, 1.0))] * (left.lanes // 2))
        return call(builder, f"llvm.fma.{suffix(one)}", one.type, values[0], one, values[1])

    return left(left, left), emit


@intrinsic
def floor(_: Any, vector: Any) -> Typed:
    return lanewise(vector, (vector,), lambda builder, a: call(builder, f"llvm.floor.{suffix(a)}", a.type, a))


@intrinsic(prefer_literal=True)
def moved(_: Any, vector: Any, distance: Any, filler: Any) -> Typed:
    """Each value a constant number of lanes higher, or lower if negative. Vacated lanes keep the vector `filler`."""
    if not isinstance(distance, types.IntegerLiteral):
        return None
    sources = [lane - distance.literal_value for lane in range(vector.lanes)]
    picks = [source if 0 <= source < vector.lanes else vector.lanes + lane for lane, source in enumerate(sources)]

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return shuffled(builder, values[0], values[2], picks)

    return vector(vector, distance, vector), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Typed:
    def operation(builder: Any, value: Any) -> Any:
        bits = ir.IntType(mask.lanes)
        return builder.icmp_unsigned("!=", builder.bitcast(value, bits), bits(0))

    return lanewise(types.boolean, (mask,), operation)


@intrinsic
def rarely(_: Any, condition: Any) -> Typed:
    """Marks a branch that is seldom taken, so that LLVM neither does its work in advance nor keeps registers for it."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return call(builder, "llvm.expect.i1", values[0].type, values[0], values[0].type(0))

    return types.boolean(types.boolean), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Typed:
    def operation(builder: Any, value: Any) -> Any:
        return builder.extract_element(folded(builder, value, ir.IRBuilder.fadd), INT32(0))

    return lanewise(vector.dtype, (vector,), operation)


@intrinsic
def lane_max(_: Any, vector: Any) -> Typed:
    def operation(builder: Any, value: Any) -> Any:
        if vector.is_float:
            return builder.extract_element(folded(builder, value, larger), INT32(0))
        name = f"llvm.vector.reduce.{'s' if vector.is_signed else 'u'}max.{suffix(value)}"
        return call(builder, name, value.type.element, value)

    return lanewise(vector.dtype, (vector,), operation)


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Typed:
    """2 to a whole number up to 1023. Anything below -1022, and NaN, gives 0."""
    lanes = exponent.lanes

    def operation(builder: Any, value: Any) -> Any:
        clamped = larger(builder, value, _constant(_DOUBLE, lanes, -_EXPONENT_BIAS))
        biased = builder.fadd(clamped, _constant(_DOUBLE, lanes, _BIASED_IN_LOW_BITS))
        bits = builder.bitcast(biased, ir.VectorType(INT64, lanes))
        return builder.bitcast(builder.shl(bits, _constant(INT64, lanes, _MANTISSA_BITS)), value.type)

    return lanewise(exponent, (exponent,), operation)


@intrinsic
def nearest_power_of_two(_: Any, exponent: Any) -> Typed:
    """The nearest whole number, and 2 to that power, if it is from -1022 to 1023."""
    lanes, result = exponent.lanes, types.UniTuple(exponent, 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        carrier = _constant(_DOUBLE, lanes, _BIASED_IN_LOW_BITS)
        biased = builder.fadd(values[0], carrier, flags=["contract"])
        bits = builder.shl(
            builder.bitcast(biased, ir.VectorType(INT64, lanes)), _constant(INT64, lanes, _MANTISSA_BITS)
        )
        return context.make_tuple(builder, result, [builder.fsub(biased, carrier), builder.bitcast(bits, biased.type)])

    return result(exponent), emit


@intrinsic
def exponent_of(_: Any, vector: Any) -> Typed:
    """floor(log2) of a positive, normal number; -1023 for 0."""
    lanes = vector.lanes

    def operation(builder: Any, value: Any) -> Any:
        integers = ir.VectorType(INT64, lanes)
        field = builder.lshr(builder.bitcast(value, integers), _constant(INT64, lanes, _MANTISSA_BITS))
        carrier = builder.bitcast(_constant(_DOUBLE, lanes, 2.0**_MANTISSA_BITS), integers)
        biased = builder.bitcast(builder.or_(field, carrier), value.type)
        return builder.fsub(biased, _constant(_DOUBLE, lanes, _BIASED_IN_LOW_BITS))

    return lanewise(vector, (vector,), operation)


@intrinsic
def inverse_power_of_two(_: Any, vector: Any) -> Typed:
    """2 to minus `exponent_of`, for numbers from 0 to 2**1023, in two quick steps."""
    lanes = vector.lanes

    def operation(builder: Any, value: Any) -> Any:
        bits = builder.bitcast(value, ir.VectorType(INT64, lanes))
        field = builder.and_(bits, _constant(INT64, lanes, (2 * _EXPONENT_BIAS + 1) << _MANTISSA_BITS))
        negated = builder.sub(_constant(INT64, lanes, 2 * _EXPONENT_BIAS << _MANTISSA_BITS), field)
        return builder.bitcast(negated, value.type)

    return lanewise(vector, (vector,), operation)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> Typed:
    """Read from a matrix of `like`'s type of number. Bounds are checked only under NUMBA_BOUNDSCHECK=1."""
    if matrix.dtype != like.dtype or matrix.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(address(context, builder, matrix, values[0], values[1:3], like.lanes), align=1)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def gathered(_: Any, matrix: Any, row: Any, columns: Any, first: Any, like: Any) -> Typed:
    """matrix[row, columns[first + lane]] in each lane, or the lane of `like` where that column is negative."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def number(array: Any, value: Any, *indices: Any) -> Any:
            single = builder.load(address(context, builder, array, value, indices, 1), align=1)
            return builder.extract_element(single, INT32(0))

        picks = builder.load(address(context, builder, columns, values[2], values[3:4], like.lanes), align=1)
        vector = values[4]
        for lane in range(like.lanes):
            column = builder.sext(number(columns, values[2], builder.add(values[3], INT64(lane))), INT64)
            column = builder.select(builder.icmp_signed("<", column, INT64(0)), INT64(0), column)
            vector = builder.insert_element(vector, number(matrix, values[0], values[1], column), INT32(lane))
        return builder.select(builder.icmp_signed("<", picks, picks.type(None)), values[4], vector)

    return like(matrix, types.intp, columns, types.intp, like), emit


def _converted(context: Any, builder: Any, value: Any, vector: VectorType, dtype: Any) -> Any:
    wanted = ir.VectorType(context.get_data_type(dtype), vector.lanes)
    if isinstance(dtype, types.Float):
        return builder.fptrunc(value, wanted) if vector.is_float else builder.sitofp(value, wanted)
    if vector.is_float:
        value = builder.fptosi(value, ir.VectorType(INT32, vector.lanes))
    return (builder.trunc if value.type.element.width > dtype.bitwidth else builder.sext)(value, wanted)


@intrinsic
def converted(_: Any, vector: Any, like: Any) -> Typed:
    """To another type of number. Floats become integers of up to 32 bits."""
    return like(vector, like), lambda context, builder, _, values: _converted(
        context, builder, values[0], vector, like.dtype
    )


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Typed:
    """Write to a matrix, converting as needed."""
    if matrix.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value = _converted(context, builder, values[3], vector, matrix.dtype)
        builder.store(value, address(context, builder, matrix, values[0], values[1:3], vector.lanes), align=1)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, vector), emit
