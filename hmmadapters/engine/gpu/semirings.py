"""Three semirings: "scaled" probabilities, "log" probabilities, and the "best" path's log score.

Scaled numbers are safe while every transition, emission and rescaled entry is 0 or at least 2^-300: no formula
multiplies more than three, so a zero is a true zero. A value that is out of range enters as NaN, and spreads to
where `is_unsafe` looks. Such a lane is done again in logs, which cannot underflow.
"""

import math

import triton
import triton.language as tl

LOG_FLOOR = tl.constexpr(-300 * math.log(2))
LOG_CEILING = tl.constexpr(32 * math.log(2))
IMPOSSIBLE = tl.constexpr(-math.inf)
DOT_WIDTH = tl.constexpr(16)  # from here on, scaled numbers step by a matrix product
_LOG_2 = tl.constexpr(math.log(2))
_FLOOR = tl.constexpr(2.0**-300)


@triton.jit
def from_logs(logs: tl.tensor, SEMIRING: tl.constexpr) -> tl.tensor:
    if SEMIRING == "scaled":
        in_range = (logs == IMPOSSIBLE) | ((logs >= LOG_FLOOR) & (logs <= LOG_CEILING))
        logs = tl.where(in_range, tl.exp(logs), float("nan"))
    return logs


@triton.jit
def to_logs(vectors: tl.tensor, scales: tl.tensor, SEMIRING: tl.constexpr) -> tl.tensor:
    if SEMIRING == "scaled":
        # A bare Python float would be rounded to float32 first.
        vectors, scales = tl.log(vectors), scales * tl.full((1,), _LOG_2, tl.float64)
    return vectors + scales[:, None]


@triton.jit
def is_unsafe(vectors: tl.tensor) -> tl.tensor:
    return ~((vectors == 0) | (vectors >= tl.full((1, 1), _FLOOR, tl.float64)))


@triton.jit
def top_of(logs: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    """The maximum, or 0 if all are impossible, so that it can be subtracted."""
    top = tl.max(logs, AXIS)
    return tl.where(top == IMPOSSIBLE, 0.0, top)


@triton.jit
def emit(vectors: tl.tensor, emitted: tl.tensor, SEMIRING: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The rescaled products, and the scale taken out of each: a whole power of two, or a log."""
    if SEMIRING == "scaled":
        vectors *= emitted
        exponents = tl.max((vectors.to(tl.int64, bitcast=True) >> 52).to(tl.int32), 1)  # biased by 1023
        vectors *= ((2046 - exponents).to(tl.int64) << 52).to(tl.float64, bitcast=True)[:, None]
        scales = (exponents - 1023).to(tl.float64)
    elif SEMIRING == "log":
        vectors += emitted
        scales = top_of(vectors, 1)
        vectors -= scales[:, None]
    else:
        vectors += emitted
        scales = tl.zeros((vectors.shape[0],), tl.float64)
    return vectors, scales


@triton.jit
def by_source(vectors: tl.tensor) -> tl.tensor:
    """(lanes, states) as (states, lanes, 1). With sources first, one thread reduces over them by itself."""
    return tl.trans(vectors)[:, :, None]


@triton.jit
def combine(terms: tl.tensor, SEMIRING: tl.constexpr) -> tl.tensor:
    """Over the first axis of logs."""
    if SEMIRING == "best":
        result = tl.max(terms, 0)
    else:
        top = top_of(terms, 0)
        result = tl.log(tl.sum(tl.exp(terms - top[None, :, :]), 0)) + top
    return result


@triton.jit
def advance(vectors: tl.tensor, matrix: tl.tensor, SEMIRING: tl.constexpr) -> tl.tensor:
    """Each lane's vector times a (source, target) matrix."""
    if SEMIRING != "scaled":
        result = combine(by_source(vectors) + matrix[:, None, :], SEMIRING)
    elif matrix.shape[0] >= DOT_WIDTH:
        result = tl.dot(vectors, matrix, out_dtype=tl.float64)
    else:
        result = tl.sum(by_source(vectors) * matrix[:, None, :], 0)
    return result
