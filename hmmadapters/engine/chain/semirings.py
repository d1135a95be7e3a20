"""The three semirings that the recursions run in. A value holds one vector of states.

`Scaled` is plain arithmetic: it is fast, and knows when it might underflow. `Wide` has an exponent for each state, and
cannot underflow. `Best` is max-plus on logs, which turns the forward recursion into Viterbi's.

In memory, a row of numbers has `PLANES` runs of float64: `Wide` keeps its exponents after its mantissas.
A whole column also shares a whole-number `scale`, kept by the recursion: exact, so nothing drifts.
"""

import math
from functools import wraps
from typing import Any, NamedTuple, Self, TypeAlias

from numba import types
from numba.extending import overload_method

from ..compiling import INLINED, inlined
from ..simd import vector as v
from ..simd.elementary import LOG_2, split_log
from ..simd.vector import Vector

# Every nonzero Scaled operand lies between these. No formula multiplies more than three of them, or
# divides by more than such a product, so every result is a normal float64 with full precision.
FLOOR, CEILING = 2.0**-300, 2.0**32
# How far a Wide exponent or a Best score may lead or trail its column's scale, at the top of the column.
_SLACK = 64.0


class Scaled(NamedTuple):
    """Plain probabilities."""

    value: Vector

    @staticmethod
    @inlined
    def zero(like: Vector) -> "Scaled":
        return Scaled(like)

    def load(self, matrix: Any, row: int, column: int) -> "Scaled":
        return Scaled(v.load(matrix, row, column, self.value))

    def store(self, matrix: Any, row: int, column: int) -> None:
        v.store(matrix, row, column, self.value)

    def spread_lane(self, state: int) -> "Scaled":
        return Scaled(v.splat(v.lane(self.value, state), self.value))

    def spread_stored(self, matrix: Any, row: int, state: int) -> "Scaled":
        return Scaled(v.splat(matrix[row, state], self.value))

    def times(self, other: Self) -> "Scaled":
        return Scaled(self.value * other.value)

    def plus(self, other: Self) -> "Scaled":
        return Scaled(self.value + other.value)

    def inverse_sum(self) -> "Scaled":
        return Scaled(v.splat(1.0 / v.lane_sum(self.value), self.value))

    def health(self) -> tuple[bool, bool]:
        """Whether some lane is of a usable size, and whether some lane is of a dangerous one."""
        usable = self.value > FLOOR
        return v.any_lane(usable), v.any_lane((usable ^ (self.value > 0.0)) | (self.value > CEILING))

    def magnitude(self) -> float:
        """The scale that would bring the largest lane near one; -inf if all are zero."""
        return v.lane_max(v.where(self.value > 0.0, v.exponent_of(self.value), -math.inf))

    def rescaled(self, scale: float) -> "Scaled":
        return Scaled(self.value * v.power_of_two(v.splat(-scale, self.value)))

    def log(self, scale: float) -> Vector:
        return split_log(self.value, v.splat(scale, self.value))

    def plain(self) -> Vector:
        return self.value


