"""Move numbers between the order of positions and the order of steps, in which the chunks lie side by side.

This is a transposition, done for a few steps at a time. `flat` has `width` numbers for each position. A row of
`buffer` has the number `column` of step `step` and chunk `lane` at (step % STEPS * width + column) * LANES + lane.
"""

from typing import Any

from ...compiling import inlined
from ...simd import vector as v
from ...simd.tiles import LANES, gather, places, prefetch_lanes, scatter
from ...simd.vector import Vector

STEPS = 8
ALL_STEPS, FOUR_COLUMNS = (
    STEPS * LANES,
    v.REGISTER_LANES * LANES,
)  # the lanes of the tiles that move integers, and floats


@inlined
def offset_of(step: int, width: int) -> int:
    return (step & (STEPS - 1)) * width * LANES


@inlined
def interleave(flat: Any, width: int, step: int, stride: int, direction: int, buffer: Any, like: Vector) -> None:
    """Fill the buffer with the steps around `step`. Beyond the block, its first or last position is repeated."""
    step, length = step & -STEPS, len(flat)
    if step >= 0 and ((LANES - 1) * stride + step + STEPS) * width <= length:
        starts = places(step * width, stride * width)
        for at in range(0, STEPS * width, v.lane_count(like) // LANES):
            v.store(buffer, 0, at * LANES, gather(flat, starts, at, like))
            if at & 7 == 0:  # processors miss so many streams
                prefetch_lanes(flat, starts, at + direction * (32 + STEPS * width))
        return
    for at in range(STEPS * width):
        for lane in range(LANES):
            first = min(max((lane * stride + step + at // width) * width, 0), length - width)
            buffer[0, at * LANES + lane] = flat[first + at % width]


@inlined
def deinterleave(buffer: Any, row: int, width: int, step: int, stride: int, flat: Any, like: Vector) -> None:
    """The reverse, from `step` on, on the way back. What lies beyond a chunk or the block is dropped."""
    step &= -STEPS  # or LLVM would keep each chunk's address up to date at every step
    if ((LANES - 1) * stride + step + STEPS) * width <= len(flat):
        starts = places(step * width, stride * width)
        for at in range(0, STEPS * width, v.lane_count(like) // LANES):
            scatter(flat, starts, at, v.load(buffer, row, at * LANES, like))
            if at & 7 == 0:
                prefetch_lanes(flat, starts, at - 32 - STEPS * width)
        return
    for at in range(min(STEPS, stride - step) * width):
        for lane in range(LANES):
            place = (lane * stride + step) * width + at
            if place < len(flat):
                flat[place] = buffer[row, at * LANES + lane]
