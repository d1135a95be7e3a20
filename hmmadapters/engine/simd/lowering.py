"""The Numba type of a SIMD vector, its operators, and helpers for the intrinsics that turn vectors into LLVM code.

LLVM lowers a vector to whatever the processor has (AVX-512, AVX2, NEON), and splits those wider than a register.
A scalar operand is cast to the vector's type of number and spread over the lanes. Comparisons give masks, which are
vectors of booleans. Arithmetic on integers keeps their type, follows its sign, and wraps around.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Typed: TypeAlias = tuple[Any, Callable[..., Any]] | None  # an intrinsic's signature and code generator

INT32, INT64 = ir.IntType(32), ir.IntType(64)

_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
_INTEGER_INSTRUCTIONS = {name: name for name in ("add", "sub", "mul", "and_", "or_", "xor")} | {"lshift": "shl"}


class VectorType(types.Type):
    """A subclass may give the operators another meaning, by overriding `emit`. It needs `register_vector_type`."""

    def __init__(self, dtype: Any, lanes: int, name: str = "Vector") -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float, self.is_signed = isinstance(dtype, types.Float), getattr(dtype, "signed", False)
        super().__init__(f"{name}({dtype}, {lanes})")

    def emit(self, context: Any, builder: Any, operation: str, left: Any, right: Any) -> Any:
        """The code of an operation on two vectors, named as in the module `operator`."""
        if operation in _COMPARISONS:
            by_sign = builder.icmp_signed if self.is_signed else builder.icmp_unsigned
            by_order = builder.fcmp_unordered if operation == "ne" else builder.fcmp_ordered
            return (by_order if self.is_float else by_sign)(_COMPARISONS[operation], left, right)
        if self.is_float:  # "contract" allows fused multiply-adds, and respects infinities and the order of sums
            return getattr(builder, _FLOAT_INSTRUCTIONS[operation])(left, right, flags=["contract"])
        if operation == "rshift":
            return (builder.ashr if self.is_signed else builder.lshr)(left, right)
        return getattr(builder, _INTEGER_INSTRUCTIONS[operation])(left, right)


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def register_vector_type(vector_type: type[VectorType]) -> None:
    register_model(vector_type)(_VectorModel)


def common_type(*operands: Any) -> Any:
    """The type of the vectors among the operands. None unless they have one, to which the scalars can be cast."""
    vectors = {each for each in operands if isinstance(each, VectorType)}
    if len(vectors) != 1:
        return None
    vector = vectors.pop()
    allowed = (VectorType, types.Number if vector.is_float else types.Integer)
    return vector if all(isinstance(each, allowed) for each in operands) else None


def spread(context: Any, builder: Any, value: Any, value_type: Any, like: VectorType) -> Any:
    """A scalar in every lane. A vector stays as it is."""
    if isinstance(value_type, VectorType):
        return value
    scalar = context.cast(builder, value, value_type, like.dtype)
    first = builder.insert_element(context.get_value_type(like)(None), scalar, INT32(0))
    return shuffled(builder, first, first, [0] * like.lanes)


def lanewise(result: Any, operands: tuple[Any, ...], operation: Callable[..., Any], like: Any = None) -> Typed:
    """An intrinsic that emits `operation(builder, *vectors)`. Scalars take the type `like`, or the last vector's."""
    like = like or [each for each in operands if isinstance(each, VectorType)][-1]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, operands, strict=True)
        return operation(builder, *(spread(context, builder, value, each, like) for value, each in pairs))

    return result(*operands), emit


def shuffled(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    """The given lanes of two vectors laid end to end."""
    picks = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(picks))(picks))


def concatenated(builder: Any, parts: list[Any]) -> Any:
    """One vector from a power of two of equal parts."""
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [shuffled(builder, parts[at], parts[at + 1], lanes) for at in range(0, len(parts), 2)]
    return parts[0]


def split(builder: Any, vector: Any, size: int) -> list[Any]:
    return [shuffled(builder, vector, vector, range(at, at + size)) for at in range(0, vector.type.count, size)]


def folded(builder: Any, vector: Any, combine: Callable[..., Any], size: int = 1) -> Any:
    """Combine a vector's halves until `size` lanes are left."""
    while vector.type.count > size:
        vector = combine(builder, *split(builder, vector, vector.type.count // 2))
    return vector


def call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call one of LLVM's own intrinsics."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values, **options)


def suffix(vector: Any) -> str:
    """What the name of such an intrinsic ends with, as in llvm.floor.v8f64."""
    return f"v{vector.type.count}{vector.type.element.intrinsic_name}"


def fenced(builder: Any, vector: Any) -> Any:
    """The same vector, of float64 or of integers, but the optimiser cannot see where it came from."""
    bits = getattr(vector.type.element, "width", 64) * vector.type.count
    floats = builder.bitcast(vector, ir.VectorType(ir.DoubleType(), bits // 64))
    return builder.bitcast(call(builder, f"llvm.arithmetic.fence.{suffix(floats)}", floats.type, floats), vector.type)


def larger(builder: Any, left: Any, right: Any) -> Any:
    """Of floats; `right` where `left` is NaN."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def address(context: Any, builder: Any, array_type: Any, array: Any, indices: Any, lanes: int) -> Any:
    """The address of `lanes` values along the last axis of a contiguous array. NUMBA_BOUNDSCHECK=1 checks it."""
    array = context.make_array(array_type)(context, builder, array)
    *outer, last = indices
    if context.enable_boundscheck:
        for index in (last, builder.add(last, last.type(lanes - 1))):
            cgutils.get_item_pointer(context, builder, array_type, array, [*outer, index], boundscheck=True)
    row = builder.bitcast(array.data, cgutils.voidptr_t)
    for axis, index in enumerate(outer):
        row = builder.gep(row, [builder.mul(index, builder.extract_value(array.strides, axis))])
    first = builder.gep(builder.bitcast(row, array.data.type), [last])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(array_type.dtype), lanes).as_pointer())


def _define_operator(name: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        vector = common_type(left, right)
        return VectorType(types.boolean, vector.lanes) if vector is not None and name in _COMPARISONS else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, pairs = common_type(*signature.args), zip(values, signature.args, strict=True)
        return vector.emit(context, builder, name, *(spread(context, builder, *pair, vector) for pair in pairs))

    type_callable(getattr(operator, name))(lambda _: result_type)
    for operands in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(getattr(operator, name), *operands)(lower)


register_vector_type(VectorType)
for _name in {**_COMPARISONS, **_FLOAT_INSTRUCTIONS, **_INTEGER_INSTRUCTIONS, "rshift": ""}:
    _define_operator(_name)