class Wide(NamedTuple):
    """mantissa * 2**exponent, with an exponent for each state. Zero is (0, -inf).

    Mantissas start at 1 or more and only grow, so the term with the largest exponent leads every sum.
    """

    mantissa: Vector
    exponent: Vector

    @staticmethod
    @inlined
    def zero(like: Vector) -> "Wide":
        return Wide(like, v.splat(-math.inf, like))

    def load(self, matrix: Any, row: int, column: int) -> "Wide":
        like, plane = self.mantissa, matrix.shape[1] >> 1
        return Wide(v.load(matrix, row, column, like), v.load(matrix, row, plane + column, like))

    def store(self, matrix: Any, row: int, column: int) -> None:
        v.store(matrix, row, column, self.mantissa)
        v.store(matrix, row, (matrix.shape[1] >> 1) + column, self.exponent)

    def spread_lane(self, state: int) -> "Wide":
        like = self.mantissa
        return Wide(v.splat(v.lane(self.mantissa, state), like), v.splat(v.lane(self.exponent, state), like))

    def spread_stored(self, matrix: Any, row: int, state: int) -> "Wide":
        like, plane = self.mantissa, matrix.shape[1] >> 1
        return Wide(v.splat(matrix[row, state], like), v.splat(matrix[row, plane + state], like))

    def times(self, other: Self) -> "Wide":
        return Wide(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def plus(self, other: Self) -> "Wide":
        top = v.maximum(self.exponent, other.exponent)
        left, right = v.power_of_two(self.exponent - top), v.power_of_two(other.exponent - top)
        return Wide(self.mantissa * left + other.mantissa * right, top)

    def inverse_sum(self) -> "Wide":
        top = v.lane_max(self.exponent)
        total = v.lane_sum(self.mantissa * v.power_of_two(self.exponent - top))
        return Wide(v.splat(1.0 / total, self.mantissa), v.splat(-top, self.mantissa))

    def health(self) -> tuple[bool, bool]:
        return v.any_lane(self.exponent > -_SLACK), v.any_lane((self.mantissa > CEILING) | (self.exponent > _SLACK))

    def magnitude(self) -> float:
        return v.lane_max(self.exponent + v.exponent_of(self.mantissa))

    def rescaled(self, scale: float) -> "Wide":
        shift = v.exponent_of(self.mantissa)
        return Wide(self.mantissa * v.power_of_two(0.0 - shift), self.exponent + shift - scale)

    def log(self, scale: float) -> Vector:
        return split_log(self.mantissa, self.exponent + scale)

    def plain(self) -> Vector:
        # In two steps, since 2**exponent alone can underflow where its product with a large mantissa does not.
        return self.mantissa * v.power_of_two(self.exponent + 256.0) * 2.0**-256


class Best(NamedTuple):
    """The log probability of the best path, and the state that it came from. Only the score is stored."""

    score: Vector
    source: Vector

    @staticmethod
    @inlined
    def zero(like: Vector) -> "Best":
        return Best(v.splat(-math.inf, like), like)

    def load(self, matrix: Any, row: int, column: int) -> "Best":
        return Best(v.load(matrix, row, column, self.score), v.lane_numbers(self.score) + column)

    def store(self, matrix: Any, row: int, column: int) -> None:
        v.store(matrix, row, column, self.score)

    def spread_lane(self, state: int) -> "Best":
        return Best(v.splat(v.lane(self.score, state), self.score), v.splat(state, self.score))

    def spread_stored(self, matrix: Any, row: int, state: int) -> "Best":
        return Best(v.splat(matrix[row, state], self.score), v.splat(state, self.score))

    def times(self, other: Self) -> "Best":
        return Best(v.add_beside_maximum(self.score, other.score), self.source)

    def plus(self, other: Self) -> "Best":
        """A tie goes to `self`, which callers give the lower states."""
        source = v.where(other.score > self.score, other.source, self.source)
        return Best(v.maximum(self.score, other.score), source)

    def health(self) -> tuple[bool, bool]:
        return v.any_lane(self.score > -4 * _SLACK), v.any_lane(self.score > _SLACK)

    def magnitude(self) -> float:
        return v.lane_max(v.floor(self.score))

    def rescaled(self, scale: float) -> "Best":
        return Best(self.score - scale, self.source)

    def log(self, scale: float) -> Vector:
        return self.score + scale


Semiring: TypeAlias = type[Scaled] | type[Wide] | type[Best]
Number: TypeAlias = Any  # a value of whichever semiring a kernel is being compiled for

PLANES: dict[Semiring, int] = {Scaled: 1, Wide: 2, Best: 1}
NATS_PER_SCALE: dict[Semiring, float] = {Scaled: LOG_2, Wide: LOG_2, Best: 1.0}


def _expose_method(name: str) -> None:
    @overload_method(types.BaseNamedTuple, name, jit_options=INLINED, strict=False)
    @wraps(getattr(Scaled, name))  # Numba reads the signature, which all semirings share
    def method(number: Any, *_: Any) -> Any:
        return getattr(number.instance_class, name, None) if number.instance_class in PLANES else None


for _name, _member in vars(Scaled).items():
    if callable(_member) and not _name.startswith("_") and _name != "zero":
        _expose_method(_name)
