"""Vectors over a semiring. `*` follows one step with another, and `+` joins alternatives, whatever the semiring.

| Name   | A lane holds          | `+` is      |
|--------|-----------------------|-------------|
| SINGLE | a scaled float32      | a sum       |
| SCALED | a scaled float64      | a sum       |
| LOGS   | a log                 | a sum       |
| BEST   | a log                 | the maximum |
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..compiling import inlined
from ..simd import vector as v
from ..simd.elementary import split_exp, split_log
from ..simd.lowering import Typed, VectorType, larger, register_vector_type, shuffled

SINGLE, SCALED, LOGS, BEST = range(4)
DOUBLE_LANES = 8
LANES = (2 * DOUBLE_LANES, DOUBLE_LANES, DOUBLE_LANES, DOUBLE_LANES)  # by semiring: 64 bytes


class _WeightsType(VectorType):
    def __init__(self, semiring: int) -> None:
        self.semiring = semiring
        super().__init__(types.float32 if semiring == SINGLE else types.float64, LANES[semiring], f"Weights{semiring}")

    def emit(self, context: Any, builder: Any, operation: str, left: Any, right: Any) -> Any:
        if self.semiring < LOGS:
            return super().emit(context, builder, operation, left, right)
        if operation == "mul":
            return builder.fadd(left, right)
        if self.semiring == BEST:
            return larger(builder, left, right)
        plain = VectorType(self.dtype, self.lanes)
        return context.compile_internal(builder, _log_of_sum, plain(plain, plain), [left, right])

    def zero(self, context: Any) -> Any:
        return context.get_value_type(self)([-math.inf if self.semiring >= LOGS else 0.0] * self.lanes)


register_vector_type(_WeightsType)


@inlined
def _exp(logs: Any) -> Any:
    mantissa, exponent = split_exp(logs)
    return mantissa * v.power_of_two(exponent)


def _log_of_sum(left: Any, right: Any) -> Any:
    high = v.maximum(left, right)
    return high + split_log(1.0 + _exp(v.minimum(left, right) - high), v.splat(0.0, high))


@intrinsic(prefer_literal=True)
def nothing(_: Any, semiring: Any) -> Typed:
    """The weight of no path. `semiring` must be a compile-time constant."""
    if not isinstance(semiring, types.IntegerLiteral):
        return None
    weights = _WeightsType(semiring.literal_value)
    return weights(semiring), lambda context, *_: weights.zero(context)


@intrinsic
def holds_logs(_: Any, like: Any) -> Typed:
    return types.boolean(like), lambda context, *_: context.get_constant(types.boolean, like.semiring >= LOGS)


@intrinsic
def flipped(_: Any, weights: Any) -> Typed:
    lanes = range(weights.lanes)[::-1]
    return weights(weights), lambda _, builder, __, values: shuffled(builder, values[0], values[0], lanes)


@intrinsic
def joined(_: Any, weights: Any) -> Typed:
    """The `+` of all lanes, in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total = values[0]
        for bit in range(weights.lanes.bit_length() - 1):
            partners = shuffled(builder, total, total, [lane ^ 1 << bit for lane in range(weights.lanes)])
            total = weights.emit(context, builder, "add", total, partners)
        return total

    return weights(weights), emit


@intrinsic
def _as_vector(_: Any, weights: Any) -> Typed:
    return VectorType(weights.dtype, weights.lanes)(weights), lambda _, __, ___, values: values[0]


@inlined
def first_lane(weights: Any) -> float:
    return np.float64(v.lane(weights, 0))


@inlined
def probabilities(weights: Any) -> Any:
    """As an ordinary vector."""
    return _exp(_as_vector(weights)) if holds_logs(weights) else _as_vector(weights)


@inlined
def of_log(log: float, like: Any) -> Any:
    return v.splat(log if holds_logs(like) else math.exp(log), like)
