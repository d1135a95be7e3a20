"""Vectors over a semiring. `*` follows one step with another, and `+` joins alternatives, whatever the semiring.

| Name   | A lane holds          | `+` is      |
|--------|-----------------------|-------------|
| SINGLE | a scaled float32      | a sum       |
| SCALED | a scaled float64      | a sum       |
| LOGS   | a log                 | a sum       |
| BEST   | a log                 | the maximum |
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..compiling import inlined
from ..simd import vector as v
from ..simd.elementary import split_exp, split_log
from ..simd.vector import _larger, _Typed, _VectorType

SINGLE, SCALED, LOGS, BEST = range(4)
DOUBLE_LANES = 8
LANES = (2 * DOUBLE_LANES, DOUBLE_LANES, DOUBLE_LANES, DOUBLE_LANES)  # by semiring: 64 bytes

_INT32 = ir.IntType(32)


class _WeightsType(types.Type):
    def __init__(self, semiring: int) -> None:
        self.semiring, self.lanes = semiring, LANES[semiring]
        self.dtype = types.float32 if semiring == SINGLE else types.float64
        super().__init__(f"Weights({semiring})")


@register_model(_WeightsType)
class _WeightsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, weights: _WeightsType) -> None:
        super().__init__(manager, weights, ir.VectorType(manager.lookup(weights.dtype).get_value_type(), weights.lanes))


@inlined
def _exp(logs: Any) -> Any:
    mantissa, exponent = split_exp(logs)
    return mantissa * v.power_of_two(exponent)


def _log_of_sum(left: Any, right: Any) -> Any:
    high = v.maximum(left, right)
    return high + split_log(1.0 + _exp(v.minimum(left, right) - high), v.splat(0.0, high))


def _plus(context: Any, builder: Any, weights: _WeightsType, left: Any, right: Any) -> Any:
    if weights.semiring == LOGS:
        plain = _VectorType(types.float64, weights.lanes)
        return context.compile_internal(builder, _log_of_sum, plain(plain, plain), [left, right])
    return _larger(builder, left, right) if weights.semiring == BEST else builder.fadd(left, right, flags=["contract"])


def _times(_: Any, builder: Any, weights: _WeightsType, left: Any, right: Any) -> Any:
    return builder.fadd(left, right) if weights.semiring >= LOGS else builder.fmul(left, right, flags=["contract"])


def _define_operator(symbol: Any, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, _WeightsType) and a == b else None)
    lower_builtin(symbol, _WeightsType, _WeightsType)(
        lambda context, builder, signature, values: emit(context, builder, signature.return_type, *values)
    )


_define_operator(operator.add, _plus)
_define_operator(operator.mul, _times)


def _nothing(context: Any, weights: _WeightsType) -> Any:
    return context.get_value_type(weights)([-math.inf if weights.semiring >= LOGS else 0.0] * weights.lanes)


def _picked(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(list(lanes)))


@intrinsic(prefer_literal=True)
def nothing(_: Any, semiring: Any) -> _Typed:
    """The weight of no path. `semiring` must be a compile-time constant."""
    if not isinstance(semiring, types.IntegerLiteral):
        return None
    weights = _WeightsType(semiring.literal_value)
    return weights(semiring), lambda context, *_: _nothing(context, weights)


@intrinsic
def holds_logs(_: Any, like: Any) -> _Typed:
    return types.boolean(like), lambda context, *_: context.get_constant(types.boolean, like.semiring >= LOGS)


@intrinsic
def spread(_: Any, value: Any, like: Any) -> _Typed:
    """A number that is already in the semiring's form, in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        one = builder.insert_element(values[1], context.cast(builder, values[0], value, like.dtype), _INT32(0))
        return _picked(builder, one, one, [0] * like.lanes)

    return like(value, like), emit


@intrinsic
def first_lane(_: Any, weights: Any) -> _Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.cast(builder, builder.extract_element(values[0], _INT32(0)), weights.dtype, types.float64)

    return types.float64(weights), emit


@intrinsic(prefer_literal=True)
def raised(_: Any, weights: Any, by: Any) -> _Typed:
    """Each weight `by` lanes higher, with nothing in the lowest."""
    if not isinstance(by, types.IntegerLiteral):
        return None
    lanes = range(weights.lanes - by.literal_value, 2 * weights.lanes - by.literal_value)
    return weights(weights, by), lambda context, builder, _, values: _picked(
        builder, _nothing(context, weights), values[0], lanes
    )


@intrinsic
def flipped(_: Any, weights: Any) -> _Typed:
    lanes = range(weights.lanes)[::-1]
    return weights(weights), lambda _, builder, __, values: _picked(builder, values[0], values[0], lanes)


@intrinsic
def joined(_: Any, weights: Any) -> _Typed:
    """The `+` of all lanes, in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total = values[0]
        for bit in range(weights.lanes.bit_length() - 1):
            partners = _picked(builder, total, total, [lane ^ 1 << bit for lane in range(weights.lanes)])
            total = _plus(context, builder, weights, total, partners)
        return total

    return weights(weights), emit


@intrinsic
def _as_vector(_: Any, weights: Any) -> _Typed:
    return _VectorType(weights.dtype, weights.lanes)(weights), lambda _, __, ___, values: values[0]


@inlined
def probabilities(weights: Any) -> Any:
    """As an ordinary vector."""
    return _exp(_as_vector(weights)) if holds_logs(weights) else _as_vector(weights)


@inlined
def of_log(log: float, like: Any) -> Any:
    return spread(log if holds_logs(like) else math.exp(log), like)
